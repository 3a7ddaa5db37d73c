import { dashedName } from "../../common/header-names.ts";
import { linesOf, shortText } from "../../common/phrases.ts";
import { describeFeatures } from "../../traffic/handling-words.ts";
import { checksIn, describeGuard, judgeGuard } from "../../translate/index.ts";
import type { OpenGuard } from "../../translate/model/guards.ts";
import type { Handling } from "../../translate/model/http.ts";
import type { Judgement, RequestFacts } from "../../translate/model/messages.ts";
import type { Policy } from "../../translate/model/policies.ts";
import type { Check } from "./schema.ts";

export interface Judged extends Check {
  /** The answer, if it refuses. */
  status?: number;
  isVerbatim?: boolean;
  /** It limits how much is sent, and not who may send it. */
  isLimit?: boolean;
  /** What it leaves of the query, if it changes that. */
  query?: string;
}

export function guardCheck(guard: OpenGuard, request: RequestFacts): Judged {
  return judged(shortText(describeGuard(guard)), judgeGuard(guard, request));
}

/** In the order in which the request meets them. */
export function policyChecks(policy: Policy | undefined, handling: Handling, sent: RequestFacts): Judged[] {
  let request = sent;
  return checksIn(policy).flatMap((check) => {
    const { feature, value } = check;
    const text = linesOf(describeFeatures([check], [handling]), shortText).join("; ");
    // A value that lifts a wider policy's has no words, and checks nothing.
    const judgement = feature.judge ? feature.judge(value, request) : text && ({ verdict: "unknown" } as const);
    if (judgement && feature.identityHeaders) request = identified(request, feature.identityHeaders(value), judgement);
    return judgement ? { ...judged(text, judgement), isLimit: feature.whenInvalid === "ignore" } : [];
  });
}

/** The request as the checks after one of identity see it. */
function identified(request: RequestFacts, names: readonly string[], { verdict }: Judgement): RequestFacts {
  const replaced = names.map(dashedName);
  const headers = new Map([...request.headers].filter(([name]) => !replaced.includes(dashedName(name))));
  if (verdict !== "unknown") return { ...request, headers };
  return { ...request, headers, identityHeaders: [...(request.identityHeaders ?? []), ...names] };
}

/** The checks that are made, and the one that ends them. */
export function untilRefusal(all: readonly Judged[]): { checks: Check[]; refusal: Judged | undefined } {
  const position = all.findIndex(({ verdict }) => verdict === "refuses");
  const made = position === -1 ? all : all.slice(0, position + 1);
  return { checks: made.map(({ text, verdict }) => ({ text, verdict })), refusal: all[position] };
}

function judged(text: string, { note, ...verdict }: Judgement): Judged {
  return { ...verdict, text: [text, note].filter(Boolean).join("; ") };
}
