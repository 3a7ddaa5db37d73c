import * as z from "zod";
import { memoize } from "../common/collections.ts";
import type { KubeObject } from "../common/kube-object.ts";
import { PART_LABEL } from "../common/names.ts";
import {
  type Bundle,
  CAPACITY_BYTES,
  type Contents,
  contentsOf,
  FIRST_PART,
  HEAD_FILE,
  holdsBundle,
  pack,
  readHead,
  slotPartNames,
  type Volume,
  volumeOf,
} from "./bundle.ts";
import { fallbackFor, rekeyed } from "./fallback.ts";
import type { PodAnswer } from "./status-port.ts";

/** The one key of a slot's Secret. */
export const SLOT_KEY = "part";

const dataSchema = z.record(z.string(), z.string());

/** A proxy's live Secrets, by `head` or the name of a slot's part. */
type LiveSecrets = ReadonlyMap<string, KubeObject>;

/** What a proxy's Secrets should hold. */
export interface NextVolume {
  volume: Volume;
  /** The compressed size of a bundle that does not fit. The volume then keeps the stored one. */
  excessBytes?: number;
}

export const isHead = ({ kind, metadata }: KubeObject): boolean =>
  kind === "Secret" && metadata.labels?.[PART_LABEL] === "head";

export function fileIn(secret: KubeObject | undefined, key: string): Uint8Array | undefined {
  const encoded = dataSchema.safeParse(secret?.data).data?.[key];
  return encoded === undefined ? undefined : Buffer.from(encoded, "base64");
}

/** The revision that a head Secret holds, or "" if it is damaged. */
export const revisionIn = memoize(
  (head: KubeObject): string => readHead({ [HEAD_FILE]: fileIn(head, HEAD_FILE) ?? new Uint8Array() })?.revision ?? "",
);

/** The live head and the parts that it points to. The spare slot is left out, which gets it deleted. */
export function storedVolume(live: LiveSecrets): Volume {
  const volume: Volume = {};
  const read = (file: string, secret: string, key: string): void => {
    const bytes = fileIn(live.get(secret), key);
    if (bytes) volume[file] = bytes;
  };
  read(HEAD_FILE, "head", HEAD_FILE);
  read(FIRST_PART, "head", FIRST_PART);
  const head = readHead(volume);
  for (const part of head ? slotPartNames(head.slot, head.slotParts) : []) read(part, part, SLOT_KEY);
  return volume;
}

/** `pods` tell which stored revision is the fallback, so they count only while the bundle is not stored yet. */
export function nextVolume(live: LiveSecrets, bundle: Bundle, pods: readonly PodAnswer[]): NextVolume {
  const stored = storedVolume(live);
  if (holdsBundle(stored, bundle)) return { volume: stored };
  const contents = contentsOf(stored);
  const newest = pack(bundle);
  if (newest.bytes.length <= CAPACITY_BYTES) {
    return { volume: replace(stored, { newest, fallback: fallbackFor(bundle, contents, pods) }) };
  }
  return { volume: heldVolume(live, bundle), excessBytes: newest.bytes.length };
}

/** What is stored, in place of a bundle that cannot be delivered, less any key that the bundle lacks. */
export function heldVolume(live: LiveSecrets, bundle: Bundle): Volume {
  const stored = storedVolume(live);
  const contents = contentsOf(stored);
  const newest = contents && rekeyed(contents.newest, bundle);
  // Envoy may be refusing the newest, and a pod that starts then has only the fallback.
  const fallback = contents?.fallback && rekeyed({ ...contents.fallback, isRekeyed: false }, bundle);
  return newest && (newest.isRekeyed || fallback?.isRekeyed) ? replace(stored, { newest, fallback }) : stored;
}

/** The slot in use stays until the head has switched, because a pod may start in between. */
function replace(stored: Volume, { newest, fallback }: Contents): Volume {
  const head = readHead(stored);
  const hasRoom = newest.bytes.length + (fallback?.bytes.length ?? 0) <= CAPACITY_BYTES;
  const slot = head?.slot === "a" && head.slotParts > 0 ? "b" : "a";
  return { ...stored, ...volumeOf(hasRoom ? { newest, fallback } : { newest }, slot) };
}
