import * as z from "zod";
import { append, sortedBy, uniqueBy } from "../../common/collections.ts";
import { GROUP_OF_KIND } from "../../common/kinds.ts";
import { type KubeObject, listIn, namespaceOf, objectKey, refKey } from "../../common/kube-object.ts";
import { selects } from "../snapshot/namespaces.ts";
import type { ObjectIndex } from "../snapshot/object-index.ts";
import { labelExpressionSchema, type TargetRef, targetRefSchema } from "./schema.ts";

/** One object, or one section of it, that a RoutePolicy names or selects. */
export interface Targeting {
  policy: KubeObject;
  ref: TargetRef & { namespace: string };
  /** Absent if the reference names a kind of another group. */
  key: string | undefined;
}

export interface Targetings {
  all: Targeting[];
  /** The kind of each selector that chooses nothing. */
  inVain: string[];
}

/** What cannot be read of a selector is left out, so that a broken guard closes more and not less. */
const selectorSchema = z.object({
  ...targetRefSchema.pick({ group: true, kind: true }).shape,
  matchLabels: z.record(z.string(), z.string()).catch({}),
  matchExpressions: z
    .array(labelExpressionSchema.optional().catch(undefined))
    .catch([])
    .transform((all) => all.flatMap((each) => (each ? { values: [], ...each } : []))),
});
type Selector = z.output<typeof selectorSchema>;

export function targetKey(object: string, section?: string): string {
  return section === undefined ? object : `${object} ${section}`;
}

/** Finds what policies point at. That is read apart from the rest, so a broken one still closes its targets. */
export class TargetFinder {
  readonly #index: ObjectIndex;
  /** For each kind, its objects by `namespace` and by `namespace label=value`. */
  readonly #labelled = new Map<string, Map<string, KubeObject[]>>();

  constructor(index: ObjectIndex) {
    this.#index = index;
  }

  targetingsOf(policy: KubeObject): Targetings {
    const namespace = namespaceOf(policy);
    const named = listIn(policy.spec, "targetRefs").flatMap((ref) => targetRefSchema.safeParse(ref).data ?? []);
    const selections = listIn(policy.spec, "targetSelectors")
      .flatMap((selector) => selectorSchema.safeParse(selector).data ?? [])
      .map((selector) => ({ kind: selector.kind, refs: this.#selected(selector, namespace) }));
    const refs = [...named, ...selections.flatMap((each) => each.refs)].map((ref) => ({
      ...ref,
      namespace,
      group: ref.group ?? GROUP_OF_KIND.get(ref.kind),
    }));
    const keyOf = (ref: Targeting["ref"]): string => targetKey(refKey(ref), ref.sectionName);
    return {
      all: uniqueBy(refs, (ref) => `${ref.group} ${keyOf(ref)}`).map((ref) => ({
        policy,
        ref,
        key: ref.group === GROUP_OF_KIND.get(ref.kind) ? keyOf(ref) : undefined,
      })),
      inVain: selections.flatMap((each) => (each.refs.length === 0 ? each.kind : [])),
    };
  }

  #selected(selector: Selector, namespace: string): TargetRef[] {
    const { group, kind, matchLabels } = selector;
    const objects = this.#objectsOf(kind);
    const keys = [namespace, ...Object.entries(matchLabels).map((label) => labelKey(namespace, label))];
    // Only those with the rarest label are looked at, which keeps a policy for each route linear.
    const [fewest = []] = keys.map((key) => objects.get(key) ?? []).sort((a, b) => a.length - b.length);
    return fewest
      .filter(({ metadata }) => selects(selector, new Map(Object.entries(metadata.labels ?? {}))))
      .map(({ metadata }) => ({ group, kind, name: metadata.name }));
  }

  #objectsOf(kind: TargetRef["kind"]): Map<string, KubeObject[]> {
    const known = this.#labelled.get(kind);
    if (known) return known;
    const objects = new Map<string, KubeObject[]>();
    for (const object of sortedBy(this.#index.list(kind), objectKey)) {
      const namespace = namespaceOf(object);
      append(objects, namespace, object);
      for (const label of Object.entries(object.metadata.labels ?? {}))
        append(objects, labelKey(namespace, label), object);
    }
    this.#labelled.set(kind, objects);
    return objects;
  }
}

function labelKey(namespace: string, [name, value]: [string, string]): string {
  return `${namespace} ${name}=${value}`;
}
