import { isProblem, type Problem } from "../../../../common/problem.ts";
import type { VerdictCache } from "../../../model/guards.ts";
import { type KnownVariables, parseTemplate } from "../../../values/templates.ts";
import { type Annotations, isNot, list } from "./annotations.ts";
import { milliseconds } from "./times.ts";

const DEFAULT_DURATION = "200 202 401 5m";
/** For a time that names no status. */
const DEFAULT_STATUSES = ["200", "301", "302"];

/** A mistake means no cache, so that the judge sees every request. */
export function readVerdictCache(annotations: Annotations, known: KnownVariables): VerdictCache | undefined {
  if (!annotations.text("auth-cache-key")) return undefined;
  const key = annotations.optional("auth-cache-key", (text) => parseTemplate(text.toWellFormed(), { known }));
  const seconds = annotations.text("auth-cache-duration")
    ? annotations.optional("auth-cache-duration", lifetimes)
    : (lifetimes(DEFAULT_DURATION) as VerdictCache["seconds"]);
  return key && seconds && { key, seconds };
}

/** Each item is statuses and then a time. The first that fits a status counts. */
function lifetimes(text: string): VerdictCache["seconds"] | Problem {
  const seconds: Record<string, number> = {};
  for (const item of list(text)) {
    const [, statuses = "", time = ""] = /^((?:(?:\d{3}|any) +)*)(.*[a-zA-Z])$/.exec(item) ?? [];
    const lifetime = milliseconds(time);
    if (isProblem(lifetime)) return isNot(item, `statuses and a time, such as ${DEFAULT_DURATION}`);
    if ("any" in seconds) continue;
    for (const status of statuses.match(/\w+/g) ?? DEFAULT_STATUSES) seconds[status] ??= Math.floor(lifetime / 1000);
  }
  return Object.keys(seconds).length > 0 ? seconds : isNot(text, `statuses and a time, such as ${DEFAULT_DURATION}`);
}
