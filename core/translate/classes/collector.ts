import { homeOf } from "../../common/placement.ts";
import { isProblem, Problem } from "../../common/problem.ts";
import type { ResolvedGateway } from "../model/gateways.ts";
import type { Upstream } from "../model/upstreams.ts";
import { isTraced, type Tracing } from "../profile/tracing.ts";
import type { Lookups } from "../snapshot/backends.ts";
import type { ObjectIndex } from "../snapshot/object-index.ts";
import { ownObjectsIn } from "../snapshot/own-objects.ts";
import { placementIn, recordedPlacement } from "../snapshot/placements.ts";
import { listenerOptionsOf } from "../snapshot/records.ts";
import { profileOwner, type Scope, scopeOf, serverAt, serviceAt } from "../snapshot/scope.ts";
import { unmetTlsPolicy } from "../snapshot/services.ts";
import { declaresIn } from "./fleet-profile.ts";
import { recordedOptionsOf } from "./running-proxies.ts";

/** Where a Gateway's spans go, or why they are dropped. Nothing if it traces no request. */
export function collectorOf(gateway: ResolvedGateway, lookups: Lookups): Upstream | Problem | undefined {
  const tracing = tracingOf(gateway, lookups.index);
  if (!tracing || tracing.enabled === false) return undefined;
  if (!isTraced(tracing)) return dropped(new Problem("BackendNotFound", "No profile sets it."));
  const { object, gatewayClass } = gateway;
  const { declaredIn: namespace = "", collector } = tracing;
  // A tenant can edit the record, and must not borrow another namespace's references by it.
  if (namespace !== homeOf(object) && !declaresIn(gatewayClass, namespace)) {
    return dropped(new Problem("RefNotPermitted", "The class no longer names the profile that set it."));
  }
  const owner = profileOwner({ namespace, name: "" });
  const upstream = upstreamOf(collector, scopeOf(owner, gatewayClass.profile, lookups));
  const problem = isProblem(upstream) ? upstream : unmetTlsPolicy(upstream);
  return problem ? dropped(problem) : upstream;
}

function dropped({ reason, message }: Problem): Problem {
  return new Problem(reason, `tracing.collector: ${message} Requests are served, and no span is sent.`);
}

/** A Gateway that is not accepted goes on as its proxy has recorded. */
function tracingOf(
  { object, gatewayClass, rejected, infrastructure }: ResolvedGateway,
  index: ObjectIndex,
): Tracing | undefined {
  if (!rejected) return listenerOptionsOf(infrastructure, undefined).tracing;
  const ours = ownObjectsIn(index);
  const placement =
    recordedPlacement(object, ours) ?? placementIn(gatewayClass.profile.namespace ?? homeOf(object), object, ours);
  return recordedOptionsOf(object, index, placement).tracing;
}

function upstreamOf(collector: NonNullable<Tracing["collector"]>, scope: Scope): Upstream | Problem {
  const { service, url = "", caCertificateRef, protocol } = collector;
  if (service) return serviceAt(service, scope, { carries: protocol === "HTTP" ? "http" : "grpc" });
  const server = serverAt(url, caCertificateRef, scope);
  if (isProblem(server)) return server;
  return protocol === "HTTP" ? server.upstream : scope.upstreams.variant(server.upstream, { protocol: "http2" });
}
