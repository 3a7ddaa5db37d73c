import type { ObjectMeta } from "../../../core/common/kube-object.ts";
import { SERVICE_NAME_LABEL } from "../../../core/common/names.ts";
import type { Admin } from "../admin.ts";

/** The fields that the stand-ins read. The API server has validated and defaulted them. */
export type Metadata = ObjectMeta & { namespace: string; uid: string; deletionGracePeriodSeconds?: number };

export type Probe = { httpGet?: { path: string; port: number }; periodSeconds: number; timeoutSeconds: number };

export type Container = {
  name: string;
  image: string;
  command?: string[];
  args?: string[];
  env?: { name: string; value?: string }[];
  ports?: { name?: string; containerPort: number }[];
  volumeMounts?: { name: string; mountPath: string }[];
  readinessProbe?: Probe;
  livenessProbe?: Probe;
};

export type SecretProjection = { name: string; optional?: boolean; items?: { key: string; path: string }[] };
export type PodVolume = { name: string; projected?: { sources: { secret?: SecretProjection }[] } };
export type PodSpec = { containers: [Container]; volumes?: PodVolume[]; nodeName?: string };

export type Pod = {
  metadata: Metadata;
  spec: PodSpec;
  status: { podIP?: string; conditions?: { type: string; status: string }[] };
};

export type Deployment = {
  metadata: Metadata;
  spec: { replicas: number; template: { metadata: Partial<ObjectMeta>; spec: PodSpec } };
  status: Record<string, unknown> & { conditions?: { type: string }[] };
};

export type ServicePort = { port: number; protocol: string; targetPort: number | string; appProtocol?: string };

export type Service = {
  metadata: Metadata;
  spec: { type: string; clusterIPs?: string[]; selector?: Record<string, string>; ports?: ServicePort[] };
  status: { loadBalancer: { ingress?: { ip?: string }[] } };
};

export type EndpointSlice = { metadata: Metadata; endpoints: { addresses: string[] }[] | null };

/** What every stand-in is given. `report` takes a line for the user. */
export type Context = { cluster: Omit<Admin, "close">; report: (line: string) => void };

export const NODE_NAME = "wakegate-local";

export function nameOf({ metadata }: { metadata: Metadata }): string {
  return `${metadata.namespace}/${metadata.name}`;
}

export function byService(slices: EndpointSlice[]): Map<string, EndpointSlice[]> {
  return Map.groupBy(slices, ({ metadata }) => `${metadata.namespace}/${metadata.labels?.[SERVICE_NAME_LABEL]}`);
}

export function pathOf(plural: "pods" | "services" | "deployments", { metadata }: { metadata: Metadata }): string {
  const base = plural === "deployments" ? "/apis/apps/v1" : "/api/v1";
  return `${base}/namespaces/${metadata.namespace}/${plural}/${metadata.name}`;
}

export function isReady(pod: Pod): boolean {
  const ready = pod.status.conditions?.find(({ type }) => type === "Ready");
  return ready?.status === "True" && !pod.metadata.deletionTimestamp;
}

/** For `catch`: an object that has gone, or been replaced, needs nothing more from us. */
export function ignoreGone(error: unknown): undefined {
  const { status } = error as { status?: number };
  if (status !== 404 && status !== 409) throw error;
  return undefined;
}

/** Like `Promise.all`, but a failure is thrown only after the rest have finished. */
export async function finishAll(work: Promise<unknown>[]): Promise<void> {
  for (const result of await Promise.allSettled(work)) {
    if (result.status === "rejected") throw result.reason;
  }
}
