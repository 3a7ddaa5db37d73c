import * as z from "zod";
import { memoize } from "../../common/collections.ts";
import { GROUP_OF_KIND, type Kind } from "../../common/kinds.ts";
import { type KubeObject, namespaceOf } from "../../common/kube-object.ts";
import { isProblem, isValid, Problem } from "../../common/problem.ts";
import { parseChain, toPem } from "./key-pairs.ts";
import type { ObjectIndex } from "./object-index.ts";
import type { ReferenceGrants } from "./reference-grants.ts";

export interface AuthorityRef {
  group: string;
  kind: string;
  name: string;
  namespace?: string | undefined;
}

export interface Authorities {
  /** The certificates of the valid references; empty if there is none. */
  pem: string;
  unresolved: Problem[];
}

const KINDS: Kind[] = ["ConfigMap", "Secret", "ClusterTrustBundle"];
const REASON = "InvalidCACertificateRef";

const CA_KEY = "ca.crt";

const dataSchema = z.object({ [CA_KEY]: z.string() });

const bundleSchema = z.object({ trustBundle: z.string() });

/** `wrongKind` is the reason for a reference to any other kind, which listeners and policies spell differently. */
export function loadAuthorities(
  owner: KubeObject,
  refs: readonly AuthorityRef[],
  { index, grants, wrongKind }: { index: ObjectIndex; grants: ReferenceGrants; wrongKind: string },
): Authorities {
  const results = refs.map(({ group, name, ...ref }): string | Problem => {
    const kind = KINDS.find((known) => known === ref.kind);
    if (!kind)
      return new Problem(wrongKind, `${name} is a ${ref.kind}, and CA certificates come from a ${KINDS.join(" or ")}.`);
    if (GROUP_OF_KIND.get(kind) !== group)
      return new Problem(wrongKind, `${kind} ${name} needs the group "${GROUP_OF_KIND.get(kind)}", not "${group}".`);
    const namespace = kind === "ClusterTrustBundle" ? undefined : (ref.namespace ?? namespaceOf(owner));
    const refusal = namespace === undefined ? undefined : grants.check(owner, { group, kind, namespace, name });
    if (refusal) return refusal;
    const target = { kind, namespace, name };
    const object = index.get(target);
    const found = object ? authoritiesIn(object) : { fault: index.whyMissing(target) };
    return "pem" in found
      ? found.pem
      : new Problem(REASON, `${kind} ${namespace ? `${namespace}/` : ""}${name} ${found.fault}.`);
  });
  return { pem: [...new Set(results.filter(isValid))].join(""), unresolved: results.filter(isProblem) };
}

function textOf({ kind, data, binaryData, spec }: KubeObject): string | undefined {
  if (kind === "ClusterTrustBundle") return bundleSchema.safeParse(spec).data?.trustBundle;
  const plain = kind === "ConfigMap" ? dataSchema.safeParse(data).data?.[CA_KEY] : undefined;
  const encoded = dataSchema.safeParse(kind === "ConfigMap" ? binaryData : data).data?.[CA_KEY];
  return plain ?? (encoded && Buffer.from(encoded, "base64").toString());
}

/** An object's CA certificates, written out again so that nothing else in the key reaches a proxy. */
export const authoritiesIn = memoize((object: KubeObject): { pem: string } | { fault: string } => {
  const text = textOf(object);
  if (text === undefined) return { fault: `has no ${object.kind === "ClusterTrustBundle" ? "trustBundle" : CA_KEY}` };
  const certificates = parseChain(text);
  return certificates?.length ? { pem: toPem(certificates) } : { fault: "does not hold PEM certificates" };
});
