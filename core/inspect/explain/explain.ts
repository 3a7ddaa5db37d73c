import { compareText, memoize, uniqueBy } from "../../common/collections.ts";
import { ANY_HOST } from "../../common/hostnames.ts";
import { objectKey, refKey } from "../../common/kube-object.ts";
import { requestOf } from "../../traffic/request.ts";
import { byHostPrecedence } from "../../translate/routing/precedence.ts";
import { type Inspected, openSubject } from "../subject/open.ts";
import { QuestionError, type Subject } from "../subject/subject.ts";
import { forwardedPort, portsOf } from "./ports.ts";
import { lostOnListener, servedElsewhere } from "./rivals.ts";
import type { ExplainQuestion, Explanation, NearMiss } from "./schema.ts";
import { type ExplainContext, type Trace, trace } from "./trace.ts";
import { brokenListeners, unservedRules } from "./unserved.ts";

const MAX_ANSWERS = 10;
const MAX_NEAR_MISSES = 20;
const CLOSENESS: NearMiss["reason"][] = ["dropped", "not-served", "outranked", "condition", "other-listener", "path"];

/** What the proxies would do with a request, once they have the subject's current configuration. */
export async function explain(subject: Subject, question: ExplainQuestion): Promise<Explanation> {
  const read = await openSubject(subject, { checkEndpoints: true });
  return explainIn(await read(question.files), question);
}

export function explainIn(inspected: Inspected, question: ExplainQuestion): Explanation {
  const deployed = [...inspected.deployed.values()];
  const sent = requestOf(question);
  const forwarded = forwardedPort(question.url, sent, deployed);
  const request = { ...sent, port: forwarded ?? sent.port };
  const around = contextOf(inspected);
  const all = deployed.flatMap((each) => trace(each, request, around) ?? []);
  const traces = question.gateway === undefined ? likeliest(all) : named(all, question.gateway, inspected, around);
  const misses = [
    ...brokenListeners(traces, request, around),
    ...unservedRules(deployed, traces, request, around),
    ...traces.flatMap((each) => lostOnListener(each, request.path)),
    ...servedElsewhere(inspected.deployed, traces, request),
  ].sort((a, b) => CLOSENESS.indexOf(a.reason) - CLOSENESS.indexOf(b.reason));
  const distinct = uniqueBy(misses, ({ object, rule, gateway }) => `${object} ${rule} ${gateway}`);
  const { method, scheme, authority, path, query, port } = request;
  const key = question.gateway === undefined ? undefined : gatewayKey(question.gateway);
  const listeningPorts = portsOf(deployed.filter(({ site }) => !key || objectKey(site.gateway) === key));
  const detour = forwarded
    ? [
        `No listener has port ${sent.port}, only ${listeningPorts.join(", ")}. On this machine it is taken to lead to ${forwarded}, as in \`wakegate local\`.`,
      ]
    : [];
  return {
    request: { method, url: `${scheme}://${authority}${path}${query}`, port },
    answers: traces.map(({ answer }) => ({ ...answer, notes: [...detour, ...answer.notes] })),
    ...(traces.length === 0 && { listeningPorts }),
    otherGateways: all.filter((each) => !traces.includes(each)).map(({ answer }) => answer.gateway),
    nearMisses: distinct.slice(0, MAX_NEAR_MISSES),
    moreNearMisses: Math.max(0, distinct.length - MAX_NEAR_MISSES),
  };
}

export function contextOf({ index, model, translation }: Inspected): ExplainContext {
  const all = [...translation.diagnostics, ...model.strays];
  const diagnostics = Map.groupBy(all, ({ object }) => refKey(object));
  return { index, model, live: index.snapshot.offline ? undefined : index, diagnostics };
}

/**
 * DNS decides which Gateway a request comes to, so all that take it the furthest are explained. Before them come those
 * that name its host more closely, even if they answer 404, since the host's address is likely to be theirs.
 */
function likeliest(traces: readonly Trace[]): Trace[] {
  const reach = ({ answer, candidates }: Trace): number =>
    [answer.listener, candidates.length > 0 || answer.route, answer.route].filter(Boolean).length;
  const claim = memoize(({ answer: { listener, route }, candidates }: Trace): string => {
    const named = [listener?.hostname, route?.hostname, ...new Set(candidates.map(({ hostname }) => hostname))];
    return named.filter((each) => each !== undefined).sort(byHostPrecedence)[0] ?? ANY_HOST;
  });
  const furthest = Math.max(...traces.map(reach));
  const ranked = traces.toSorted(
    (a, b) =>
      byHostPrecedence(claim(a), claim(b)) || reach(b) - reach(a) || compareText(a.answer.gateway, b.answer.gateway),
  );
  const first = ranked.findIndex((each) => reach(each) === furthest);
  return ranked.filter((each, at) => at < first || reach(each) === furthest).slice(0, MAX_ANSWERS);
}

const gatewayKey = (name: string): string => (/^(?:Gateway|IngressClass)\//.test(name) ? name : `Gateway/${name}`);

function named(
  traces: readonly Trace[],
  name: string,
  { deployed }: Inspected,
  { diagnostics }: ExplainContext,
): Trace[] {
  const key = gatewayKey(name);
  const served = [...deployed.keys()].map(({ object }) => objectKey(object));
  if (served.includes(key) || diagnostics.has(key)) return traces.filter(({ answer }) => answer.gateway === key);
  const known = served.slice(0, MAX_ANSWERS).map((each) => each.replace(/^Gateway\//, ""));
  const hint = known.length > 0 ? `; try ${known.join(", ")}` : "";
  throw new QuestionError(`Wakegate serves no Gateway ${JSON.stringify(name)}${hint}`);
}
