import { TOKEN_SECRET } from "../../core/common/names.ts";
import { clusterIdOf } from "../../core/kube/discovery.ts";
import type { Connection } from "../../core/kube/http.ts";
import { addCluster, DuplicateClusterError, getCluster, updateCluster } from "../../core/store/clusters.ts";
import { hashSecret, newSecret } from "../../functions/doorbell/secret.ts";
import type { WorkerServices } from "../../functions/services/services.ts";
import { wake } from "../../functions/services/wake.ts";
import { isLoopback } from "../../infra/local/sockets.ts";
import { manifests } from "../../infra/manifests/index.ts";
import { doorbellAt } from "../cluster/doorbell.ts";
import { install } from "../install/install.ts";
import { connectAsServiceAccount } from "../install/service-account.ts";
import type { UserConnection } from "../options/connect.ts";
import { UsageError } from "../terminal/errors.ts";
import type { DoorbellServer } from "./doorbell-server.ts";

export interface Attached {
  id: string;
  /** In the registry. */
  name: string;
  connection: Connection;
  /** Registers the cluster again, if the table has lost it. */
  restore(): Promise<void>;
}

const nameFor = (id: string): string => `served-${id.slice(0, 8)}`;

async function register(
  { table, now }: WorkerServices,
  id: string,
  resyncSeconds: number,
  secret: string,
): Promise<void> {
  const known = await getCluster(table, id);
  if (known?.access || known?.agent)
    throw new UsageError(`this cluster is registered as ${known.name}, so serve needs no --kubeconfig for it`);
  const fields = { resyncSeconds, doorbellHash: hashSecret(secret), doorbellSetAt: now() };
  await addCluster(table, { id, name: nameFor(id), ...fields }, now()).catch((error: unknown) => {
    if (!(error instanceof DuplicateClusterError)) throw error;
    return updateCluster(table, id, () => fields);
  });
}

/** Installs Wakegate in the kubeconfig's cluster and registers that, with credentials that stay in this process. */
export async function attach(
  services: WorkerServices,
  user: UserConnection,
  server: DoorbellServer,
  resyncSeconds: number,
): Promise<Attached> {
  const { logger, settings } = services;
  const id = await clusterIdOf(user.connection);
  const secret = newSecret();
  await register(services, id, resyncSeconds, secret);

  const doorbell = doorbellAt(server, id, secret);
  // This process asks for short-lived tokens, so it leaves no lasting one in the cluster.
  const objects = manifests({ ...settings, doorbell }).filter(({ metadata }) => metadata.name !== TOKEN_SECRET);
  for (const warning of await install(user.connection, objects)) logger.warn({}, warning);
  if (isLoopback(new URL(server.url).hostname) && !isLoopback(new URL(user.endpoint.server).hostname)) {
    logger.warn(
      {},
      "a remote API server cannot ring a loopback doorbell, so changes wait for the resync; see --doorbell-url",
    );
  }
  async function restore(): Promise<void> {
    if (await getCluster(services.table, id)) return;
    await register(services, id, resyncSeconds, secret);
    await wake(services, id);
  }
  return { id, name: nameFor(id), connection: await connectAsServiceAccount(user), restore };
}
