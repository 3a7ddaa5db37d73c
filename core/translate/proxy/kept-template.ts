import * as z from "zod";
import { appliedPart, hasApplied, ourApply } from "../../common/applied-fields.ts";
import { sortedBy } from "../../common/collections.ts";
import { digest } from "../../common/digest.ts";
import { type Fields, isFields, type KubeObject } from "../../common/kube-object.ts";
import { MANIFEST_VERSION } from "../../common/manifest-version.ts";
import { PROXY_CONTAINER } from "../../common/names.ts";
import { DEFAULT_SETTINGS } from "../../common/settings.ts";
import type { ProxyPlan } from "../model/proxies.ts";
import type { Profile } from "../profile/schema.ts";
import { SECRET_ROLES } from "../snapshot/own-objects.ts";
import { watchesSecret } from "./access.ts";
import { podTemplate } from "./pod-template.ts";
import { isHeldAt, oldestPodVersion, type PodsRecord, podsRecordOf } from "./pod-version.ts";

const entries = z.record(z.string(), z.unknown()).optional();
const containerSchema = z.looseObject({
  name: z.string(),
  env: z.array(z.looseObject({ name: z.string() })).default([]),
  resources: z.looseObject({ requests: entries, limits: entries }).default({}),
});
const templateSchema = z.object({
  metadata: z.object({ labels: entries, annotations: entries }),
  spec: z.looseObject({ nodeSelector: entries, containers: z.array(containerSchema) }),
});
type Template = z.output<typeof templateSchema>;
type Container = z.output<typeof containerSchema>;

/** The fields of a pod that only a profile sets. */
const WITHOUT_DEFAULT = [
  "imagePullSecrets",
  "tolerations",
  "affinity",
  "topologySpreadConstraints",
  "priorityClassName",
];

interface Asked extends Profile {
  labels?: Fields;
  annotations?: Fields;
}

/** With sorted keys, and without what is unset or empty. */
function canonical(value: unknown): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value.map(canonical) : undefined;
  if (!isFields(value)) return value;
  const set = sortedBy(Object.entries(value), ([key]) => key)
    .map(([key, inner]) => [key, canonical(inner)])
    .filter(([, inner]) => inner !== undefined);
  return set.length > 0 ? Object.fromEntries(set) : undefined;
}

/**
 * All that users have asked of a proxy's pods, without any default. Later releases compare its digest with their own,
 * so a field that is not set must leave no trace in it.
 */
function askedOf({ settings: { proxyImage }, sole }: ProxyPlan, profile: Profile): Asked {
  const { imagePullSecrets, podSecurityContext, resources, scheduling, workers, shutdown, statusPort } = profile;
  const asked = {
    image: profile.image ?? (proxyImage === DEFAULT_SETTINGS.proxyImage ? undefined : proxyImage),
    imagePullSecrets,
    podSecurityContext,
    resources,
    scheduling,
    workers,
    shutdown,
    statusPort,
    watchSecret: profile.watchSecret === false ? false : undefined,
    metrics: { enabled: profile.metrics?.enabled || undefined },
    labels: sole?.infrastructure?.labels,
    annotations: sole?.infrastructure?.annotations,
  };
  return canonical(asked) ?? {};
}

/** A Deployment's pod template, and what to note of it. A user's own change rolls the pods, to this release's. */
export function chosenTemplate(plan: ProxyPlan, profile: Profile): { template: Fields; record: PodsRecord } {
  const current = podTemplate(plan, profile, { watches: watchesSecret(plan, profile) });
  const wishes = askedOf(plan, profile);
  const asked = digest(JSON.stringify(wishes));
  const deployment = plan.live.get("deployment");
  const was = deployment && podsRecordOf(deployment);
  const live = was && isHeldAt(was.version, plan) && (was.asked ?? asked) === asked && keepable(deployment, plan);
  const kept = live && (was.asked ? live : withWishes(live, templateSchema.parse(current), wishes));
  const version = kept ? was.version : MANIFEST_VERSION;
  const oldest = oldestPodVersion(plan);
  return { template: kept || current, record: { version, asked, ...(oldest < version && { replacing: oldest }) } };
}

/** What Wakegate applied of a live template. Nothing if that needs repair, or mounts Secrets that were renamed since. */
function keepable(deployment: KubeObject, plan: ProxyPlan): Template | undefined {
  const isOurs = (field: string): boolean =>
    hasApplied(deployment, "spec", "template", "spec", "containers", { name: PROXY_CONTAINER }, field);
  if (ourApply(deployment) && !(isOurs("command") && isOurs("image"))) return undefined;
  const template = templateSchema.safeParse(Object(appliedPart(deployment).spec).template).data;
  const volumes = JSON.stringify(template?.spec.volumes ?? []);
  return SECRET_ROLES.every((role) => volumes.includes(`"${plan.nameOf(role)}"`)) ? template : undefined;
}

/**
 * For a template that has no record, so that nothing tells whether a user has changed something. Comparing would take
 * a webhook's edit or another spelling of a quantity for a change. So what is asked is applied again, and rolls the
 * pods only if it is new. Nothing if those pods have no place for it.
 */
function withWishes(live: Template, current: Template, asked: Asked): Template | undefined {
  const isEnvoy = ({ name }: Container): boolean => name === PROXY_CONTAINER;
  const [old, fresh] = [live, current].map(({ spec }) => spec.containers.find(isEnvoy));
  if (!old || !fresh || (asked.workers ?? asked.shutdown ?? asked.statusPort)) return undefined;
  if (old.env.some(({ name }) => name === "METRICS") !== Boolean(asked.metrics)) return undefined;
  const container = {
    ...old,
    ...(asked.image && { image: asked.image }),
    resources: {
      requests: withLiveDefaults(fresh.resources.requests, old.resources.requests, asked.resources?.requests),
      limits: fresh.resources.limits,
    },
  };
  return {
    metadata: {
      labels: withLiveDefaults(current.metadata.labels, live.metadata.labels, asked.labels),
      annotations: withLiveDefaults(current.metadata.annotations, live.metadata.annotations, asked.annotations),
    },
    spec: {
      ...live.spec,
      ...Object.fromEntries(WITHOUT_DEFAULT.map((field) => [field, current.spec[field]])),
      ...(asked.podSecurityContext && { securityContext: current.spec.securityContext }),
      nodeSelector: withLiveDefaults(current.spec.nodeSelector, live.spec.nodeSelector, asked.scheduling?.nodeSelector),
      containers: live.spec.containers.map((each) => (each === old ? container : each)),
    },
  };
}

/** This release's entries where a user has asked for them, and the live values of the others. */
function withLiveDefaults(current: Fields = {}, live: Fields = {}, asked: Readonly<Fields> = {}): Fields | undefined {
  const merged = Object.keys(current)
    .map((key) => [key, Object.hasOwn(asked, key) ? current[key] : live[key]])
    .filter(([, value]) => value !== undefined);
  return merged.length > 0 ? Object.fromEntries(merged) : undefined;
}
