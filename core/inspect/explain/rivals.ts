import { ANY_HOST, covers } from "../../common/hostnames.ts";
import { objectKey } from "../../common/kube-object.ts";
import { type Candidate, candidatesOn, isMatch } from "../../traffic/candidates.ts";
import { describePath } from "../../traffic/match-words.ts";
import { arrivingAt, type HttpRequest } from "../../traffic/request.ts";
import type { Gateway } from "../../translate/model/gateways.ts";
import type { HttpEntry, PathMatch } from "../../translate/model/http.ts";
import type { Deployed } from "../../translate/model/proxies.ts";
import { byPrecedence, LAST_RESORT } from "../../translate/routing/precedence.ts";
import { ruleOf } from "../subject/written-rules.ts";
import type { NearMiss } from "./schema.ts";
import type { Trace } from "./trace.ts";

/** The rules on the request's own listener that lost. Those for quite other paths count only if no rule won. */
export function lostOnListener({ answer: { gateway }, candidates, winner }: Trace, path: string): NearMiss[] {
  const rivals = candidates.filter(
    ({ entry }) => entry.name !== winner?.entry.name || (entry.isBranch && entry !== winner.entry),
  );
  // A redirect to HTTPS has a twin, which speaks for the rule.
  return rivals.flatMap((rival): NearMiss[] => {
    const { entry, hasPath, unmet } = rival;
    if (entry.match.insecure) return [];
    const place = { object: entry.source, rule: ruleOf(entry), gateway };
    if (winner && isMatch(rival)) return [{ ...place, reason: "outranked", text: whyOutranked(rival, winner) }];
    if (hasPath) return [{ ...place, reason: "condition", text: unmet.join("; ") }];
    const slip = slipOf(entry.match.path, path);
    const text = `needs ${describePath(entry.match.path)}${slip ? `: ${slip}` : ""}`;
    return slip || !winner ? [{ ...place, reason: slip ? "condition" : "path", text }] : [];
  });
}

function slipOf({ kind, value }: PathMatch, path: string): string | undefined {
  if (kind !== "exact" && kind !== "prefix") return undefined;
  const fits = (text: string, wanted: string): boolean =>
    kind === "exact" ? text === wanted : text.startsWith(wanted);
  if (kind === "prefix" && fits(path, value)) return "a prefix matches whole segments";
  if (fits(path.toLowerCase(), value.toLowerCase())) return "case counts";
  return `${path}/` === value || path === `${value}/` ? "a trailing slash counts" : undefined;
}

/** Has the real order judge ever more of the match, so that the first difference is the one that decided. */
function whyOutranked({ entry, hostname }: Candidate, winner: Candidate): string {
  if (hostname !== winner.hostname) return `the winner's hostname ${winner.hostname} is more specific than ${hostname}`;
  const best = winner.entry;
  const losesOn = (fields: Partial<HttpEntry["match"]>, isBranch = best.isBranch): boolean =>
    byPrecedence(best, { ...best, isBranch, match: { ...best.match, ...fields } }) < 0;
  const { path, rpc, method, headers, query } = entry.match;
  if (losesOn({ path, rpc })) {
    if (best.match.rpc) return rpc ? "the winner names more of the gRPC service and method" : "a GRPCRoute comes first";
    return `the winner's ${describePath(best.match.path)} ranks above ${describePath(path)}`;
  }
  if (losesOn({ method })) return "the winner also matches the method";
  if (losesOn({ headers }, entry.isBranch ?? false)) return "the winner matches more headers";
  if (losesOn({ query })) return "the winner matches more query parameters";
  if (entry.seniority.startsWith(LAST_RESORT)) return "it takes only what no other rule does";
  if (entry.source === best.source) return "the winner is as specific, and comes earlier in the object";
  const [age, bestAge] = [entry, best].map(({ seniority }) => seniority.split(" ")[0]);
  return `the winner is as specific, and ${age === bestAge ? "as old, and first by name" : "older"}`;
}

/** The rules that would match, had the request come to their listener. */
export function servedElsewhere(
  deployed: ReadonlyMap<Gateway, Deployed>,
  traces: readonly Trace[],
  request: HttpRequest,
): NearMiss[] {
  const seen = new Set(traces.flatMap(({ candidates }) => candidates.map(({ entry }) => entry.name)));
  const explained = new Set(traces.map(({ answer }) => answer.gateway));
  return [...deployed].flatMap(([resolved, { listeners, site }]) => {
    const gateway = objectKey(resolved.object);
    return listeners.flatMap((listener) => {
      if (!("entries" in listener) || !covers(listener.hostname, request.host)) return [];
      // Another Gateway's rules for every host have nothing to do with this one.
      const isRelated = ({ hostname }: Candidate): boolean =>
        explained.has(gateway) || hostname !== ANY_HOST || listener.hostname !== ANY_HOST;
      return candidatesOn(listener, arrivingAt(request, site.options))
        .filter((candidate) => isMatch(candidate) && isRelated(candidate) && !seen.has(candidate.entry.name))
        .map(({ entry }): NearMiss => {
          const name = listener.declaration.name;
          const text = `is on listener ${name} of ${gateway} (${listener.protocol}, port ${listener.port}, ${listener.hostname})`;
          return { object: entry.source, rule: ruleOf(entry), gateway, reason: "other-listener", text };
        });
    });
  });
}
