import { type Fields, fieldsOf, isFields, type KubeObject } from "../../common/kube-object.ts";
import { isEqual } from "../../reconcile/plan/compare.ts";
import type { Rule } from "../../reconcile/rights.ts";

/** One thing that has to happen to an installed object for it to be as wanted. It never holds a secret. */
export interface Difference {
  change: "add" | "remove" | "alter";
  what: string;
}

const LONGEST_VALUE = 80;

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const keysOf = (...objects: Fields[]): string[] => [...new Set(objects.flatMap(Object.keys))];
const below = (path: string, key: string): string => (path ? `${path}.${key}` : key);

function ofSets(live: string[], wanted: string[]): Difference[] {
  const without = (these: string[], those: string[]): string[] =>
    [...new Set(these)].filter((it) => !those.includes(it));
  return [
    ...without(wanted, live).map((what): Difference => ({ change: "add", what })),
    ...without(live, wanted).map((what): Difference => ({ change: "remove", what })),
  ];
}

/** What a role allows, or a webhook hears, as one phrase for each verb and resource. */
function phrasesOf(rules: unknown): string[] {
  return (listOf(rules) as (Partial<Rule> & { operations?: string[] })[]).flatMap((rule) =>
    (rule.apiGroups ?? []).flatMap((group) =>
      (rule.resources ?? []).flatMap((resource) =>
        (rule.verbs ?? rule.operations ?? []).flatMap((verb) =>
          (rule.resourceNames ?? [""]).map((name) => `${verb} ${resource}${group && `.${group}`} ${name}`.trim()),
        ),
      ),
    ),
  );
}

/** A list's entries by name, or a policy's validations by their message. Nothing if some have neither. */
function byName(list: unknown[]): Fields | undefined {
  const names = list.map((entry) => fieldsOf(entry).name ?? fieldsOf(entry).message);
  const isNamed = names.every((name) => typeof name === "string") && new Set(names).size === names.length;
  return isNamed ? Object.fromEntries(names.map((name, at) => [name, list[at]])) : undefined;
}

function ofValues(live: unknown, wanted: unknown, path: string, isSecret: boolean): Difference[] {
  if (isEqual(live, wanted)) return [];
  if (/(^|\.)(rules|resourceRules)$/.test(path)) {
    const prefix = path === "rules" ? "" : `${path}: `;
    const found = ofSets(phrasesOf(live), phrasesOf(wanted));
    if (found.length > 0 || !prefix) return found.map(({ change, what }) => ({ change, what: prefix + what }));
  }
  if (live === undefined) return [{ change: "add", what: path }];
  if (wanted === undefined) return [{ change: "remove", what: path }];
  if (isFields(live) && isFields(wanted)) {
    // The doorbell's URL holds its secret.
    return keysOf(wanted, live).flatMap((key) =>
      ofValues(live[key], wanted[key], below(path, key), isSecret || key === "clientConfig"),
    );
  }
  const [before, after] = [live, wanted].map((value) => (Array.isArray(value) ? byName(value) : undefined));
  if (before && after)
    return keysOf(after, before).flatMap((key) => ofValues(before[key], after[key], `${path}[${key}]`, isSecret));
  const [from = "", to = ""] = [live, wanted].map((value) => JSON.stringify(value));
  const isShown = !isSecret && Math.max(from.length, to.length) <= LONGEST_VALUE;
  return [{ change: "alter", what: isShown ? `${path}: ${from} to ${to}` : path }];
}

/** The schemas inside one, by the path at which a user writes them. */
function childrenOf({ properties, items, additionalProperties }: Fields, path: string): Fields {
  return Object.fromEntries([
    ...Object.entries(fieldsOf(properties)).map(([name, schema]) => [below(path, name), schema]),
    ...(isFields(items) ? [[`${path}[]`, items]] : []),
    ...(isFields(additionalProperties) ? [[below(path, "*"), additionalProperties]] : []),
  ]);
}

/** The fields that two schemas of a CRD disagree on. Their descriptions do not count. */
function schemaDifferences(live: unknown, wanted: unknown, path = ""): Difference[] {
  if (!isFields(live)) return [{ change: "add", what: path }];
  if (!isFields(wanted)) return [{ change: "remove", what: path }];
  const apart = { description: undefined, properties: undefined, items: undefined, additionalProperties: undefined };
  const [before, after] = [childrenOf(live, path), childrenOf(wanted, path)];
  return [
    ...(isEqual({ ...live, ...apart }, { ...wanted, ...apart })
      ? []
      : [{ change: "alter", what: path || "." } as const]),
    ...keysOf(after, before).flatMap((key) => schemaDifferences(before[key], after[key], key)),
  ];
}

const versionsOf = (crd: KubeObject): Fields[] => listOf(fieldsOf(crd.spec).versions).map(fieldsOf);

export function schemaOf(crd: KubeObject, version: unknown): Fields {
  return fieldsOf(fieldsOf(versionsOf(crd).find(({ name }) => name === version)?.schema).openAPIV3Schema);
}

function withoutSchemas(crd: KubeObject): KubeObject {
  const versions = versionsOf(crd).map(({ schema: _schema, ...version }) => version);
  return { ...crd, spec: { ...fieldsOf(crd.spec), versions } };
}

/** All but an object's metadata and status, which are not what it does. */
export function contentOf({ metadata: _metadata, status: _status, ...content }: KubeObject): Fields {
  return content;
}

/** Field by field, with a CRD's fields and a role's rights as users name them. */
export function differences(live: KubeObject, wanted: KubeObject): Difference[] {
  if (wanted.kind !== "CustomResourceDefinition")
    return ofValues(contentOf(live), contentOf(wanted), "", wanted.kind === "Secret");
  return [
    ...versionsOf(wanted)
      .flatMap(({ name }) => schemaDifferences(schemaOf(live, name), schemaOf(wanted, name)))
      .map(({ change, what }) => ({ change, what: `field ${what}` })),
    ...ofValues(contentOf(withoutSchemas(live)), contentOf(withoutSchemas(wanted)), "", false),
  ];
}
