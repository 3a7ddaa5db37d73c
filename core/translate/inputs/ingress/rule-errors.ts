import { type KubeObject, namespaceOf } from "../../../common/kube-object.ts";
import { errorPages } from "../../features/error-pages.ts";
import { fallback } from "../../features/fallback.ts";
import type { Header } from "../../model/messages.ts";
import type { Policy } from "../../model/policies.ts";
import type { Upstream } from "../../model/upstreams.ts";
import type { ClassLookups } from "../input.ts";
import type { BackendSpec } from "./schema.ts";
import type { IngressRule } from "./served-ingress.ts";

/** Where a rule's requests go while its backend has no pod, or does not exist. They travel as they would to it. */
export function standInFor({ ingress, rule }: IngressRule, { upstreams }: ClassLookups): Upstream | undefined {
  const { errors, upstream: changes } = ingress.nginx;
  const standIn = errors?.standIn;
  return standIn && upstreams.variant(standIn, { ...changes, told: ruleHeaders(ingress.object, rule.backend) });
}

export function errorPolicy(main: IngressRule, lookups: ClassLookups): Policy {
  const { object, nginx } = main.ingress;
  const page = nginx.errors?.page;
  const upstream = standInFor(main, lookups);
  return {
    ...errorPages.of(page && [{ ...page, told: ruleHeaders(object, main.rule.backend) }]),
    ...fallback.of(upstream && { upstream }),
  };
}

/** Names from a file can hold what a header cannot. */
function ruleHeaders(ingress: KubeObject, { service }: BackendSpec): Header[] {
  const values = {
    "x-namespace": namespaceOf(ingress),
    "x-ingress-name": ingress.metadata.name,
    "x-service-name": service?.name,
    "x-service-port": service?.port.name || service?.port.number?.toString(),
  };
  return Object.entries(values).flatMap(([name, value = ""]) => (/^[\w.-]+$/.test(value) ? { name, value } : []));
}
