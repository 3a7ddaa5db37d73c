import type { Fields } from "../fields.ts";
import type { Profile } from "../profile/schema.ts";
import { FIRST_PART, HEAD_FILE } from "./bundle.ts";
import { LOADER_SCRIPT } from "./loader.ts";
import { labelsAndAnnotations, podSelector } from "./metadata.ts";
import { SLOT_ROLES } from "./object-names.ts";
import type { ProxyPlan } from "./plan.ts";
import { SLOT_KEY } from "./secrets.ts";
import { METRICS_PATH, READY_PATH, STATUS_PORT } from "./status-port.ts";

const CONFIG_DIR = "/etc/wakegate";
const WORK_DIR = "/run/wakegate";
const GRACE_SECONDS = 30;
/** How long a stopping pod keeps accepting connections, while nodes and load balancers learn that it is going. */
const DRAIN_DELAY_SECONDS = 5;

const DEFAULT_REQUESTS = { cpu: "25m", memory: "64Mi" };
const SCRAPE_ANNOTATIONS = {
  "prometheus.io/scrape": "true",
  "prometheus.io/port": String(STATUS_PORT),
  "prometheus.io/path": METRICS_PATH,
};

/** Nothing here depends on listeners, routes or the Gateways of a shared proxy, so changing them rolls no pod. */
export function podTemplate(plan: ProxyPlan, profile: Profile): Fields {
  return {
    metadata: labelsAndAnnotations(plan, plan.sole, profile.metrics?.enabled ? SCRAPE_ANNOTATIONS : {}),
    spec: podSpec(plan, profile),
  };
}

function podSpec(plan: ProxyPlan, profile: Profile): Fields {
  // Linux counts inotify instances per user, so proxies that share a node must not all share one.
  const user = 20_000 + (Number.parseInt(plan.id.slice(0, 8), 16) % 40_000);
  return {
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    terminationGracePeriodSeconds: GRACE_SECONDS,
    securityContext: profile.podSecurityContext ?? {
      runAsNonRoot: true,
      runAsUser: user,
      runAsGroup: user,
      seccompProfile: { type: "RuntimeDefault" },
    },
    ...withoutEmpty({
      imagePullSecrets: profile.imagePullSecrets?.map((name) => ({ name })),
      ...scheduling(plan, profile),
    }),
    containers: [container(plan, profile)],
    volumes: [
      { name: "config", projected: { sources: configSources(plan) } },
      { name: "work", emptyDir: { medium: "Memory" } },
    ],
  };
}

function scheduling(plan: ProxyPlan, { scheduling }: Profile): Fields {
  const spread = scheduling?.topologySpreadConstraints?.map((constraint) => ({
    labelSelector: { matchLabels: podSelector(plan) },
    ...constraint,
  }));
  return { ...scheduling, topologySpreadConstraints: spread };
}

/** The API server drops empty lists and maps, which would then look like drift. */
function withoutEmpty(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => Object.keys(value ?? {}).length > 0));
}

function resources({ resources: { requests = {}, limits = {} } = {} }: Profile): Fields {
  const asText = (quantities: Fields): Fields =>
    Object.fromEntries(Object.entries(quantities).map(([name, quantity]) => [name, String(quantity)]));
  // A default request could exceed the limit. Without one, Kubernetes requests the limit.
  const defaults = Object.fromEntries(Object.entries(DEFAULT_REQUESTS).filter(([name]) => !(name in limits)));
  return withoutEmpty({ requests: asText({ ...defaults, ...requests }), limits: asText(limits) });
}

function container(plan: ProxyPlan, profile: Profile): Fields {
  return {
    name: "envoy",
    image: profile.image ?? plan.settings.proxyImage,
    command: ["bash", "-c", LOADER_SCRIPT, "loader"],
    env: [
      { name: "CONFIG_DIR", value: CONFIG_DIR },
      { name: "WORK_DIR", value: WORK_DIR },
      { name: "DRAIN_DELAY_SECONDS", value: String(DRAIN_DELAY_SECONDS) },
      { name: "DRAIN_DEADLINE_SECONDS", value: String(GRACE_SECONDS - 2) },
      ...(profile.metrics?.enabled ? [{ name: "METRICS", value: "true" }] : []),
    ],
    ports: [{ name: "status", containerPort: STATUS_PORT, protocol: "TCP" }],
    readinessProbe: { httpGet: { path: READY_PATH, port: STATUS_PORT }, periodSeconds: 1, timeoutSeconds: 3 },
    resources: resources(profile),
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ["ALL"] } },
    terminationMessagePolicy: "FallbackToLogsOnError",
    volumeMounts: [
      { name: "config", mountPath: CONFIG_DIR, readOnly: true },
      { name: "work", mountPath: WORK_DIR },
    ],
  };
}

/** The slots are mounted before they exist, so a configuration that grows into them rolls no pod. */
function configSources(plan: ProxyPlan): unknown[] {
  return [
    { secret: { name: plan.nameOf("head"), items: [HEAD_FILE, FIRST_PART].map((key) => ({ key, path: key })) } },
    ...SLOT_ROLES.map((role) => ({
      secret: { name: plan.nameOf(role), optional: true, items: [{ key: SLOT_KEY, path: role }] },
    })),
  ];
}
