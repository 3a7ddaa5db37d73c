import { sortedBy } from "../../common/collections.ts";
import { ROUTE_KINDS } from "../../common/kinds.ts";
import { objectKey, refKey, refOfKey } from "../../common/kube-object.ts";
import { clip } from "../../common/problem.ts";
import { type Placement, placementsIn } from "../../traffic/placements.ts";
import { NO_READY_POD } from "../../translate/index.ts";
import type { Handling } from "../../translate/model/http.ts";
import type { ResolvedListener } from "../../translate/model/listeners.ts";
import type { Diagnostic, Model } from "../../translate/model/translation.ts";
import { isOpen } from "../../translate/routing/guards.ts";
import { FAIL_CLOSED } from "../../translate/routing/handling.ts";
import { admitsNobody } from "../../translate/routing/reach.ts";
import type { Inspected } from "../subject/open.ts";
import { checksOf, counted } from "./checks.ts";
import type { Check } from "./schema.ts";

// These are warnings, because one team's mistake is no fault of the installation.
const { ok, warning } = checksOf("proxies");

const KINDS: readonly string[] = [...ROUTE_KINDS, "Ingress", "StaticRoute", "Exposure"];

const FIXES = {
  closed:
    "Its requests are refused until that is corrected. `wakegate explain URL` shows the policies above a request.",
  "not served": "Correct that, or delete what is no longer wanted.",
  "not fully served": "Correct that. `wakegate explain URL` shows what a request gets now.",
};
type State = keyof typeof FIXES;

type Faults = ReadonlyMap<string, readonly Diagnostic[]>;

function isClosed({ listener, carried }: Placement): boolean {
  const refuses = ({ action, guards }: Handling): boolean => action === FAIL_CLOSED.action || !guards.every(isOpen);
  if ("handling" in carried) return [carried.handling].flat().some(refuses);
  return !("entries" in listener) && admitsNobody(listener.guards);
}

/** What is wrong with the objects that a route depends on, each under its name. */
function faultsOf(keys: Iterable<string>, faults: Faults): string[] {
  return [...new Set(keys)].flatMap((key) => (faults.get(key) ?? []).map(({ message }) => `${key}: ${message}`));
}

function closersOf({ on, listener, carried }: Placement): string[] {
  const attached = [...listener.policies.attached, ...("handling" in carried ? (carried.attachedPolicies ?? []) : [])];
  const owners = listener.guards.every(isOpen) ? [] : [listener.declaration.owner, on.site.gateway];
  return [...attached.map(({ origin }) => origin.policy), ...owners.map(objectKey)];
}

/** The objects that Wakegate is meant to serve, each with the listeners that have accepted it. */
function meantIn({ routes, ingresses, staticRoutes, exposures }: Model): Map<string, readonly ResolvedListener[]> {
  const others = [...ingresses.filter(({ ingressClass }) => ingressClass), ...staticRoutes, ...exposures];
  return new Map<string, readonly ResolvedListener[]>([
    ...routes.map(({ object, parents }) => [objectKey(object), parents.flatMap(({ listeners }) => listeners)] as const),
    ...others.map(({ object }) => [objectKey(object), []] as const),
  ]);
}

