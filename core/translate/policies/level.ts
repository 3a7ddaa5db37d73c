import { uniqueBy } from "../../common/collections.ts";
import type { Policy, PolicyAttachment, PolicyOrigin, Setting } from "../model/policies.ts";
import type { Reading } from "./read.ts";

export interface Attached extends PolicyAttachment, Pick<Reading, "invalid" | "closes"> {}

/** A class's defaults, a Gateway, a rule and so on, with what its policies add up to. */
export interface Level {
  /** Oldest first. */
  attached: readonly Attached[];
  /** For each path, the oldest policy's setting. So a rate limit never displaces an address list. */
  policy: Policy;
  isClosed: boolean;
}

export const NO_POLICY: Level = levelOf([]);

export function attachedAt(origin: PolicyOrigin, reading: Reading): Attached {
  return { ...reading, origin, settings: reading.settings.map((setting) => ({ ...setting, origin })) };
}

export function levelOf(attached: readonly Attached[]): Level {
  const oldest = uniqueBy(
    attached.flatMap(({ settings }) => settings),
    ({ path }) => path,
  );
  return { attached, policy: policyOf(oldest), isClosed: attached.some(({ closes }) => closes) };
}

/** Of settings with one path, the last wins. */
export function policyOf(settings: readonly Setting[]): Policy {
  return Object.fromEntries(settings.map((setting) => [setting.path, setting]));
}
