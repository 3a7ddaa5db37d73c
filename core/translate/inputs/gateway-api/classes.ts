import * as z from "zod";
import { sortedBy } from "../../../common/collections.ts";
import { conditionOf, type KubeObject, objectKey, seniority } from "../../../common/kube-object.ts";
import { DEFAULT_CLASS } from "../../../common/names.ts";
import {
  type ClassProfile,
  classProfile,
  DEFAULTS,
  impliedProfile,
  missingClass,
  withRememberedSettings,
} from "../../classes/class-profile.ts";
import { underFleet } from "../../classes/fleet-profile.ts";
import {
  type RunningProxy,
  runningProxyOf,
  statusNamesProfile,
  trustedProxyOf,
  under,
} from "../../classes/running-proxies.ts";
import type { ServedClass, ServedGateway } from "../../model/gateways.ts";
import type { ObjectIndex } from "../../snapshot/object-index.ts";
import { parametersRef } from "../../values/schemas.ts";

const classParametersRef = parametersRef.extend({ namespace: z.string().optional() });
const classSchema = z.object({
  spec: z.object({ controllerName: z.string(), parametersRef: classParametersRef.optional().catch(undefined) }),
});
const classNameSchema = z.object({ spec: z.object({ gatewayClassName: z.string() }) });

export function servedClasses(index: ObjectIndex, controllerName: string): ServedClass[] {
  const gateways = Map.groupBy(sortedBy(index.list("Gateway"), seniority), classNameOf);
  const shapedUnder = (name: string): RunningProxy | undefined =>
    gateways
      .get(name)
      ?.map((each) => under(name, trustedProxyOf(each, index)))
      .find((running) => running?.hadProfile);
  const exists = (name: string): boolean => index.get({ kind: "GatewayClass", name }) !== undefined;

  const declared = sortedBy(index.list("GatewayClass"), objectKey).flatMap((object): ServedClass[] => {
    const spec = classSchema.safeParse(object).data?.spec;
    if (spec?.controllerName !== controllerName) return [];
    const { name } = object.metadata;
    return [
      { name, object, ...declaredProfile(object, index, statusNamesProfile(object) ?? shapedUnder(name)?.hadProfile) },
    ];
  });
  const implied = (): ServedClass => ({
    name: DEFAULT_CLASS,
    ...impliedProfile("GatewayClass", shapedUnder(DEFAULT_CLASS), index),
  });
  const missing = [...gateways.keys()].flatMap((name) =>
    name === undefined ||
    name === DEFAULT_CLASS ||
    exists(name) ||
    !gateways.get(name)?.some((each) => lostItsClass(each, name, index))
      ? []
      : { name, ...missingClass("GatewayClass", name) },
  );
  return [...declared, ...(exists(DEFAULT_CLASS) ? [] : [implied()]), ...missing];
}

function declaredProfile(object: KubeObject, index: ObjectIndex, wasThere: boolean | undefined): ClassProfile {
  const ref = classSchema.safeParse(object).data?.spec.parametersRef;
  return ref ? classProfile(ref, index, wasThere) : DEFAULTS;
}

export function classNameOf(gateway: KubeObject): string | undefined {
  return classNameSchema.safeParse(gateway).data?.spec.gatewayClassName;
}

/** Oldest first. */
export function servedGateways(index: ObjectIndex, classes: readonly ServedClass[]): ServedGateway[] {
  const byName = new Map<string | undefined, ServedClass>(classes.map((served) => [served.name, served]));
  return sortedBy(index.list("Gateway"), seniority).flatMap((object) => {
    const served = byName.get(classNameOf(object));
    const gatewayClass = served && !object.metadata.deletionTimestamp ? classFor(object, served, index) : undefined;
    return gatewayClass ? [{ object, gatewayClass: underFleet(gatewayClass, index) }] : [];
  });
}

/** Unless the class has its object and its profile, a Gateway goes by its own proxy, which speaks for no other. */
function classFor(gateway: KubeObject, served: ServedClass, index: ObjectIndex): ServedClass | undefined {
  const { name, object, rejected, profileName } = served;
  if (object && profileName && !rejected) return served;
  if (!object && name !== DEFAULT_CLASS && !lostItsClass(gateway, name, index)) return undefined;
  const running = under(name, runningProxyOf(gateway, index));
  if (!running) return served;
  if (!object && name === DEFAULT_CLASS) {
    return withRememberedSettings({ name, ...impliedProfile("GatewayClass", running, index) }, running);
  }
  const own = object && !rejected && declaredProfile(object, index, running.hadProfile);
  return withRememberedSettings(own ? { name, object, ...own } : served, running);
}

/** Whether it has a proxy from before its class went. One that was given the name since may be another controller's. */
function lostItsClass(gateway: KubeObject, name: string, index: ObjectIndex): boolean {
  const running = runningProxyOf(gateway, index);
  if (!running) return false;
  const accepted = conditionOf(gateway.status, "Accepted");
  return (
    running.record?.name === name ||
    accepted?.observedGeneration === (gateway.metadata.generation ?? 1) ||
    accepted?.message === missingClass("GatewayClass", name).rejected?.message
  );
}
