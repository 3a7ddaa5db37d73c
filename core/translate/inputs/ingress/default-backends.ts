import { ANY_HOST, coveringHostnames } from "../../../common/hostnames.ts";
import { objectKey } from "../../../common/kube-object.ts";
import { defaultRule } from "./schema.ts";
import type { IngressRule, ServedIngress } from "./served-ingress.ts";

/**
 * The oldest default backend is the class's. Any other serves the rest of its own Ingress's hosts. Ingresses must
 * come oldest first.
 */
export function defaultRules(ingresses: readonly ServedIngress[], isShared: boolean): IngressRule[] {
  const mains = ingresses.filter(({ nginx }) => !nginx.canary);
  const rules = mains.flatMap(({ spec }) => spec.rules);
  const routed = new Set(rules.map(({ host }) => host));
  const taken = new Set(
    rules.filter(({ path, pathType }) => path === "/" && pathType !== "Exact").map(({ host }) => host),
  );
  const candidates = mains.filter(({ spec, nginx }) => spec.defaultBackend && !nginx.passthrough);
  const [oldest] = candidates;

  return candidates.flatMap((ingress) => {
    const { spec, findings } = ingress;
    const named = spec.hosts.filter((host) => host !== ANY_HOST);
    if (oldest && ingress !== oldest) {
      const message = `The class's default backend is that of ${objectKey(oldest.object)}, which is older. This one serves only its own Ingress's hosts.`;
      findings.warn("Conflicted", message);
    }
    // A rule on the host itself brings the host's redirect and client check, but would hide the rules of wider hosts.
    const hidesNothing = (host: string): boolean =>
      !isShared &&
      !coveringHostnames(host)
        .slice(1)
        .some((name) => routed.has(name));
    const hosts = (ingress === oldest ? [ANY_HOST, ...named.filter(hidesNothing)] : named).filter(
      (host) => !taken.has(host),
    );
    for (const host of hosts) taken.add(host);
    return hosts.map((host) => ({ ingress, rule: defaultRule(host, spec.defaultBackend ?? {}) }));
  });
}
