import pLimit from "p-limit";
import { RBAC_GROUP } from "../../core/common/names.ts";
import { clusterIdOf } from "../../core/kube/discovery.ts";
import { describeError } from "../../core/kube/errors.ts";
import { type Connection, send } from "../../core/kube/http.ts";
import type { ClusterInfo } from "../../functions/api/schemas.ts";
import { contextsIn } from "../input/kubeconfig.ts";
import { connect } from "../options/connect.ts";

export interface Contexts {
  /** The context that leads to each cluster, by the cluster's id. */
  found: Map<string, string>;
  /** Those that did not tell where they lead, and why. */
  silent: Map<string, string>;
}

const CONCURRENT_CONTEXTS = 32;
// It includes the time of a credential plugin.
const CONTEXT_MS = 10_000;

/** A kubeconfig may hold a viewer's context and an administrator's for one cluster. */
async function isAdministrator(connection: Connection): Promise<boolean> {
  const resourceAttributes = { group: RBAC_GROUP, resource: "clusterroles", verb: "patch" };
  const review = await send<{ status: { allowed: boolean } }>(connection, {
    method: "POST",
    path: "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
    body: { apiVersion: "authorization.k8s.io/v1", kind: "SelfSubjectAccessReview", spec: { resourceAttributes } },
  }).catch(() => undefined);
  return review?.status.allowed ?? false;
}

/** A credential plugin cannot be aborted, so it is left behind. */
function until<T>(signal: AbortSignal, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    signal.addEventListener("abort", () => reject(signal.reason), { once: true });
    work.then(resolve, reject);
  });
}

/** Asks a kubeconfig's contexts which clusters they lead to, until each of these clusters has an administrator's. */
export async function findContexts(kubeconfig: string, clusters: readonly ClusterInfo[]): Promise<Contexts> {
  const contexts: Contexts = { found: new Map(), silent: new Map() };
  const sought = new Set(clusters.map(({ id }) => id));
  const done = new AbortController();

  async function ask(context: string, signal: AbortSignal): Promise<void> {
    const connection = { ...(await connect({ kubeconfig, context })).connection, signal };
    const id = await clusterIdOf(connection);
    if (!sought.has(id)) return;
    if (!contexts.found.has(id)) contexts.found.set(id, context);
    if (!(await isAdministrator(connection)) || !sought.delete(id)) return;
    contexts.found.set(id, context);
    if (sought.size === 0) done.abort();
  }
  async function attempt({ name }: { name: string }): Promise<void> {
    if (sought.size === 0) return;
    const late = new AbortController();
    const timer = setTimeout(() => late.abort(new Error(`no answer within ${CONTEXT_MS / 1000} s`)), CONTEXT_MS);
    const signal = AbortSignal.any([done.signal, late.signal]);
    await until(signal, ask(name, signal)).catch((error: unknown) => {
      if (!done.signal.aborted) contexts.silent.set(name, describeError(error));
    });
    clearTimeout(timer);
  }

  // Those at a registered address go first, so that other clusters' credential plugins seldom run.
  const addresses = new Set(clusters.flatMap(({ server }) => server ?? []));
  const all = await contextsIn(kubeconfig);
  const likely = all.filter(({ server }) => server !== undefined && addresses.has(server));
  for (const some of [likely, all.filter((context) => !likely.includes(context))])
    await pLimit(CONCURRENT_CONTEXTS).map(some, attempt);
  return contexts;
}
