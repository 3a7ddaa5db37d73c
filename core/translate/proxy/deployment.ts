import * as z from "zod";
import type { KubeObject } from "../kube-object.ts";
import { FIRST_PART, HEAD_FILE } from "./bundle.ts";
import { LOADER_SCRIPT } from "./loader.ts";
import { podSelector, proxyLabels, proxyMetadata } from "./metadata.ts";
import { SLOT_ROLES } from "./object-names.ts";
import type { ProxyPlan } from "./plan.ts";
import { SLOT_KEY } from "./secrets.ts";
import { READY_PATH, STATUS_PORT } from "./status-port.ts";

const CONFIG_DIR = "/etc/wakegate";
const WORK_DIR = "/run/wakegate";
const GRACE_SECONDS = 30;
/** How long a stopping pod keeps accepting connections, while nodes and load balancers learn that it is going. */
const DRAIN_DELAY_SECONDS = 5;

const statusSchema = z.object({ readyReplicas: z.number() });

export function hasReadyPod(deployment: KubeObject | undefined): boolean {
  return (statusSchema.safeParse(deployment?.status).data?.readyReplicas ?? 0) > 0;
}

export function renderDeployment(plan: ProxyPlan): KubeObject {
  const replicas = plan.settings.proxyReplicas;
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: proxyMetadata(plan, "deployment"),
    spec: {
      ...(replicas === undefined ? {} : { replicas }),
      revisionHistoryLimit: 2,
      selector: { matchLabels: podSelector(plan) },
      strategy: { type: "RollingUpdate", rollingUpdate: { maxUnavailable: 0, maxSurge: "25%" } },
      template: { metadata: { labels: proxyLabels(plan) }, spec: podSpec(plan) },
    },
  };
}

/** Nothing here depends on listeners or routes, so changing them rolls no pod. */
function podSpec(plan: ProxyPlan): Record<string, unknown> {
  // Linux counts inotify instances per user, so proxies that share a node must not all share one.
  const user = 20_000 + (Number.parseInt(plan.id.slice(0, 8), 16) % 40_000);
  return {
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    terminationGracePeriodSeconds: GRACE_SECONDS,
    securityContext: {
      runAsNonRoot: true,
      runAsUser: user,
      runAsGroup: user,
      seccompProfile: { type: "RuntimeDefault" },
    },
    containers: [container(plan.settings.proxyImage)],
    volumes: [
      { name: "config", projected: { sources: configSources(plan) } },
      { name: "work", emptyDir: { medium: "Memory" } },
    ],
  };
}

function container(image: string): Record<string, unknown> {
  return {
    name: "envoy",
    image,
    command: ["bash", "-c", LOADER_SCRIPT, "loader"],
    env: [
      { name: "CONFIG_DIR", value: CONFIG_DIR },
      { name: "WORK_DIR", value: WORK_DIR },
      { name: "DRAIN_DELAY_SECONDS", value: String(DRAIN_DELAY_SECONDS) },
      { name: "DRAIN_DEADLINE_SECONDS", value: String(GRACE_SECONDS - 2) },
    ],
    ports: [{ name: "status", containerPort: STATUS_PORT, protocol: "TCP" }],
    readinessProbe: { httpGet: { path: READY_PATH, port: STATUS_PORT }, periodSeconds: 1, timeoutSeconds: 3 },
    resources: { requests: { cpu: "25m", memory: "64Mi" } },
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
