import { featuresIn } from "../features/index.ts";
import type { Backend, Handling } from "../model/http.ts";
import type { Policy } from "../model/policies.ts";
import type { Upstreams } from "../snapshot/services.ts";

/** Gives the backends clusters of their own, if a feature asks something of those. */
export function withClusters<T extends Handling>(handling: T, policy: Policy, upstreams: Upstreams): T {
  const { action } = handling;
  if (action.kind !== "forward") return handling;
  const asked = featuresIn(policy).flatMap(({ feature: { field, envoy }, value }) => {
    const settings = envoy.cluster?.settings(value, action);
    return settings ? { field, settings, needsPods: envoy.cluster?.needsPods } : [];
  });
  if (asked.length === 0) return handling;
  const settings = Object.fromEntries(asked.map((each) => [each.field, each.settings]));
  const byPod = asked.some(({ needsPods }) => needsPods);
  const backends = action.backends.map(
    (backend): Backend =>
      backend.kind === "upstream"
        ? { ...backend, upstream: upstreams.withClusterSettings(backend.upstream, settings, { byPod }) }
        : backend,
  );
  return { ...handling, action: { ...action, backends } };
}
