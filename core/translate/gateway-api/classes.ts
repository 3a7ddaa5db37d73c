import * as z from "zod";
import { type KubeObject, objectKey } from "../kube-object.ts";
import { DEFAULT_CLASS } from "../names.ts";
import type { ObjectIndex } from "../object-index.ts";
import { seniority, sortedBy } from "../ordering.ts";
import { Problem } from "../problem.ts";
import { type ParametersRef, parametersRef } from "./shared-schemas.ts";

const classSchema = z.object({
  spec: z.object({ controllerName: z.string(), parametersRef: parametersRef.optional().catch(undefined) }),
});
const classNameSchema = z.object({ spec: z.object({ gatewayClassName: z.string() }) });

export interface ServedClass {
  name: string;
  /** Absent for the default class when nobody created it. */
  object?: KubeObject;
  rejected?: Problem | undefined;
}

export interface ServedGateway {
  object: KubeObject;
  gatewayClass: ServedClass;
}

export function servedClasses(index: ObjectIndex, controllerName: string): ServedClass[] {
  const classes = sortedBy(index.list("GatewayClass"), objectKey).flatMap((object): ServedClass[] => {
    const spec = classSchema.safeParse(object).data?.spec;
    if (spec?.controllerName !== controllerName) return [];
    return [{ name: object.metadata.name, object, rejected: checkParameters(spec.parametersRef) }];
  });
  return index.get({ kind: "GatewayClass", name: DEFAULT_CLASS }) ? classes : [...classes, { name: DEFAULT_CLASS }];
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

export function checkParameters(ref: ParametersRef | undefined): Problem | undefined {
  return ref && new Problem("InvalidParameters", `parametersRef names a ${ref.kind}, which is not a supported kind.`);
}
