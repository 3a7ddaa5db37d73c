import * as z from "zod";
import { memoize } from "../../common/collections.ts";
import { GROUP_OF_KIND } from "../../common/kinds.ts";
import { type KubeObject, namespaceOf } from "../../common/kube-object.ts";
import { isProblem, Problem, parseOr } from "../../common/problem.ts";
import type { ObjectIndex } from "./object-index.ts";

const groupAndKind = { group: z.string().default(""), kind: z.string() };
const grantSchema = z.object({
  spec: z.object({
    from: z.array(z.object({ ...groupAndKind, namespace: z.string() })),
    to: z.array(z.object({ ...groupAndKind, name: z.string().min(1).optional() })),
  }),
});

export const parseGrant = memoize((grant: KubeObject) => parseOr(grantSchema, grant, "Invalid"));

export interface Referent {
  group: string;
  kind: string;
  namespace: string;
  name: string;
}

export class ReferenceGrants {
  readonly #permitted = new Set<string>();
  readonly #consulted = new Set<string>();
  readonly #index: ObjectIndex;

  constructor(index: ObjectIndex) {
    this.#index = index;
    for (const object of index.list("ReferenceGrant")) {
      const grant = parseGrant(object);
      if (isProblem(grant)) continue;
      for (const from of grant.spec.from.filter(({ group, kind }) => group === GROUP_OF_KIND.get(kind))) {
        for (const { group, kind, name = "" } of grant.spec.to) {
          this.#permitted.add(
            grantKey(from.kind, from.namespace, { group, kind, name, namespace: namespaceOf(object) }),
          );
        }
      }
    }
  }

  /** The namespaces whose grants an answer has depended on. */
  consulted(): string[] {
    return [...this.#consulted];
  }

  /** The answer does not depend on whether the target exists, so it tells a tenant nothing about other namespaces. */
  check(from: KubeObject, to: Referent): Problem | undefined {
    const namespace = namespaceOf(from);
    if (namespace === to.namespace) return undefined;
    this.#index.consult("ReferenceGrant");
    this.#consulted.add(to.namespace);
    if ([to.name, ""].some((name) => this.#permitted.has(grantKey(from.kind, namespace, { ...to, name })))) {
      return undefined;
    }
    return new Problem(
      "RefNotPermitted",
      `No ReferenceGrant in namespace ${to.namespace} lets ${from.kind}${from.kind.endsWith("s") ? "es" : "s"} in ${namespace} use ${to.kind} ${to.name}.`,
    );
  }
}

function grantKey(fromKind: string, fromNamespace: string, to: Referent): string {
  return JSON.stringify([fromKind, fromNamespace, to.group, to.kind, to.namespace, to.name]);
}

/** Where a reference to a core kind points, if it is of that kind and permitted. */
export function permittedReferent(
  from: KubeObject,
  ref: Omit<Referent, "namespace"> & { namespace?: string | undefined },
  expected: { kind: string; otherwise: string },
  grants: ReferenceGrants,
): Referent | Problem {
  const { group, kind, name } = ref;
  if (group !== "" && kind === expected.kind)
    return new Problem(expected.otherwise, `${kind} ${name} needs the group "", not "${group}".`);
  if (kind !== expected.kind) {
    const actual = group === "" ? kind : `${kind}.${group}`;
    return new Problem(expected.otherwise, `${name} is a ${actual}, and only a ${expected.kind} is supported there.`);
  }
  const target = { group, kind, name, namespace: ref.namespace ?? namespaceOf(from) };
  return grants.check(from, target) ?? target;
}
