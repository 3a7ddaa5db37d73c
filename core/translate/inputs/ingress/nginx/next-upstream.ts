import type { Problem } from "../../../../common/problem.ts";
import type { Retry } from "../../../model/http.ts";
import { type Annotations, isNot, wholeNumber } from "./annotations.ts";
import type { AnnotationRow } from "./row.ts";

export const NEXT_UPSTREAM_ROWS: readonly AnnotationRow[] = [
  {
    names: ["proxy-next-upstream"],
    support: "honoured",
    effect:
      "When a request is [tried at another pod](../ingress-canaries.md#further-tries). The default is `error timeout`.",
    differs: "`error` and `invalid_header` imply each other, and `timeout` implies both.",
  },
  {
    names: ["proxy-next-upstream-tries"],
    support: "honoured",
    effect: "How many tries a request gets in all. The default is 3.",
    differs: "`0` is 10 tries, and not any number.",
  },
  {
    names: ["proxy-next-upstream-timeout"],
    support: "honoured",
    effect: "A request gets only as many tries as would start within these seconds, if each met the read timeout.",
    differs: "The time that tries take to fail in other ways is not counted.",
  },
];

const NAMES = NEXT_UPSTREAM_ROWS.flatMap(({ names }) => names);
const CAUSE = /^(?:error|timeout|invalid_header|http_(?:50[0234]|40[34]|429)|non_idempotent|off)$/;
const TRIES = { usual: 3, unlimited: 10 };

/** `idleMs` is the read timeout. */
export function readNextUpstream(annotations: Annotations, idleMs: number): Retry | undefined {
  if (!NAMES.some((name) => annotations.values.has(name))) return undefined;
  const causes = annotations.optional("proxy-next-upstream", causesIn) ?? ["error", "timeout"];
  const tries = annotations.optional("proxy-next-upstream-tries", wholeNumber(0, 1000)) ?? TRIES.usual;
  const seconds = annotations.optional("proxy-next-upstream-timeout", wholeNumber(0, 2 ** 31 - 1));
  const hasCause = causes.some((cause) => cause !== "non_idempotent");
  if (tries === 1 || causes.includes("off") || !hasCause) return { attempts: 0, codes: [] };

  const inTime = seconds ? Math.ceil((seconds * 1000) / idleMs) - 1 : Number.POSITIVE_INFINITY;
  const afterSilence = causes.includes("timeout") && inTime > 0;
  const attempts = (tries || TRIES.unlimited) - 1;
  return {
    attempts: afterSilence ? Math.min(attempts, inTime) : attempts,
    codes: causes.flatMap((cause) => (cause.startsWith("http_") ? Number(cause.slice("http_".length)) : [])),
    once: {
      sent: causes.includes("non_idempotent") ? "any method" : "if idempotent",
      closed: afterSilence || causes.includes("error") || causes.includes("invalid_header"),
      silent: afterSilence,
    },
  };
}

function causesIn(text: string): string[] | Problem {
  const causes = [...new Set(text.split(/\s+/))].sort();
  const unknown = causes.find((cause) => !CAUSE.test(cause));
  return unknown === undefined ? causes : isNot(unknown, "a cause that nginx knows, such as error or http_503");
}
