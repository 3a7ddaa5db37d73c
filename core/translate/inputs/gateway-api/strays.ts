import { memoize } from "../../../common/collections.ts";
import { ROUTE_KINDS } from "../../../common/kinds.ts";
import { fieldsOf, type KubeObject, objectKey } from "../../../common/kube-object.ts";
import { isProblem, Problem } from "../../../common/problem.ts";
import type { Diagnostic, Model } from "../../model/translation.ts";
import type { ObjectIndex } from "../../snapshot/object-index.ts";
import { diagnostic } from "../../values/diagnostics.ts";
import { classNameOf } from "./classes.ts";
import { parentOfSet } from "./listener-sets.ts";
import { parentsOf } from "./parents.ts";

// A stray names a parent or a class that does not exist, so no controller serves it and none gives it a status.
// Nobody can tell whose it is. So Wakegate shows it to operators, but neither wakes for it nor writes to it.

const PARENT_KINDS = ["GatewayClass", "Gateway", "ListenerSet", "IngressClass"] as const;
const CHILD_KINDS = ["Gateway", "ListenerSet", ...ROUTE_KINDS, "Ingress"] as const;

/** An Ingress's class annotation needs no IngressClass. */
function classKeysOf(object: KubeObject): string[] {
  const named = (kind: string, name: unknown): string[] => (typeof name === "string" ? [`${kind}/${name}`] : []);
  if (object.kind === "Ingress") return named("IngressClass", fieldsOf(object.spec).ingressClassName);
  return object.kind === "Gateway" ? named("GatewayClass", classNameOf(object)) : [];
}

/** The keys of the Gateways and ListenerSets that a route or a ListenerSet names. */
export const parentKeysOf = memoize((object: KubeObject): string[] => {
  if (object.kind === "ListenerSet") return [parentOfSet(object)].filter((key) => typeof key === "string");
  const parents = ROUTE_KINDS.some((kind) => kind === object.kind) ? parentsOf(object) : [];
  if (isProblem(parents)) return [];
  return [...new Set(parents.filter(({ ref }) => ["Gateway", "ListenerSet"].includes(ref.kind)).map(({ key }) => key))];
});

/** Each object with each of its parents or classes that is missing. Some classes are served without an object. */
export function missingParents(
  kinds: readonly (typeof CHILD_KINDS)[number][],
  servedClasses: readonly string[],
  index: ObjectIndex,
): { object: KubeObject; parent: string }[] {
  const known = new Set([...servedClasses, ...PARENT_KINDS.flatMap((kind) => index.list(kind).map(objectKey))]);
  const isUnlisted = (key: string): boolean => index.snapshot.unlisted?.includes(key.split("/")[0] ?? "") ?? false;
  return kinds
    .flatMap((kind) => index.list(kind))
    .flatMap((object) =>
      [...classKeysOf(object), ...parentKeysOf(object)].flatMap((parent) =>
        known.has(parent) || isUnlisted(parent) ? [] : { object, parent },
      ),
    );
}

/** Those of a cluster. Among files the parent may be elsewhere, which the translation itself warns of. */
export function strayObjects(
  { classes, ingresses }: Pick<Model, "classes" | "ingresses">,
  index: ObjectIndex,
): Diagnostic[] {
  if (index.snapshot.offline) return [];
  const ours = new Set(ingresses.flatMap(({ object, ingressClass }) => (ingressClass ? object : [])));
  const served = classes.map(({ name }) => `GatewayClass/${name}`);
  return missingParents(CHILD_KINDS, served, index)
    .filter(({ object }) => !ours.has(object) && !object.metadata.deletionTimestamp)
    .map(({ object, parent }) => {
      const reason = classKeysOf(object).includes(parent) ? "ClassNotFound" : "ParentNotFound";
      return diagnostic("warning", object, new Problem(reason, `It names ${parent}, which does not exist.`));
    });
}
