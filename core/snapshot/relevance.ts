import * as z from "zod";
import { digest } from "../common/digest.ts";
import { isMarkedDefault, namedClassOf } from "../common/ingress-class.ts";
import { ROUTE_KINDS } from "../common/kinds.ts";
import { refKey } from "../common/kube-object.ts";
import {
  CONTROLLER_LABEL,
  controllerKey,
  DEFAULT_CLASS,
  LABELLED_BY_LABEL,
  MANAGED_BY,
  MANAGED_BY_LABEL,
  PROXY_LABEL,
  ROUTING_LABEL,
  SERVICE_NAME_LABEL,
} from "../common/names.ts";

const parentSchema = z.object({
  kind: z.string().default("Gateway"),
  namespace: z.string().optional(),
  name: z.string(),
});

/** The fields that tell whether a change to an object can matter. */
const subjectSchema = z.object({
  kind: z.string(),
  metadata: z.object({
    name: z.string(),
    namespace: z.string().optional(),
    labels: z.record(z.string(), z.string()).optional(),
    annotations: z.record(z.string(), z.string()).optional(),
  }),
  spec: z
    .object({
      controller: z.string().optional(),
      controllerName: z.string().optional(),
      ingressClassName: z.string().optional(),
      gatewayClassName: z.string().optional(),
      parentRef: parentSchema.optional(),
      parentRefs: z.array(parentSchema).optional(),
      targetRefs: z.array(parentSchema).optional(),
    })
    .optional(),
});
type Subject = z.infer<typeof subjectSchema>;

function classKeys({ kind, metadata, spec }: Subject): string[] | undefined {
  const { name } = metadata;
  if (name === DEFAULT_CLASS || isMarkedDefault({ metadata })) return undefined;
  return [refKey({ kind, name }), controllerKey(digest(spec?.controllerName ?? spec?.controller ?? ""))];
}

/** The dependencies through which an object can affect a translation, or nothing if it always can. */
function keysOf(subject: Subject): string[] | undefined {
  const { kind, metadata, spec } = subject;
  const { name, namespace, labels = {} } = metadata;
  const keys = (refs: z.infer<typeof parentSchema>[] = []): string[] =>
    refs.map((ref) => refKey({ ...ref, namespace: ref.namespace ?? namespace }));
  const own = refKey({ kind, namespace, name });
  const controller = labels[CONTROLLER_LABEL];
  if (labels[MANAGED_BY_LABEL] === MANAGED_BY) {
    // Another installation's proxies are not ours.
    return controller && PROXY_LABEL in labels && !(SERVICE_NAME_LABEL in labels)
      ? [controllerKey(controller), own]
      : undefined;
  }
  switch (kind) {
    case "Service":
      return ROUTING_LABEL in labels || LABELLED_BY_LABEL in labels ? undefined : [own];
    case "Namespace":
    case "ConfigMap":
    case "ClusterTrustBundle":
      return [own];
    case "EndpointSlice":
      return [refKey({ kind: "Service", namespace, name: labels[SERVICE_NAME_LABEL] ?? "" })];
    case "GatewayClass":
    case "IngressClass":
      return classKeys(subject);
    case "Gateway":
      if (spec?.gatewayClassName === DEFAULT_CLASS) return undefined;
      return [refKey({ kind: "GatewayClass", name: spec?.gatewayClassName ?? "" }), own];
    case "Ingress":
      return [refKey({ kind: "IngressClass", name: namedClassOf(subject) ?? "" }), own];
    case "ReferenceGrant":
      return [refKey({ kind, name: namespace ?? "" })];
    case "BackendTLSPolicy":
      return keys(spec?.targetRefs);
    case "ListenerSet":
      return spec?.parentRef && [...keys([spec.parentRef]), own];
    default:
      return ROUTE_KINDS.some((each) => each === kind) ? [...keys(spec?.parentRefs), own] : undefined;
  }
}

/** Whether a change matters, given the object before and after it. In doubt it does. */
export function isRelevant(versions: unknown[], isDependency: (key: string) => boolean): boolean {
  return versions.some((version) => {
    const subject = subjectSchema.safeParse(version);
    return !subject.success || (keysOf(subject.data)?.some(isDependency) ?? true);
  });
}

// Short digests keep the doorbell's read small. A collision costs one needless pass.
export const fingerprint = (key: string): string => digest(key, 8);

/** An earlier release stored only some kinds of dependencies, without this word. */
const COMPLETE = "complete";

/** A translation's dependencies in the form that the doorbell reads. */
export function encodeInterest(dependencies: readonly string[]): string {
  return [COMPLETE, ...dependencies.map(fingerprint)].join(" ");
}

export function decodeInterest(interest: string): (key: string) => boolean {
  const fingerprints = new Set(interest.split(" "));
  return (key: string): boolean => !fingerprints.has(COMPLETE) || fingerprints.has(fingerprint(key));
}