function findingsIn({ model, deployed, translation }: Inspected): { key: string; state: State; why: string }[] {
  const isFault = ({ severity, reason, object }: Diagnostic): boolean =>
    severity === "error" || ["Conflicted", "NoMatchingListenerHostname"].includes(reason) || object.kind === "Exposure";
  const all = [...translation.diagnostics.filter(isFault), ...model.strays];
  const faults: Faults = Map.groupBy(all, ({ object }) => refKey(object));
  const allPlaced = placementsIn(deployed.values());
  const placements = Map.groupBy(allPlaced, ({ carried }) => carried.source);
  const carriers = new Set(allPlaced.map(({ on }) => objectKey(on.site.gateway)));
  const refused = new Set(
    model.ingresses.flatMap(({ object, state }) => (state === "refused" ? objectKey(object) : [])),
  );
  const served = new Set(
    model.ingresses.flatMap(({ object, ingressClass, state }) =>
      state === "served" && ingressClass && carriers.has(objectKey(ingressClass.gateway.object))
        ? objectKey(object)
        : [],
    ),
  );
  const listenerKey = ({ owner, name }: ResolvedListener): string => `${objectKey(owner)} ${name}`;
  const listening = new Set(
    [...deployed.values()].flatMap(({ listeners }) => listeners.map(({ declaration }) => listenerKey(declaration))),
  );
  const meant = meantIn(model);
  const suspects = [...all.filter(({ object }) => KINDS.includes(object.kind)), ...model.strays];

  return [...new Set([...meant.keys(), ...suspects.map(({ object }) => refKey(object))])].flatMap((key) => {
    const own = (faults.get(key) ?? []).map(({ message, inShadow }) =>
      inShadow ? `In the shadow: ${message}` : message,
    );
    const placed = placements.get(key) ?? [];
    const closed = placed.filter(isClosed);
    const found = (state: State, causes: string[]): { key: string; state: State; why: string } => ({
      key,
      state,
      why: causes.join(" "),
    });
    if (closed.length > 0 || (refused.has(key) && placed.length > 0)) {
      const causes = [...own, ...faultsOf(closed.flatMap(closersOf), faults)];
      return found("closed", causes.length > 0 ? causes : ["A guard above it lets nobody in."]);
    }
    // A canary and an Exposure that only forwards are carried under another object's name.
    const isCarried = placed.length > 0 || served.has(key);
    if (own.length > 0) return found(isCarried ? "not fully served" : "not served", own);
    const silent = (meant.get(key) ?? []).filter((listener) => !listening.has(listenerKey(listener)));
    const silencers = faultsOf(
      silent.map(({ owner }) => objectKey(owner)),
      faults,
    );
    if (isCarried && silencers.length > 0) return found("not fully served", silencers);
    if (isCarried || !ROUTE_KINDS.some((kind) => kind === refOfKey(key).kind) || !meant.has(key)) return [];
    const owners = (meant.get(key) ?? []).map(({ owner }) => objectKey(owner));
    return found("not served", ["No listener carries it.", ...faultsOf(owners, faults)]);
  });
}

/** Names every route and Ingress that is closed or unserved, and every backend with no ready pod. */
export function checkRoutes(inspected: Inspected): Check[] {
  // One cause can take down a thousand routes.
  const byCause = Map.groupBy(
    sortedBy(findingsIn(inspected), ({ key }) => key),
    ({ state, why }) => `${state} ${why}`,
  );
  const routes = [...byCause.values()].flatMap(([first, ...others]) => {
    if (!first) return [];
    const names = [first, ...others].map(({ key }) => key).join(", ");
    return warning(
      `${names} ${others.length > 0 ? "are" : "is"} ${first.state}. ${clip(first.why)}`,
      FIXES[first.state],
    );
  });
  const backends = inspected.translation.diagnostics
    .filter(({ reason }) => reason === NO_READY_POD)
    .map(({ object: { namespace, name }, message }) =>
      warning(message, `Compare the Service with its pods: kubectl -n ${namespace} describe service ${name}`),
    );
  if (routes.length + backends.length > 0) return [...backends, ...routes];
  const keys = [...meantIn(inspected.model).keys()];
  if (keys.length === 0) return [];
  const ingresses = keys.filter((key) => key.startsWith("Ingress/")).length;
  const totals = `${counted(keys.length - ingresses, "route")}, ${counted(ingresses, "Ingress")}`;
  const pods = inspected.index.snapshot.hasAllEndpoints ? ", and every backend has a ready pod" : "";
  return [ok(`Every route and Ingress is served${pods} (${totals}).`)];
}
