import { ANY_HOST, coveringHostnames } from "../../../common/hostnames.ts";
import { objectKey } from "../../../common/kube-object.ts";
import { isIngressClass } from "../../../common/placement.ts";
import { isProblem } from "../../../common/problem.ts";
import type { ResolvedGateway } from "../../model/gateways.ts";
import type { Backend, HttpEntry } from "../../model/http.ts";
import type { ResolvedListener } from "../../model/listeners.ts";
import { EVERY_REQUEST } from "../../routing/handling.ts";
import { LAST_RESORT } from "../../routing/precedence.ts";
import { type ClassLookups, type HttpAttachment, takesHttp } from "../input.ts";
import { classDefaultBackend } from "./nginx/custom-errors.ts";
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

/** The profile's default backend takes what no Ingress does. On a shared Gateway, that is for its routes to say. */
export function classDefault(
  { object, listeners }: ResolvedGateway,
  implied: Iterable<ResolvedListener>,
  ingresses: readonly ServedIngress[],
  lookups: ClassLookups,
): HttpAttachment[] {
  const upstream = isIngressClass(object) ? classDefaultBackend(lookups) : undefined;
  if (!upstream) return [];
  if (isProblem(upstream)) {
    // An IngressClass has no status, and one Event is enough.
    ingresses[0]?.findings.warn(upstream.reason, `The class's default backend is ignored. ${upstream.message}`);
    return [];
  }
  const backends: Backend[] = [{ kind: "upstream", weight: 1, upstream, changes: {} }];
  const timeouts = { requestMs: 0, backendMs: 0 };
  const entry: HttpEntry = {
    source: objectKey(object),
    name: `${objectKey(object)}/ingress.defaultBackend`,
    // After the default backends of Ingresses.
    seniority: LAST_RESORT + LAST_RESORT,
    match: EVERY_REQUEST,
    handling: {
      action: { kind: "forward", backends, timeouts, mirrors: [], unresolvedStatus: 503 },
      changes: {},
      guards: [],
    },
    trustsForwardingHeaders: true,
  };
  return [{ listeners: [...listeners, ...implied].filter(takesHttp), hostnames: [ANY_HOST], entries: [entry] }];
}
