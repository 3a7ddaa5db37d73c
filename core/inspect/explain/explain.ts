import { compareText, uniqueBy } from "../../common/collections.ts";
import { objectKey, refKey } from "../../common/kube-object.ts";
import { requestOf } from "../../traffic/request.ts";
import { byHostPrecedence } from "../../translate/routing/precedence.ts";
import { type Inspected, openSubject } from "../subject/open.ts";
import { QuestionError, type Subject } from "../subject/subject.ts";
import { lostOnListener, servedElsewhere } from "./rivals.ts";
import type { ExplainQuestion, Explanation, NearMiss } from "./schema.ts";
import { type ExplainContext, type Trace, trace } from "./trace.ts";
import { brokenListeners, unservedRules } from "./unserved.ts";

const MAX_ANSWERS = 10;
const MAX_NEAR_MISSES = 20;
const CLOSENESS: NearMiss["reason"][] = ["dropped", "not-served", "outranked", "condition", "other-listener", "path"];

/** What the proxies would do with a request, once they have the subject's current configuration. */
export async function explain(subject: Subject, question: ExplainQuestion): Promise<Explanation> {
  const read = await openSubject(subject);
  return explainIn(await read(question.files), question);
}

export function explainIn(inspected: Inspected, question: ExplainQuestion): Explanation {
  const request = requestOf(question);
  const around = contextOf(inspected);
  const all = [...inspected.deployed.values()].flatMap((deployed) => trace(deployed, request, around) ?? []);
  const traces =
    question.gateway === undefined ? takingItFurthest(all) : named(all, question.gateway, inspected, around);
  const misses = [
    ...brokenListeners(traces, request, around),
    ...unservedRules(inspected.deployed.values(), traces, request, around),
    ...traces.flatMap((each) => lostOnListener(each, request.path)),
    ...servedElsewhere(inspected.deployed, traces, request),
  ].sort((a, b) => CLOSENESS.indexOf(a.reason) - CLOSENESS.indexOf(b.reason));
  const distinct = uniqueBy(misses, ({ object, rule, gateway }) => `${object} ${rule} ${gateway}`);
  const { method, scheme, authority, path, query, port } = request;
  return {
    request: { method, url: `${scheme}://${authority}${path}${query}`, port },
    answers: traces.map(({ answer }) => answer),
    otherGateways: all.filter((each) => !traces.includes(each)).map(({ answer }) => answer.gateway),
    nearMisses: distinct.slice(0, MAX_NEAR_MISSES),
    moreNearMisses: Math.max(0, distinct.length - MAX_NEAR_MISSES),
  };
}

export function contextOf({ index, model, translation }: Inspected): ExplainContext {
  const diagnostics = Map.groupBy(translation.diagnostics, ({ object }) => refKey(object));
  return { index, model, live: index.snapshot.offline ? undefined : index, diagnostics };
}

/** DNS decides which Gateway a request comes to, so all that take it the furthest are explained. */
function takingItFurthest(traces: readonly Trace[]): Trace[] {
  const reach = ({ answer, candidates }: Trace): number =>
    [answer.listener, candidates.length > 0 || answer.route, answer.route].filter(Boolean).length;
  const hostOf = ({ answer }: Trace): string => answer.route?.hostname ?? answer.listener?.hostname ?? "*";
  const furthest = Math.max(...traces.map(reach));
  return traces
    .filter((each) => reach(each) === furthest)
    .sort((a, b) => byHostPrecedence(hostOf(a), hostOf(b)) || compareText(a.answer.gateway, b.answer.gateway))
    .slice(0, MAX_ANSWERS);
}

function named(
  traces: readonly Trace[],
  name: string,
  { deployed }: Inspected,
  { diagnostics }: ExplainContext,
): Trace[] {
  const key = /^(?:Gateway|IngressClass)\//.test(name) ? name : `Gateway/${name}`;
  const served = [...deployed.keys()].map(({ object }) => objectKey(object));
  if (served.includes(key) || diagnostics.has(key)) return traces.filter(({ answer }) => answer.gateway === key);
  const known = served.slice(0, MAX_ANSWERS).map((each) => each.replace(/^Gateway\//, ""));
  const hint = known.length > 0 ? `; try ${known.join(", ")}` : "";
  throw new QuestionError(`Wakegate serves no Gateway ${JSON.stringify(name)}${hint}`);
}
