import type { Fields } from "../../common/kube-object.ts";
import { PROXY_CONTAINER } from "../../common/names.ts";
import { FIRST_PART, FOLLOWS_FILE, HEAD_FILE } from "../../delivery/bundle.ts";
import { LOADER_SCRIPT } from "../../delivery/loader/script.ts";
import { SLOT_KEY } from "../../delivery/secrets.ts";
import {
  METRICS_PATH,
  PRIVATE_STATUS_PORT,
  READY_PATH,
  REPORT_PATH,
  SIDECAR_ANNOTATION,
  STATUS_PORT,
  STATUS_PORT_ANNOTATION,
} from "../../delivery/status-port.ts";
import type { ProxyPlan } from "../model/proxies.ts";
import type { Profile } from "../profile/schema.ts";
import { EXIT_SECONDS, shutdownTimes } from "../profile/shutdown.ts";
import { SECRET_ROLES, SLOT_ROLES } from "../snapshot/own-objects.ts";
import { labelsAndAnnotations, podSelector } from "./metadata.ts";
import { admittedUsers, asksForSidecar, INBOUND_PORTS_ANNOTATION } from "./platform.ts";

const CONFIG_DIR = "/etc/wakegate";
const WORK_DIR = "/run/wakegate";
const ACCOUNT_DIR = "/etc/wakegate-account";
/** Without the authority's certificate a pod still starts, and follows its volume. */
const ACCOUNT_SOURCES = [
  { serviceAccountToken: { path: "token", expirationSeconds: 3_600 } },
  { configMap: { name: "kube-root-ca.crt", optional: true, items: [{ key: "ca.crt", path: "ca.crt" }] } },
];
const ZONE_LABEL = "topology.kubernetes.io/zone";
const DEFAULT_WORKERS = 2;
/** About ten times the CPU of an idle pod, and twice its memory with 1,000 routes. */
const DEFAULT_REQUESTS = { cpu: "25m", memory: "64Mi" };
/** An autoscaler's target is a share of the request, so a small one would add pods for a trickle of traffic. */
const AUTOSCALED_REQUESTS = { ...DEFAULT_REQUESTS, cpu: "100m" };
/** Linux counts inotify instances per user, so proxies that share a node must not all share one. */
const DEFAULT_USERS = { first: 20_000, size: 40_000 };
export const RESTRICTED_POD = { runAsNonRoot: true, seccompProfile: { type: "RuntimeDefault" } };
export const STATUS_PORT_NAME = "status";

/** Nothing here depends on listeners, routes or the Gateways of a shared proxy, so changing them rolls no pod. */
export function podTemplate(plan: ProxyPlan, profile: Profile, { watches }: { watches: boolean }): Fields {
  const metadata = labelsAndAnnotations(plan, plan.sole, annotations(plan, profile));
  return { metadata, spec: podSpec(plan, profile, watches) };
}

/** The port that others are told of. Probes use the private one, so a pod starts whatever is injected into it. */
export function statusPortOf(plan: ProxyPlan, { statusPort }: Profile): number {
  const hasSidecar = asksForSidecar(plan.namespaceObject, plan.sole?.infrastructure?.labels);
  return statusPort ?? (hasSidecar ? PRIVATE_STATUS_PORT : STATUS_PORT);
}

function annotations(plan: ProxyPlan, profile: Profile): Record<string, string> {
  const port = statusPortOf(plan, profile);
  return {
    ...(profile.metrics?.enabled && {
      "prometheus.io/scrape": "true",
      "prometheus.io/port": String(port),
      "prometheus.io/path": METRICS_PATH,
    }),
    ...(port !== STATUS_PORT && {
      [STATUS_PORT_ANNOTATION]: String(port),
      // Through the sidecar, clients would lose their address and need a certificate of the mesh.
      [INBOUND_PORTS_ANNOTATION]: plan.sole?.infrastructure?.annotations[INBOUND_PORTS_ANNOTATION] ?? "",
    }),
  };
}

function podSpec(plan: ProxyPlan, profile: Profile, watches: boolean): Fields {
  const { first, size } = admittedUsers(plan.namespaceObject) ?? DEFAULT_USERS;
  const user = first + (Number.parseInt(plan.id.slice(0, 8), 16) % size);
  return {
    // The API server fills each of these from the other, so an apply can take the account away only if it set both.
    ...(watches && { serviceAccountName: plan.account.name, serviceAccount: plan.account.name }),
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    terminationGracePeriodSeconds: shutdownTimes(profile).gracePeriodSeconds,
    securityContext: profile.podSecurityContext ?? { ...RESTRICTED_POD, runAsUser: user, runAsGroup: user },
    ...withoutEmpty({
      imagePullSecrets: profile.imagePullSecrets?.map((name) => ({ name })),
      ...scheduling(plan, profile),
    }),
    containers: [container(plan, profile, watches)],
    volumes: [
      { name: "config", projected: { sources: configSources(plan, watches) } },
      { name: "work", emptyDir: { medium: "Memory" } },
      ...(watches ? [{ name: "account", projected: { sources: ACCOUNT_SOURCES } }] : []),
    ],
  };
}

