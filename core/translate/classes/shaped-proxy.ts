import * as z from "zod";
import { hasApplied, type Step } from "../../common/applied-fields.ts";
import { isFields, type KubeObject } from "../../common/kube-object.ts";
import { PROXY_CONTAINER } from "../../common/names.ts";
import { homeOf, isIngressClass, type Placement } from "../../common/placement.ts";
import { isProblem } from "../../common/problem.ts";
import type { TranslateSettings } from "../../common/settings.ts";
import type { Infrastructure } from "../model/gateways.ts";
import type { Role } from "../model/proxies.ts";
import type { Profile } from "../profile/schema.ts";
import type { ObjectIndex } from "../snapshot/object-index.ts";
import type { OwnObjects } from "../snapshot/own-objects.ts";
import { gatewayId } from "../snapshot/placements.ts";
import { listenerOptionsOf, REPLICAS_ANNOTATION, readAnnotation, withoutOurs } from "../snapshot/records.ts";
import { serviceType } from "./addresses.ts";
import { resolveInfrastructure } from "./infrastructure.ts";

const EXPOSURE = ["externalTrafficPolicy", "loadBalancerClass", "loadBalancerSourceRanges"] as const;
const SCHEDULING = ["tolerations", "affinity", "topologySpreadConstraints", "priorityClassName"] as const;
const POD = ["spec", "template", "spec"];

const deploymentSchema = z.object({
  template: z.object({ spec: z.object({ nodeSelector: z.record(z.string(), z.string()) }) }),
});

/**
 * For a proxy that has no record: whether it is placed, exposed or run otherwise than a class without a profile would.
 * What others added to its objects tells nothing. Nor does the image, which a webhook or a setting can change.
 */
export function isShapedByClass(
  gateway: KubeObject,
  placement: Placement,
  ours: OwnObjects,
  index: ObjectIndex,
): boolean {
  if (placement.namespace !== homeOf(gateway) || placement.id !== gatewayId(gateway)) return true;
  const object = isIngressClass(gateway) ? { ...gateway, spec: {} } : gateway;
  const usual = resolveInfrastructure({ object, gatewayClass: { name: "", profile: {} } }, index);
  if (isProblem(usual)) return false;
  const has = (role: Role, isOther: (live: KubeObject) => boolean): boolean => {
    const live = ours.find(placement, role);
    return live !== undefined && isOther(live);
  };
  // A proxy without a record did not note this either.
  const { metrics: _metrics, ...usualOptions } = listenerOptionsOf(usual, undefined);
  return (
    has("service", (live) => isOtherService(live, usual)) ||
    has("deployment", (live) => isOtherDeployment(live, usual.profile, index.settings)) ||
    has("autoscaler", () => !usual.profile.autoscaling) ||
    has("budget", () => !usual.profile.disruptionBudget) ||
    has("head", (live) => flatten(listenerOptionsOf(undefined, live)) !== flatten(usualOptions))
  );
}

function isOtherService(service: KubeObject, usual: Infrastructure): boolean {
  const { metadata, spec } = service;
  const wanted = usual.profile.service ?? {};
  const annotations = wanted.annotations ?? {};
  const wasScreened = (field: "labels" | "annotations", asked: object): boolean =>
    Object.keys(asked).some(
      (key) => metadata[field]?.[key] === undefined && !hasApplied(service, "metadata", field, key),
    );
  return (
    (hasApplied(service, "spec", "type") && isFields(spec) && spec.type !== serviceType(usual)) ||
    EXPOSURE.some((field) => hasApplied(service, "spec", field) && wanted[field] === undefined) ||
    Object.keys(withoutOurs(metadata.annotations)).some(
      (key) => hasApplied(service, "metadata", "annotations", key) && annotations[key] === undefined,
    ) ||
    wasScreened("labels", usual.labels) ||
    wasScreened("annotations", annotations)
  );
}

function isOtherDeployment(deployment: KubeObject, own: Profile, settings: TranslateSettings): boolean {
  const { scheduling = {}, resources, autoscaling, replicas = settings.proxyReplicas } = own;
  const has = (...path: Step[]): boolean => hasApplied(deployment, ...POD, ...path);
  const nodeSelector = deploymentSchema.safeParse(deployment.spec).data?.template.spec.nodeSelector ?? {};
  return (
    has("imagePullSecrets") ||
    (has("containers", { name: PROXY_CONTAINER }, "resources", "limits") &&
      Object.keys(resources?.limits ?? {}).length === 0) ||
    (!autoscaling && !replicas && (readAnnotation(deployment, REPLICAS_ANNOTATION, z.int()) ?? 1) > 1) ||
    SCHEDULING.some((field) => has(field) && scheduling[field] === undefined) ||
    (has("nodeSelector") &&
      !scheduling.nodeSelector &&
      Object.keys(nodeSelector).some((key) => key !== "kubernetes.io/os"))
  );
}

/** The same text for the same settings in any order. */
function flatten(settings: object): string {
  const entries = Object.entries(settings).map(
    ([key, value]) => `${key}=${typeof value === "object" ? `(${flatten(value)})` : value}`,
  );
  return entries.sort().join();
}
