import { digest, WHOLE_DIGEST } from "../common/digest.ts";

/** What a pass mostly needs to know of a stored archive. It holds no key. */
export interface Summary {
  /** The revision that its files add up to. */
  revision: string;
  /** A digest of its private keys. */
  keys: string;
}

const MOST_SUMMARIES = 20_000;

/** By the digest of the compressed bytes, so an entry is right whoever stored those, and in whichever cluster. */
const summaries = new Map<string, Summary>();

export function noteSummary(bytes: Uint8Array, summary: Summary): void {
  if (summaries.size >= MOST_SUMMARIES) summaries.clear();
  summaries.set(digest(bytes, WHOLE_DIGEST), summary);
}

/** Nothing unless this process has packed or unpacked the same bytes. */
export function knownSummary(bytes: Uint8Array): Summary | undefined {
  return summaries.get(digest(bytes, WHOLE_DIGEST));
}
