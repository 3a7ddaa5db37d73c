import { uniqueBy } from "../collections.ts";
import type { KubeObject } from "../kube-object.ts";
import { ANY_HOST, intersect } from "../model/hostnames.ts";
import { EVERY_REQUEST, FAIL_CLOSED, type HttpEntry } from "../model/http.ts";
import type { Certificate, Listener } from "../model/listener.ts";
import { GATEWAY_GROUP } from "../names.ts";
import type { ObjectIndex } from "../object-index.ts";
import { isProblem, isValid, Problem, unsupported } from "../problem.ts";
import { certificateTargets, loadCertificate } from "./certificates.ts";
import type { GatewaySpec, ListenerSpec, RouteKind } from "./gateway-schema.ts";
import type { ReferenceGrants } from "./reference-grants.ts";

const ROUTE_KINDS = new Map([
  ["HTTP", ["HTTPRoute"]],
  ["HTTPS", ["HTTPRoute"]],
]);

export interface ResolvedListener {
  /** The object that declares it, against whose namespace its references and `allowedRoutes` are judged. */
  owner: KubeObject;
  spec: ListenerSpec;
  hostname: string;
  supportedKinds: RouteKind[];
  certificates: Certificate[];
  rejected?: Problem | undefined;
  conflict?: Problem | undefined;
  overlap?: Problem | undefined;
  unresolved: Problem[];
}

/** The routes that attached to a listener. */
export interface Attached {
  routes: number;
  entries: Map<string, HttpEntry[]>;
}

export function resolveListeners(
  owner: KubeObject,
  gateway: GatewaySpec,
  index: ObjectIndex,
  grants: ReferenceGrants,
): ResolvedListener[] {
  const byPort = Map.groupBy(gateway.listeners.filter(hasSupportedProtocol), ({ port }) => port);
  return gateway.listeners.map((spec) => {
    const others = hasSupportedProtocol(spec) ? (byPort.get(spec.port) ?? []).filter((other) => other !== spec) : [];
    const certificates = certificateTargets(owner, spec, grants).map((target) =>
      isProblem(target) ? target : loadCertificate(target, index),
    );
    const kinds = routeKinds(spec);
    const conflict = findConflict(spec, others);
    return {
      owner,
      spec,
      hostname: spec.hostname ?? ANY_HOST,
      supportedKinds: kinds.filter(isValid),
      certificates: uniqueBy(certificates.filter(isValid), ({ source }) => source),
      rejected: conflict ?? checkSupport(spec, gateway),
      conflict,
      overlap: findOverlap(spec, others),
      unresolved: [...certificates.filter(isProblem), ...kinds.filter(isProblem)],
    };
  });
}

export function isServed({ rejected, spec, certificates }: ResolvedListener): boolean {
  return !rejected && (spec.protocol === "HTTP" || certificates.length > 0);
}

export function modelListener(listener: ResolvedListener, attached: Attached | undefined): Listener[] {
  const { spec, hostname, certificates } = listener;
  const { port, protocol } = spec;
  if (protocol !== "HTTP" && protocol !== "HTTPS") return [];
  if (isServed(listener)) return [{ port, protocol, hostname, certificates, entries: attached?.entries ?? new Map() }];
  if (spec.filters.requests.length === 0 || listener.conflict) return [];
  // Its routes may be attached to a wider listener too, which would serve this hostname without the filters.
  const closed = { name: "closed", seniority: "", match: EVERY_REQUEST, action: FAIL_CLOSED, changes: {} };
  return [{ port, protocol, hostname, certificates, entries: new Map([[ANY_HOST, [closed]]]) }];
}

function hasSupportedProtocol({ protocol }: ListenerSpec): boolean {
  return ROUTE_KINDS.has(protocol);
}

function routeKinds({ protocol, allowedRoutes }: ListenerSpec): (RouteKind | Problem)[] {
  const supported = ROUTE_KINDS.get(protocol) ?? [];
  if (allowedRoutes.kinds.length === 0) return supported.map((kind) => ({ group: GATEWAY_GROUP, kind }));
  return uniqueBy(allowedRoutes.kinds, ({ group, kind }) => `${group}/${kind}`).map(({ group, kind }) =>
    group === GATEWAY_GROUP && supported.includes(kind)
      ? { group, kind }
      : new Problem("InvalidRouteKinds", `${kind} in group "${group}" is not supported on ${protocol} listeners.`),
  );
}

function checkSupport(spec: ListenerSpec, gateway: GatewaySpec): Problem | undefined {
  if (!hasSupportedProtocol(spec)) {
    const protocols = [...ROUTE_KINDS.keys()].join(" or ");
    return new Problem("UnsupportedProtocol", `Protocol ${spec.protocol} is not supported; use ${protocols}.`);
  }
  if (spec.filters.requests.length > 0) return unsupported("Listener filters are not supported.");
  if (spec.protocol === "HTTP") return spec.tls && unsupported("An HTTP listener cannot have tls; use HTTPS.");
  if (spec.tls && spec.tls.mode !== "Terminate") return unsupported("An HTTPS listener needs tls.mode Terminate.");
  const frontend = gateway.tls?.frontend;
  const clients = frontend?.perPort.find(({ port }) => port === spec.port)?.tls ?? frontend?.default;
  return clients?.validation ? unsupported("Validating client certificates is not supported.") : undefined;
}

// The specification forbids picking a winner among a Gateway's own listeners.
function findConflict(spec: ListenerSpec, others: readonly ListenerSpec[]): Problem | undefined {
  const rival = others.find(({ protocol }) => protocol !== spec.protocol);
  if (rival)
    return new Problem("ProtocolConflict", `Listener ${rival.name} uses port ${spec.port} for ${rival.protocol}.`);
  const twin = others.find(({ hostname }) => hostname === spec.hostname);
  return twin && new Problem("HostnameConflict", `Listener ${twin.name} has the same port and hostname.`);
}

function findOverlap(spec: ListenerSpec, others: readonly ListenerSpec[]): Problem | undefined {
  if (spec.protocol !== "HTTPS") return undefined;
  const other = others.find(
    ({ protocol, hostname = ANY_HOST }) => protocol === "HTTPS" && intersect(hostname, spec.hostname ?? ANY_HOST),
  );
  if (!other) return undefined;
  return new Problem(
    "OverlappingHostnames",
    `The hostname overlaps that of listener ${other.name}. A request on the other's connection gets status 421.`,
  );
}