function scheduling(plan: ProxyPlan, { scheduling }: Profile): Fields {
  const spread = scheduling?.topologySpreadConstraints?.map((constraint) => ({
    labelSelector: { matchLabels: podSelector(plan) },
    ...constraint,
  }));
  const nodeSelector = { ...scheduling?.nodeSelector, "kubernetes.io/os": "linux" };
  return { ...scheduling, nodeSelector, topologySpreadConstraints: spread };
}

/** The API server drops empty lists and maps, which would then look like drift. */
function withoutEmpty(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => Object.keys(value ?? {}).length > 0));
}

function resources({ autoscaling, resources: { requests = {}, limits = {} } = {} }: Profile): Fields {
  const asText = (quantities: Fields): Fields =>
    Object.fromEntries(Object.entries(quantities).map(([name, quantity]) => [name, String(quantity)]));
  // A default request could exceed the limit. Without one, Kubernetes requests the limit.
  const usual = autoscaling ? AUTOSCALED_REQUESTS : DEFAULT_REQUESTS;
  const defaults = Object.fromEntries(Object.entries(usual).filter(([name]) => !(name in limits)));
  return withoutEmpty({ requests: asText({ ...defaults, ...requests }), limits: asText(limits) });
}

function container(plan: ProxyPlan, profile: Profile, watches: boolean): Fields {
  return {
    name: PROXY_CONTAINER,
    image: profile.image ?? plan.settings.proxyImage,
    command: ["bash", "-c", LOADER_SCRIPT, "loader"],
    env: environment(plan, profile, watches),
    ports: [{ name: STATUS_PORT_NAME, containerPort: statusPortOf(plan, profile), protocol: "TCP" }],
    ...probes(),
    resources: resources(profile),
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ["ALL"] } },
    terminationMessagePolicy: "FallbackToLogsOnError",
    volumeMounts: [
      { name: "config", mountPath: CONFIG_DIR, readOnly: true },
      { name: "work", mountPath: WORK_DIR },
      ...(watches ? [{ name: "account", mountPath: ACCOUNT_DIR, readOnly: true }] : []),
    ],
  };
}

function environment(plan: ProxyPlan, profile: Profile, watches: boolean): Fields[] {
  const { delaySeconds, gracePeriodSeconds } = shutdownTimes(profile);
  const values = {
    CONFIG_DIR,
    WORK_DIR,
    DRAIN_DELAY_SECONDS: delaySeconds,
    DRAIN_DEADLINE_SECONDS: gracePeriodSeconds - EXIT_SECONDS,
    ...(profile.shutdown?.failReadiness && { DRAIN_UNREADY: true }),
    WORKERS: profile.workers ?? DEFAULT_WORKERS,
    STATUS_PORT: statusPortOf(plan, profile),
    ...(profile.metrics?.enabled && { METRICS: true }),
    ...(watches && { ACCOUNT_DIR, NAMESPACE: plan.namespace, SECRETS: SECRET_ROLES.map(plan.nameOf).join(" ") }),
  };
  return [
    ...Object.entries(values).map(([name, value]) => ({ name, value: String(value) })),
    // The limit, also one that a LimitRange gave. Without any, it is all that the node has for pods.
    { name: "MEMORY_BYTES", valueFrom: { resourceFieldRef: { resource: "limits.memory", divisor: "1" } } },
    // Kubernetes copies the label from the node. Where it does not, this is empty.
    { name: "ZONE", valueFrom: { fieldRef: { apiVersion: "v1", fieldPath: `metadata.labels['${ZONE_LABEL}']` } } },
    {
      name: "ISTIO_SIDECAR",
      valueFrom: { fieldRef: { apiVersion: "v1", fieldPath: `metadata.annotations['${SIDECAR_ANNOTATION}']` } },
    },
  ];
}

/**
 * The loader ends a stuck container itself. The liveness probe is for when it cannot, and workers answer it, so no
 * load of a configuration delays it. `REPORT_PATH` answers before the first configuration too.
 */
function probes(): Fields {
  const get = (path: string): Fields => ({ httpGet: { path, port: PRIVATE_STATUS_PORT } });
  return {
    readinessProbe: { ...get(READY_PATH), periodSeconds: 1, timeoutSeconds: 3 },
    livenessProbe: {
      ...get(REPORT_PATH),
      initialDelaySeconds: 20,
      periodSeconds: 10,
      timeoutSeconds: 10,
      failureThreshold: 3,
      terminationGracePeriodSeconds: 1,
    },
  };
}

/** The slots are mounted before they exist, so a configuration that grows into them rolls no pod. */
function configSources(plan: ProxyPlan, watches: boolean): unknown[] {
  // The kubelet reads the Secret again for each source, and this file must not be newer than the rest.
  const follows = { name: plan.nameOf("head"), optional: true, items: [{ key: FOLLOWS_FILE, path: FOLLOWS_FILE }] };
  return [
    ...(watches ? [{ secret: follows }] : []),
    { secret: { name: plan.nameOf("head"), items: [HEAD_FILE, FIRST_PART].map((key) => ({ key, path: key })) } },
    ...SLOT_ROLES.map((role) => ({
      secret: { name: plan.nameOf(role), optional: true, items: [{ key: SLOT_KEY, path: role }] },
    })),
  ];
}
