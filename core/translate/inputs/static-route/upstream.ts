import { bracketed } from "../../../common/hostnames.ts";
import type { KubeObject } from "../../../common/kube-object.ts";
import { isProblem, Problem } from "../../../common/problem.ts";
import type { ServedClass } from "../../model/gateways.ts";
import type { BackendTls, Upstream } from "../../model/upstreams.ts";
import { loadAuthorities } from "../../snapshot/authorities.ts";
import { type Lookups, tuningUnder } from "../../snapshot/backends.ts";
import { tuningSuffix } from "../../snapshot/services.ts";
import { hostUpstream, verifiedTls } from "../../values/host-upstreams.ts";
import type { StaticRouteSpec } from "./schema.ts";

export type UpstreamSpec = NonNullable<StaticRouteSpec["upstream"]>;

/** `classes` is empty for a route without a Gateway, whose other mistakes are still worth telling. */
export function resolveUpstream(
  route: KubeObject,
  spec: UpstreamSpec,
  classes: readonly ServedClass[],
  lookups: Lookups,
): Upstream | Problem {
  if (spec.service)
    return lookups.backends.under(classes).resolve(route, { group: "", kind: "Service", ...spec.service });
  const forbidding = classes.find(({ profile }) => !profile.allowHostUpstreams);
  if (forbidding) {
    const message = `upstream.host needs allowHostUpstreams in the ProxyProfile of GatewayClass ${forbidding.name}.`;
    return new Problem("RefNotPermitted", message);
  }
  const tls = spec.tls && resolveTls(route, spec, lookups);
  const host = isProblem(tls) ? tls : hostUpstream(spec.host ?? "", spec.port ?? (tls ? 443 : 80), "http1", tls);
  const tuning = tuningUnder(classes);
  return tuning && !isProblem(host) ? { ...host, ...tuning, name: host.name + tuningSuffix(tuning) } : host;
}

function resolveTls(
  route: KubeObject,
  { host = "", tls }: UpstreamSpec,
  { index, grants }: Lookups,
): BackendTls | Problem {
  const refs = tls?.caCertificateRef ? [{ group: "", ...tls.caCertificateRef }] : [];
  const { pem, unresolved } = loadAuthorities(route, refs, { index, grants, wrongKind: "InvalidKind" });
  return unresolved[0] ?? verifiedTls(tls?.serverName ?? host, pem || undefined);
}

/** The Host that a backend outside the cluster expects. A Service's pods get the client's. */
export function authorityOf({ host, tls }: Upstream): string | undefined {
  if (!host) return undefined;
  const name = (typeof tls === "object" && tls.serverName) || host.address.replace(/\.$/, "");
  return host.port === (tls ? 443 : 80) ? bracketed(name) : `${bracketed(name)}:${host.port}`;
}
