import * as z from "zod";
import { sortedBy } from "../../../common/collections.ts";
import { intersect } from "../../../common/hostnames.ts";
import { type KubeObject, namespaceOf, objectKey, refKey, seniority } from "../../../common/kube-object.ts";
import { isProblem, Problem } from "../../../common/problem.ts";
import type { ResolvedGateway, ServedClass } from "../../model/gateways.ts";
import type { Handling } from "../../model/http.ts";
import type { ResolvedListener } from "../../model/listeners.ts";
import type { ResolvedStaticRoute } from "../../model/routes.ts";
import type { Diagnostic } from "../../model/translation.ts";
import { EVERY_REQUEST, FAIL_CLOSED, forwardTo } from "../../routing/handling.ts";
import type { Lookups } from "../../snapshot/backends.ts";
import { unmetTlsPolicy } from "../../snapshot/services.ts";
import { diagnosticsOf } from "../../values/diagnostics.ts";
import type { Gateways } from "../gateways.ts";
import { type HttpAttachment, type Input, NO_INPUT, takesHttp } from "../input.ts";
import { type CompiledRoute, compileRoute } from "./compile.ts";
import { authorityOf, resolveUpstream } from "./upstream.ts";

interface Fleet {
  kind: "Gateway";
  namespace: string;
  name: string;
}

const fleetSchema = z.object({ fleet: z.object({ name: z.string().min(1), namespace: z.string().optional() }) });
const NO_FLEET = new Problem(
  "InvalidFleet",
  "spec.fleet.name is empty. It must name the Gateway that serves the route.",
);

export interface StaticRoutes extends Input {
  routes: ResolvedStaticRoute[];
}

type Resolved = ResolvedStaticRoute & { attachment?: HttpAttachment; unservedHosts?: string[] };

export function resolveStaticRoutes(gateways: Gateways, lookups: Lookups): StaticRoutes {
  const { index } = lookups;
  const all = sortedBy(index.list("StaticRoute"), seniority).map((object) => ({ object, fleet: fleetOf(object) }));
  const routes = all
    .filter(({ fleet }) => !fleet || !gateways.isElsewhere(index.get(fleet)))
    .map(({ object, fleet }) => resolveRoute(object, fleet, gateways, lookups));
  const awaited = all.flatMap(({ fleet }) =>
    fleet && !gateways.get(fleet.namespace, fleet.name) ? refKey(fleet) : [],
  );
  return {
    ...NO_INPUT,
    routes,
    attachments: routes.flatMap(({ attachment }) => attachment ?? []),
    diagnostics: routes.flatMap(routeDiagnostics),
    dependencies: [...new Set(awaited)],
  };
}

function routeDiagnostics({ object, rejected, unresolved, unservedHosts = [] }: Resolved): Diagnostic[] {
  const unserved = unservedHosts.map(
    (host) => new Problem("NoMatchingListenerHostname", `No listener that admits the route serves ${host}.`),
  );
  return [...diagnosticsOf("error", object, [rejected, unresolved]), ...diagnosticsOf("warning", object, unserved)];
}

function fleetOf(route: KubeObject): Fleet | undefined {
  const fleet = fleetSchema.safeParse(route.spec).data?.fleet;
  return fleet && { kind: "Gateway", namespace: fleet.namespace || namespaceOf(route), name: fleet.name };
}

function resolveRoute(object: KubeObject, fleet: Fleet | undefined, gateways: Gateways, lookups: Lookups): Resolved {
  const unattached = { object, hostCount: 0 };
  const route = lookups.index.refusalOf(object) ?? compileRoute(object);
  if (isProblem(route)) return { ...unattached, rejected: fleet ? route : NO_FLEET };
  const gateway = fleet && gateways.get(fleet.namespace, fleet.name);
  const { handling, unresolved } = handlingOf(object, route, gateway ? [gateway.gatewayClass] : [], lookups);
  const listeners = fleet ? findListeners(fleet, gateway, namespaceOf(object), gateways) : NO_FLEET;
  if (isProblem(listeners)) return { ...unattached, rejected: listeners, unresolved };

  const source = objectKey(object);
  const { policy } = route;
  const entry = { source, name: source, seniority: seniority(object), match: EVERY_REQUEST, handling, policy };
  const serving = (host: string): ResolvedListener[] => listeners.filter(({ hostname }) => intersect(hostname, host));
  const hostCount = route.hosts.flatMap(serving).length;
  if (hostCount > 0) {
    const attachment = { listeners, hostnames: route.hosts, entries: [entry] };
    const unservedHosts = route.hosts.filter((host) => serving(host).length === 0);
    return { object, hostCount, unresolved, attachment, unservedHosts };
  }
  const message = `No listener of Gateway ${fleet?.name} that admits the route serves its hosts.`;
  return { ...unattached, rejected: new Problem("NoMatchingListenerHostname", message), unresolved };
}

function findListeners(
  { namespace: home, name }: Fleet,
  gateway: ResolvedGateway | undefined,
  namespace: string,
  gateways: Gateways,
): ResolvedListener[] | Problem {
  const id = `Gateway ${home}/${name}`;
  if (!gateway) return new Problem("NoMatchingParent", `${id} does not exist, or its class is not Wakegate's.`);
  if (gateway.listeners.length === 0) {
    return new Problem("NoMatchingParent", `${id} is not accepted; its status says why.`);
  }
  const listeners = gateways.admitting(gateway, namespace).filter(takesHttp);
  if (listeners.length > 0) return listeners;
  return new Problem("NotAllowedByListeners", `No HTTP or HTTPS listener of ${id} admits namespace ${namespace}.`);
}

function handlingOf(
  object: KubeObject,
  { action, cors }: CompiledRoute,
  classes: readonly ServedClass[],
  lookups: Lookups,
): { handling: Handling; unresolved?: Problem | undefined } {
  if (action.kind === "redirect") return { handling: { action, changes: {}, cors, guards: [] } };
  const upstream = resolveUpstream(object, action.spec, classes, lookups);
  if (isProblem(upstream)) return { handling: FAIL_CLOSED, unresolved: upstream };
  const host = action.spec.preserveHost ? undefined : authorityOf(upstream);
  return { handling: { ...forwardTo(upstream, host, action.options), cors }, unresolved: unmetTlsPolicy(upstream) };
}
