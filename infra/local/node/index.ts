import { mkdir, mkdtemp, rm, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { messageOf } from "../../../core/common/error-message.ts";
import { MANAGED_BY, MANAGED_BY_LABEL } from "../../../core/common/names.ts";
import { sleep } from "../../../core/kube/sleep.ts";
import { findProgram } from "../../programs/index.ts";
import { createBackends, type Impersonation } from "./backends.ts";
import { syncDeployments } from "./deployments.ts";
import { createKubelet } from "./kubelet.ts";
import { createLoadBalancer, type LoadBalancer, type Pin } from "./load-balancer.ts";
import {
  type Context,
  type Deployment,
  type EndpointSlice,
  finishAll,
  NODE_NAME,
  type Pod,
  type Service,
} from "./objects.ts";
import { createSliceController } from "./slices.ts";

export type NodeOptions = Pick<Context, "cluster"> &
  Partial<Context> & {
    pin?: Pin;
    impersonation?: Impersonation;
    /** Gives every Service an EndpointSlice with a ready pod. */
    makesSlices?: boolean;
  };

export type LocalNode = Pick<LoadBalancer, "addressOf"> & {
  /** Kills the pods without draining them. */
  stop(): Promise<void>;
};

const OURS = `labelSelector=${MANAGED_BY_LABEL}=${MANAGED_BY}`;
const LISTS = {
  deployments: `/apis/apps/v1/deployments?${OURS}`,
  pods: `/api/v1/pods?${OURS}&fieldSelector=spec.nodeName=${NODE_NAME}`,
  services: "/api/v1/services",
  slices: "/apis/discovery.k8s.io/v1/endpointslices",
};
const RETRY_MS = 1000;

/** Does for Wakegate's proxies what a cluster's controllers, nodes and load balancer would, with plain processes. */
export async function startNode({
  cluster,
  report = () => undefined,
  pin,
  impersonation,
  makesSlices = false,
}: NodeOptions): Promise<LocalNode> {
  const envoy = await findProgram("envoy");
  const folder = await mkdtemp(join(tmpdir(), "wakegate-node-"));
  await mkdir(join(folder, "bin"));
  await symlink(envoy, join(folder, "bin/envoy"));

  const context = { cluster, report };
  const backends = createBackends(context, impersonation);
  const loadBalancer = createLoadBalancer(context, pin);
  const kubelet = createKubelet({ ...context, folder, adaptVolume: backends.redirect });
  const syncSlices = createSliceController(context);
  const list = async <T>(path: string): Promise<T[]> => (await cluster.request<{ items: T[] }>("GET", path)).items;

  async function sync(): Promise<void> {
    const [pods, deployments, services, slices] = await Promise.all([
      list<Pod>(LISTS.pods),
      list<Deployment>(LISTS.deployments),
      list<Service>(LISTS.services),
      list<EndpointSlice>(LISTS.slices),
    ]);
    backends.sync(services, slices);
    await finishAll([
      loadBalancer.sync(services, pods),
      kubelet.sync(pods),
      ...(makesSlices ? [syncSlices(services, slices)] : []),
      syncDeployments(context, deployments, pods),
    ]);
  }

  const stopping = new AbortController();
  const syncing = syncOnChange(context, sync, stopping.signal);
  return {
    addressOf: loadBalancer.addressOf,
    async stop(): Promise<void> {
      stopping.abort();
      await syncing;
      await finishAll([kubelet.stop(), loadBalancer.stop()]);
      await backends.stop();
      await rm(folder, { recursive: true, force: true });
    },
  };
}

/** Watches only wake the loop. Each round reads everything afresh, so there is no cache to go stale. */
async function syncOnChange(context: Context, sync: () => Promise<void>, signal: AbortSignal): Promise<void> {
  let changed = Promise.withResolvers<void>();
  const wake = (): void => changed.resolve();
  const pause = (): Promise<void> => sleep(RETRY_MS, signal).catch(() => undefined);
  signal.addEventListener("abort", wake);

  const watches = Object.values(LISTS).map(async (path) => {
    while (!signal.aborted) {
      // The round that follows reports whatever broke the watch, if it lasts.
      await context.cluster.watch(path, wake, signal).catch(() => undefined);
      await pause();
      wake();
    }
  });

  let lastProblem = "";
  while (!signal.aborted) {
    changed = Promise.withResolvers();
    try {
      await sync();
      lastProblem = "";
      await changed.promise;
    } catch (error) {
      if (messageOf(error) !== lastProblem) context.report(`Node: ${messageOf(error)}`);
      lastProblem = messageOf(error);
      await pause();
    }
  }
  await Promise.all(watches);
}
