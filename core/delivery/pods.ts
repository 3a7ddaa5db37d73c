import * as z from "zod";
import type { RequestCounts } from "../common/kept-policies.ts";
import { fieldsOf, type KubeObject } from "../common/kube-object.ts";
import { FIELD_MANAGER, PROXY_ACCOUNT_PREFIX, PROXY_LABEL } from "../common/names.ts";
import { PODS } from "../kube/builtin.ts";
import { type Connection, send } from "../kube/http.ts";
import { mergePatch } from "../kube/objects.ts";
import { pathOf } from "../kube/resource.ts";
import {
  type LoadResult,
  type PodAnswer,
  type PodReport,
  PRIVATE_STATUS_PORT,
  podReportSchema,
  REPORT_PATH,
  REQUESTS_PATH,
  SIDECAR_ANNOTATION,
  STATUS_PORT,
  STATUS_PORT_ANNOTATION,
} from "./status-port.ts";

/** Holds `<revision>/<count>`. Any change to a pod's annotations makes the kubelet refresh its volumes at once. */
const NUDGE_ANNOTATION = "wakegate.dev/nudge";
const ASK_TIMEOUT_MS = 1_000;

interface PodStatus {
  phase?: string;
  conditions?: { type: string; status: string }[];
}

const statusOf = (pod: KubeObject): PodStatus => (pod.status ?? {}) as PodStatus;

/** What a pod's answers are kept under. */
export const uidOf = (pod: KubeObject): string => pod.metadata.uid ?? "";

export function isRunning(pod: KubeObject): boolean {
  return statusOf(pod).phase === "Running" && !pod.metadata.deletionTimestamp;
}

export function isReady(pod: KubeObject): boolean {
  return statusOf(pod).conditions?.some(({ type, status }) => type === "Ready" && status === "True") ?? false;
}

/** Whether it was made to watch its Secret. Only its report tells whether it can. */
export function mayWatch({ spec }: KubeObject): boolean {
  return String(fieldsOf(spec).serviceAccountName).startsWith(PROXY_ACCOUNT_PREFIX);
}

export function nudgesSent(pod: KubeObject, revision: string): number {
  const [nudgedFor, count] = pod.metadata.annotations?.[NUDGE_ANNOTATION]?.split("/") ?? [];
  return (nudgedFor === revision && Number(count)) || 0;
}

export function nudge(connection: Connection, pod: KubeObject, revision: string): Promise<KubeObject> {
  const annotations = { [NUDGE_ANNOTATION]: `${revision}/${nudgesSent(pod, revision) + 1}` };
  return mergePatch(connection, PODS, pod, { metadata: { annotations } }, { fieldManager: FIELD_MANAGER });
}

/** The usual port wherever the pod has it: older pods have no other, and firewalls may admit no other. */
export function portToAsk({ metadata: { annotations = {} } }: KubeObject): number {
  return STATUS_PORT_ANNOTATION in annotations || SIDECAR_ANNOTATION in annotations ? PRIVATE_STATUS_PORT : STATUS_PORT;
}

/** Asks a pod through the API server. Many clusters firewall that path, so silence is no error. */
async function ask<T>(
  connection: Connection,
  pod: KubeObject,
  about: string,
  schema: z.ZodType<T>,
): Promise<T | undefined> {
  const path = `${pathOf(PODS, pod.metadata)}:${portToAsk(pod)}/proxy${about}`;
  try {
    return schema.parse(await send(connection, { path, timeoutMs: ASK_TIMEOUT_MS, attempts: 1 }));
  } catch {
    connection.signal?.throwIfAborted();
    return undefined;
  }
}

/** What a pod has loaded. */
export function askPod(connection: Connection, pod: KubeObject): Promise<PodReport | undefined> {
  return ask(connection, pod, REPORT_PATH, podReportSchema);
}

const statsSchema = z.object({ stats: z.array(z.object({ name: z.string(), value: z.number() })) });
/** The status port, the admin interface behind it and Envoy's own calls serve no client. */
const OF_ENVOY = /^http\.(?:_status|admin|async-client)\./;

/** The HTTP requests that a pod has answered since Envoy started. */
export async function countRequests(connection: Connection, pod: KubeObject): Promise<RequestCounts | undefined> {
  const stats = (await ask(connection, pod, REQUESTS_PATH, statsSchema))?.stats.filter(
    ({ name }) => !OF_ENVOY.test(name),
  );
  if (!stats) return undefined;
  const count = (suffix: string): number =>
    stats.reduce((sum, { name, value }) => (name.endsWith(suffix) ? sum + value : sum), 0);
  return { total: count("_completed"), failed: count("_5xx") };
}

export function loadResultIn(report: PodReport | undefined, revision: string): LoadResult | undefined {
  if (report?.loaded === revision) return { revision, outcome: "loaded" };
  if (report?.rejected?.revision === revision) return { revision, outcome: "rejected", reason: report.rejected.reason };
  return undefined;
}

export function answerOf(pod: KubeObject, known: ReadonlyMap<string, LoadResult>): PodAnswer {
  const { namespace = "", name, labels } = pod.metadata;
  const proxy = labels?.[PROXY_LABEL] ?? "";
  return {
    namespace,
    name,
    proxy,
    outcome: "pending",
    ...known.get(uidOf(pod)),
    ...(!isReady(pod) && { isUnready: true }),
  };
}
