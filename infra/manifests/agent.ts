import { Buffer } from "node:buffer";
import { digest } from "../../core/common/digest.ts";
import type { Fields, KubeObject } from "../../core/common/kube-object.ts";
import { AGENT, SERVICE_ACCOUNT } from "../../core/common/names.ts";
import { RESTRICTED_POD } from "../../core/translate/index.ts";
import {
  AGENT_LABELS,
  type AgentFleet,
  FLEET_VARIABLES,
  HEALTH_PORT,
  RUN_DEADLINE_SECONDS,
} from "../../functions/agent/installation.ts";
import {
  adjusted,
  CONTAINER,
  CONTROLLER_VARIABLE,
  type Container,
  type PodTemplate,
  type Running,
  STAY_VARIABLE,
} from "./agent-adjustments.ts";
import { CODE_FOLDER, codeConfigMaps, startCommand } from "./agent-code.ts";
import { agentMetadata } from "./agent-metadata.ts";

export const DEFAULT_AGENT_IMAGE = "node:24.21.0-slim";

/** On the agent's Secret: which of `url` and `ca` were the doorbell's, and so follow it at a rotation. */
export const FOLLOWS_ANNOTATION = "wakegate.dev/follows-doorbell";

export interface AgentOptions {
  /** A Deployment that watches, in place of a CronJob that runs each minute. */
  stay?: boolean | undefined;
  /** A mirror of the stock `node` image. */
  image?: string | undefined;
  /** Pods for each proxy whose profile gives no number. */
  proxyReplicas?: number | undefined;
  /** The agent that this one replaces, and whose adjustments it keeps. */
  running?: Running | undefined;
  /** Without it the agent serves its cluster alone. */
  fleet?: AgentFleet | undefined;
  /** The fields of `fleet` that are the doorbell's, and not an administrator's choice. */
  follows?: string[] | undefined;
}

type Agent = AgentOptions & { controllerName: string; proxyImage: string };

/** Without `managed-by`, so that the write policy keeps the role's hands off these pods. */
const POD_LABELS = { "app.kubernetes.io/name": AGENT, ...AGENT_LABELS };
/** The image's user `node`. */
const USER = 1000;

function fleetSecret(fleet: AgentFleet, follows: string[] = []): KubeObject {
  const data = Object.entries(FLEET_VARIABLES).flatMap(([field, name]) => {
    const value = fleet[field as keyof AgentFleet];
    return value ? [[name, Buffer.from(value).toString("base64")]] : [];
  });
  const annotations = follows.length > 0 && { [FOLLOWS_ANNOTATION]: follows.join(",") };
  const metadata = { ...agentMetadata(AGENT), ...(annotations && { annotations }) };
  return { apiVersion: "v1", kind: "Secret", metadata, data: Object.fromEntries(data) };
}

function container(agent: Agent, parts: number): Container {
  const probe = (path: string): Fields => ({ httpGet: { path, port: HEALTH_PORT }, timeoutSeconds: 10 });
  return {
    name: CONTAINER,
    image: agent.image ?? DEFAULT_AGENT_IMAGE,
    command: startCommand(parts),
    env: [
      { name: CONTROLLER_VARIABLE, value: agent.controllerName },
      { name: "WAKEGATE_PROXY_IMAGE", value: agent.proxyImage },
      ...(agent.stay ? [{ name: STAY_VARIABLE, value: "true" }] : []),
      ...(agent.proxyReplicas ? [{ name: "WAKEGATE_PROXY_REPLICAS", value: `${agent.proxyReplicas}` }] : []),
    ],
    ...(agent.fleet && { envFrom: [{ secretRef: { name: AGENT } }] }),
    // No limit, since a pass takes memory in proportion to the cluster's routes.
    resources: { requests: { cpu: "50m", memory: "128Mi" } },
    volumeMounts: [{ name: "code", mountPath: CODE_FOLDER, readOnly: true }],
    terminationMessagePolicy: "FallbackToLogsOnError",
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ["ALL"] } },
    ...(agent.stay && {
      livenessProbe: { ...probe("/livez"), periodSeconds: 20, failureThreshold: 6 },
      readinessProbe: { ...probe("/readyz"), periodSeconds: 5 },
    }),
  };
}

function podTemplate(agent: Agent, code: KubeObject[], secret: KubeObject | undefined): PodTemplate {
  // A running pod keeps its variables, so a new token must replace it.
  const annotations = secret && { "wakegate.dev/fleet": digest(JSON.stringify(secret.data)) };
  return {
    metadata: { labels: POD_LABELS, ...(annotations && { annotations }) },
    spec: {
      serviceAccountName: SERVICE_ACCOUNT,
      automountServiceAccountToken: true,
      enableServiceLinks: false,
      nodeSelector: { "kubernetes.io/os": "linux" },
      ...(!agent.stay && { restartPolicy: "Never" }),
      securityContext: {
        ...RESTRICTED_POD,
        runAsUser: USER,
        runAsGroup: USER,
      },
      containers: [container(agent, code.length)],
      volumes: [
        { name: "code", projected: { sources: code.map(({ metadata: { name } }) => ({ configMap: { name } })) } },
      ],
    },
  };
}

function cronJob(template: PodTemplate, schedule = "* * * * *"): KubeObject {
  return {
    apiVersion: "batch/v1",
    kind: "CronJob",
    metadata: agentMetadata(AGENT),
    spec: {
      schedule,
      concurrencyPolicy: "Forbid",
      // A run that was due while the last one went on starts as soon as that ends.
      startingDeadlineSeconds: 120,
      successfulJobsHistoryLimit: 1,
      failedJobsHistoryLimit: 1,
      jobTemplate: {
        // The next minute is the retry, and a failure that is long over raises no alert.
        spec: { backoffLimit: 0, ttlSecondsAfterFinished: 3600, activeDeadlineSeconds: RUN_DEADLINE_SECONDS, template },
      },
    },
  };
}

function deployment(template: PodTemplate): KubeObject {
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: agentMetadata(AGENT),
    spec: {
      replicas: 1,
      // Two releases side by side would undo each other's writes.
      strategy: { type: "Recreate" },
      // An older ReplicaSet's code is gone.
      revisionHistoryLimit: 0,
      selector: { matchLabels: POD_LABELS },
      template,
    },
  };
}

/** The agent's code, its way to a fleet, and last what runs it. */
export function agentObjects(agent: Agent): KubeObject[] {
  const code = codeConfigMaps();
  const secret = agent.fleet && fleetSecret(agent.fleet, agent.follows);
  const { running } = agent;
  const plain = podTemplate(agent, code, secret);
  const template = running ? adjusted(plain, running.template) : plain;
  return [
    ...code,
    ...(secret ? [secret] : []),
    agent.stay ? deployment(template) : cronJob(template, running?.schedule),
  ];
}
