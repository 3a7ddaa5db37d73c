import * as z from "zod";
import { joined } from "../../common/phrases.ts";
import { inField, isProblem, type Problem } from "../../common/problem.ts";
import type { Forward } from "../model/http.ts";
import type { Upstream } from "../model/upstreams.ts";
import { defaultRetries, fallbacksOf, upstreamsOf } from "../routing/handling.ts";
import { backendName, connectionText } from "../routing/words.ts";
import { serviceAt, serviceRef } from "../snapshot/scope.ts";
import { feature, narrowestWins } from "./feature.ts";

/** Without an upstream, it only lifts a wider policy's. */
interface Fallback {
  upstream?: Upstream;
}

function mayStandIn(spare: Upstream, backend: Upstream, { session }: Forward): boolean {
  // A canary has its main backend for that.
  if (backend.clusterSettings?.fallback) return false;
  // A BackendTLSPolicy that cannot be met fails closed.
  if (backend.tls === "invalid" || backendName(spare) === backendName(backend)) return false;
  // Envoy cannot follow a session through a cluster of clusters.
  return !(session || backend.clusterSettings?.hasSessions) || backend.pods.length === 0;
}

export const fallback = feature({
  field: "fallback",
  schema: z
    .strictObject({ service: serviceRef.optional().describe("The Service, and one of its ports.") })
    .describe("Gets the requests while a backend has no healthy pod. An empty object lifts a wider policy's."),
  whenInvalid: "ignore",
  merge: narrowestWins,
  resolve({ service }, scope): Fallback | Problem {
    const upstream = service && inField("spec.fallback.service", serviceAt(service, scope));
    return isProblem(upstream) ? upstream : { ...(upstream && { upstream }) };
  },
  envoy: {
    cluster: {
      settings: ({ upstream }, forward, backend) =>
        upstream && mayStandIn(upstream, backend, forward)
          ? { fallback: { upstream, afterTries: forward.retry ? 0 : defaultRetries(forward) } }
          : undefined,
      needsPods: true,
    },
  },
  describe({ upstream }, forwards) {
    if (!upstream || forwards.flatMap(upstreamsOf).every((each) => backendName(each) === backendName(upstream)))
      return {};
    // The words must not change as pods come and go.
    const hasSessions = forwards.some(
      (each) => each.session || upstreamsOf(each).some(({ clusterSettings }) => clusterSettings?.hasSessions),
    );
    const [used = hasSessions && upstream] = fallbacksOf(forwards.flatMap(upstreamsOf));
    const when = `while no pod is ${hasSessions ? "ready" : "ready and healthy"}`;
    return { fallback: used && joined([`${backendName(used)} ${when}`, !hasSessions && connectionText(used)]) };
  },
});
