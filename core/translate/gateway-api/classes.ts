import * as z from "zod";
import { type KubeObject, objectKey } from "../kube-object.ts";
import { DEFAULT_CLASS, SYSTEM_NAMESPACE } from "../names.ts";
import type { ObjectIndex } from "../object-index.ts";
import { seniority, sortedBy } from "../ordering.ts";
import { isProblem, type Problem } from "../problem.ts";
import { invalidParameters, profileAt } from "../profile/lookup.ts";
import type { Profile } from "../profile/schema.ts";
import { parametersRef } from "./shared-schemas.ts";

const classParametersRef = parametersRef.extend({ namespace: z.string().optional() });
const classSchema = z.object({
  spec: z.object({ controllerName: z.string(), parametersRef: classParametersRef.optional().catch(undefined) }),
});
const classNameSchema = z.object({ spec: z.object({ gatewayClassName: z.string() }) });

export interface ServedClass {
  name: string;
  /** Absent for the default class when nobody created it. */
  object?: KubeObject;
  rejected?: Problem | undefined;
  /** Empty if it has none, or is rejected. */
  profile: Profile;
}

export interface ServedGateway {
  object: KubeObject;
  gatewayClass: ServedClass;
}

export function servedClasses(index: ObjectIndex, controllerName: string): ServedClass[] {
  const classes = sortedBy(index.list("GatewayClass"), objectKey).flatMap((object): ServedClass[] => {
    const spec = classSchema.safeParse(object).data?.spec;
    if (spec?.controllerName !== controllerName) return [];
    const profile = spec.parametersRef ? classProfile(spec.parametersRef, index) : {};
    const served = { name: object.metadata.name, object };
    return [isProblem(profile) ? { ...served, rejected: profile, profile: {} } : { ...served, profile }];
  });
  if (index.get({ kind: "GatewayClass", name: DEFAULT_CLASS })) return classes;
  return [...classes, { name: DEFAULT_CLASS, profile: {} }];
}

export function classProfile(ref: z.output<typeof classParametersRef>, index: ObjectIndex): Profile | Problem {
  const isInstalled = ref.namespace === SYSTEM_NAMESPACE && ref.name === DEFAULT_CLASS;
  const profile = profileAt(ref, ref.namespace, index, isInstalled ? {} : undefined);
  if (isProblem(profile)) return profile;
  // Proxies that could not move would stop getting changes, and so keep a revoked key.
  if (profile.namespace && index.lacksNamespace(profile.namespace)) {
    return invalidParameters(
      `ProxyProfile ${ref.namespace}/${ref.name}: the namespace ${profile.namespace} does not exist.`,
    );
  }
  return profile.mode === "Shared" ? { namespace: ref.namespace, ...profile } : profile;
}

export function classNameOf(gateway: KubeObject): string | undefined {
  return classNameSchema.safeParse(gateway).data?.spec.gatewayClassName;
}

/** Oldest first. */
export function servedGateways(index: ObjectIndex, classes: readonly ServedClass[]): ServedGateway[] {
  const byName = new Map<string | undefined, ServedClass>(classes.map((served) => [served.name, served]));
  return sortedBy(index.list("Gateway"), seniority).flatMap((object) => {
    const gatewayClass = byName.get(classNameOf(object));
    return gatewayClass && !object.metadata.deletionTimestamp ? [{ object, gatewayClass }] : [];
  });
}
