import { type KubeObject, namespaceOf } from "../../../../common/kube-object.ts";
import { type Problem, unsupported } from "../../../../common/problem.ts";
import { authoritiesIn } from "../../../snapshot/authorities.ts";
import type { Lookups } from "../../../snapshot/backends.ts";
import type { ObjectIndex } from "../../../snapshot/object-index.ts";
import { parseRevocationLists } from "../../../snapshot/revocation-lists.ts";
import { dataIn } from "../../../snapshot/scope.ts";
import { isNot } from "./annotations.ts";

export interface SecretRef {
  readonly namespace: string;
  readonly name: string;
}

/** `name` or `namespace/name`. One of another namespace needs a ReferenceGrant, unless it is among `shared`. */
export function permittedSecret(
  text: string,
  ingress: KubeObject,
  { grants }: Lookups,
  shared: readonly SecretRef[] = [],
): SecretRef | Problem {
  const [, namespace = namespaceOf(ingress), name] = /^(?:([a-z\d-]{1,63})\/)?([^/]{1,253})$/.exec(text) ?? [];
  if (!name) return isNot(text, "the name of a Secret");
  const isShared = shared.some((each) => each.namespace === namespace && each.name === name);
  const refusal = isShared ? undefined : grants.check(ingress, { group: "", kind: "Secret", namespace, name });
  return refusal ?? { namespace, name };
}

/** The certificates in `ca.crt`, followed by the lists in `ca.crl` if those are wanted. */
export function trustedIn({ namespace, name }: SecretRef, index: ObjectIndex, withLists: boolean): string | Problem {
  const ref = { kind: "Secret", namespace, name } as const;
  const fault = (predicate: string): Problem => unsupported(`Secret ${namespace}/${name} ${predicate}.`);
  const secret = index.get(ref);
  if (!secret) return fault(index.whyMissing(ref));
  const found = authoritiesIn(secret);
  if ("fault" in found) return fault(found.fault);
  const given = withLists && dataIn(secret).get("ca.crl");
  const lists = given ? parseRevocationLists(given) : [];
  // Envoy reads lists among the authorities, and there they count when two Ingresses of a host are compared.
  return lists ? [found, ...lists].map(({ pem }) => pem).join("") : fault("has a ca.crl that is no revocation list");
}

/** The data of a Secret or a ConfigMap that must be in the Ingress's namespace, named as `name` or `namespace/name`. */
export function ownData(
  kind: "Secret" | "ConfigMap",
  text: string,
  namespace: string,
  index: ObjectIndex,
): { name: string; data: Map<string, Buffer> } | Problem {
  const name = text.startsWith(`${namespace}/`) ? text.slice(namespace.length + 1) : text;
  if (name === "" || name.includes("/")) return isNot(text, `a ${kind} of the Ingress's namespace, ${namespace}`);
  const ref = { kind, namespace, name };
  const object = index.get(ref);
  return object
    ? { name, data: dataIn(object) }
    : unsupported(`${kind} ${namespace}/${name} ${index.whyMissing(ref)}.`);
}
