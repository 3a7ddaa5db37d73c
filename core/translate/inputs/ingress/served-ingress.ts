import { type KubeObject, namespaceOf } from "../../../common/kube-object.ts";
import type { ResolvedGateway } from "../../model/gateways.ts";
import type { ResolvedListener } from "../../model/listeners.ts";
import type { ObjectIndex } from "../../snapshot/object-index.ts";
import type { Findings } from "../../values/diagnostics.ts";
import { admits, takesHttp } from "../input.ts";
import type { NginxOptions } from "./nginx/options.ts";
import type { IngressSpec, Rule } from "./schema.ts";

/** An Ingress of one of our classes, with its annotations read. */
export interface ServedIngress {
  object: KubeObject;
  spec: IngressSpec;
  nginx: NginxOptions;
  findings: Findings;
  /** Its rules for ACME challenges. */
  challenges: Rule[];
  /** Those of `spec.hosts` that `server-alias` gave it. */
  aliases?: ReadonlySet<string>;
}

export interface IngressRule {
  ingress: ServedIngress;
  rule: Rule;
}

/** As far as an annotation reaches beyond its Ingress: one namespace's rules for one host. */
export function scopeOf({ object }: ServedIngress, host: string): string {
  return `${namespaceOf(object)} ${host}`;
}

/** The Gateway's own HTTP and HTTPS listeners that admit an Ingress's namespace. */
export type Admission = (ingress: KubeObject) => ResolvedListener[];

export function admissionTo({ listeners }: ResolvedGateway, index: ObjectIndex): Admission {
  const open = listeners.filter((listener) => !listener.rejected && takesHttp(listener));
  const byNamespace = new Map<string, ResolvedListener[]>();
  return (ingress) => {
    const namespace = namespaceOf(ingress);
    const admitting = byNamespace.get(namespace) ?? open.filter((listener) => admits(listener, namespace, index));
    byNamespace.set(namespace, admitting);
    return admitting;
  };
}
