import { clusterIdOf } from "../../core/kube/cluster-id.ts";
import type { Connection } from "../../core/kube/http.ts";
import { DEFAULT_TIMING, type Logger, type Timing } from "../../core/reconcile/context.ts";
import { addCluster, updateCluster } from "../../core/store/clusters.ts";
import { ring } from "../../core/store/lock.ts";
import type { TranslateSettings } from "../../core/translate/settings.ts";
import { doorbellPath } from "../../functions/doorbell/route.ts";
import { hashSecret, newSecret } from "../../functions/doorbell/secret.ts";
import { startFunctions } from "../../functions/node/entry.ts";
import { manifests, TOKEN_SECRET } from "../../infra/manifests/index.ts";
import { connect, type KubeconfigOptions } from "../connect.ts";
import { install } from "../install/install.ts";
import { connectAsServiceAccount } from "../install/service-account.ts";
import { isLoopback, isShared, openEmbeddedStore, openSharedStore, type StoreOptions } from "../store.ts";
import { type DoorbellOptions, startDoorbellServer } from "./doorbell-server.ts";

export interface ServeOptions extends KubeconfigOptions, StoreOptions, DoorbellOptions {
  stateDir?: string | undefined;
  resyncSeconds?: number | undefined;
  settings: TranslateSettings;
  timing?: Timing;
  logger: Logger;
}

export interface Serving {
  clusterId: string;
  stop(): Promise<void>;
}

export const DEFAULT_RESYNC_SECONDS = 30;

/** Installs Wakegate in a cluster and runs all its functions in this process. */
export async function startServe(options: ServeOptions): Promise<Serving> {
  const { settings, logger, timing = DEFAULT_TIMING, resyncSeconds = DEFAULT_RESYNC_SECONDS } = options;
  await using started = new AsyncDisposableStack();

  const user = await connect(options);
  const id = await clusterIdOf(user.connection);
  const store = await (isShared(options) ? openSharedStore(options) : openEmbeddedStore(options.stateDir));
  started.defer(store.close);

  const { table } = store;
  const connections = new Map<string, Connection>();
  const functions = startFunctions({
    table,
    settings,
    timing,
    logger,
    now: Date.now,
    connect: (cluster) => connections.get(cluster.id),
  });
  started.defer(functions.stop);
  const server = await startDoorbellServer(functions.app, options);
  started.defer(server.close);

  const secret = newSecret();
  const fields = { resyncSeconds, doorbellHash: hashSecret(secret), doorbellSetAt: Date.now() };
  if (!(await updateCluster(table, id, () => fields))) await addCluster(table, { id, name: id, ...fields }, Date.now());
  const doorbell = {
    url: server.url + doorbellPath(id, secret),
    caBundle: Buffer.from(server.cert).toString("base64"),
  };
  // This process asks for short-lived tokens, so it leaves no lasting one in the cluster.
  const objects = manifests({ controllerName: settings.controllerName, doorbell }).filter(
    ({ metadata }) => metadata.name !== TOKEN_SECRET,
  );
  for (const warning of await install(user.connection, objects)) logger.warn({ cluster: id }, warning);
  if (isLoopback(new URL(server.url).hostname) && !isLoopback(new URL(user.endpoint.server).hostname)) {
    logger.warn(
      { cluster: id },
      "a remote API server cannot ring a loopback doorbell, so changes wait for the resync; see --doorbell-url",
    );
  }
  connections.set(id, await connectAsServiceAccount(user));

  // A rung pass lingers, which covers the moment until the API server has loaded the webhook.
  await ring(table, id, Date.now());
  await functions.services.queue.send([{ job: { cluster: id, trigger: "ring" } }]);
  functions.startSchedule();
  logger.info({ cluster: id, server: user.endpoint.server, doorbell: server.url, resyncSeconds }, "serving");

  const running = started.move();
  return { clusterId: id, stop: (): Promise<void> => running.disposeAsync() };
}
