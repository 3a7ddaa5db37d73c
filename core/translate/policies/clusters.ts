import { featuresIn } from "../features/index.ts";
import type { Backend, Forward, Handling } from "../model/http.ts";
import type { Policy } from "../model/policies.ts";
import type { Upstream } from "../model/upstreams.ts";
import type { Upstreams } from "../snapshot/services.ts";

/** Gives the backends clusters of their own, if a feature asks something of those. `route` is its object's key. */
export function withClusters<T extends Handling>(handling: T, policy: Policy, upstreams: Upstreams, route: string): T {
  const { action } = handling;
  const asking = featuresIn(policy).flatMap(({ feature: { envoy }, value }) =>
    envoy.cluster ? { ...envoy.cluster, value } : [],
  );
  if (action.kind !== "forward" || asking.length === 0) return handling;

  function governed(upstream: Upstream, forward: Forward): Upstream {
    let { clusterSettings } = upstream;
    let byPod = false;
    for (const { settings, needsPods, value } of asking) {
      const asked = settings(value, forward, { ...upstream, clusterSettings }, route);
      if (!asked) continue;
      clusterSettings = { ...clusterSettings, ...asked };
      byPod ||= needsPods;
    }
    if (!clusterSettings || clusterSettings === upstream.clusterSettings) return upstream;
    return upstreams.withClusterSettings(upstream, clusterSettings, { byPod });
  }

  const backends = action.backends.map(
    (backend): Backend =>
      backend.kind === "upstream" ? { ...backend, upstream: governed(backend.upstream, action) } : backend,
  );
  return { ...handling, action: { ...action, backends } };
}
