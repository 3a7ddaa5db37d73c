import * as z from "zod";
import { ANY_HOST } from "../../common/hostnames.ts";
import { namedClassOf } from "../../common/ingress-class.ts";
import { fieldsOf, type KubeObject, namespaceOf, refKey } from "../../common/kube-object.ts";
import { writtenRulesOf } from "../subject/written-rules.ts";
import type { Asked, TopologyBackend, TopologyRule } from "./schema.ts";

// A spec that is not served may be malformed anywhere, so each part is read by itself.
const text = z.string().optional().catch(undefined);
const number = z.number().optional().catch(undefined);
const refSchema = z.object({
  kind: text,
  namespace: text,
  name: z.string(),
  sectionName: text,
  port: z
    .union([z.number(), z.object({ number }).transform((port) => port.number)])
    .optional()
    .catch(undefined),
  weight: z.number().catch(1),
});
type Ref = z.infer<typeof refSchema>;

const refsIn = (...values: unknown[]): Ref[] => values.flat().flatMap((value) => refSchema.safeParse(value).data ?? []);

/** The value at a place such as `spec.rules[0]`. */
function valueAt(object: KubeObject, place: string): unknown {
  return (place.match(/\w+/g) ?? []).reduce<unknown>((value, step) => Object(value)[step], object);
}

/** Each kind of route has its own field for them. */
function backendsAt(object: KubeObject, place: string): TopologyBackend[] {
  const { backendRefs, backend, upstream, serviceRef, service } = fieldsOf(valueAt(object, place));
  const refs = refsIn(backendRefs, fieldsOf(backend).service, fieldsOf(upstream).service, serviceRef, service);
  const total = refs.reduce((sum, { weight }) => sum + weight, 0);
  return refs.map(({ namespace = namespaceOf(object), name, port, weight }) => ({
    kind: "service",
    name: `${namespace}/${name}`,
    port,
    share: weight === 0 ? 0 : weight < total ? weight / total : undefined,
  }));
}

function parentsOf(object: KubeObject): string[] {
  if (object.kind === "Ingress") {
    const className = namedClassOf(object);
    return className ? [`IngressClass/${className}`] : [];
  }
  const { parentRefs, fleet, gatewayRef } = fieldsOf(object.spec);
  return refsIn(parentRefs, fleet, gatewayRef).map(
    ({ kind = "Gateway", namespace = namespaceOf(object), name, sectionName, port }) =>
      [refKey({ kind, namespace, name }), sectionName && `listener ${sectionName}`, port && `port ${port}`]
        .filter(Boolean)
        .join(", "),
  );
}

/** What a route's spec says, since the model holds nothing of a part that is not served. */
export function askedBy(object: KubeObject): Asked {
  const written = writtenRulesOf(object);
  const hasDefault = fieldsOf(object.spec).defaultBackend !== undefined;
  if (hasDefault) written.push({ rule: "spec.defaultBackend", hosts: [ANY_HOST], paths: [] });
  // An Exposure that has no host still names its Service.
  if (written.length === 0) written.push({ hosts: [], paths: [] });
  const rules = written.map(({ rule, hosts, paths }): TopologyRule => {
    const matched = object.kind === "GRPCRoute" ? [] : paths;
    return {
      rule,
      hostnames: hosts,
      paths: matched.map(({ value }) => value),
      matches: matched.map(({ type, value }) => `${type} ${value}`.trim()),
      backends: backendsAt(object, rule ?? "spec"),
    };
  });
  return { parents: parentsOf(object), rules };
}
