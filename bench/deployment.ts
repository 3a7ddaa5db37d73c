import { randomBytes } from "node:crypto";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { CreateQueueCommand, ReceiveMessageCommand, SQSClient } from "@aws-sdk/client-sqs";
import { buildApp } from "fauxqs";
import pLimit from "p-limit";
import { install } from "../cli/install/install.ts";
import { connectAsServiceAccount } from "../cli/install/service-account.ts";
import { connect } from "../cli/options/connect.ts";
import type { KubeObject } from "../core/common/kube-object.ts";
import { DEFAULT_SETTINGS } from "../core/common/settings.ts";
import { addCluster } from "../core/store/clusters.ts";
import { ensureTable } from "../core/store/create-table.ts";
import type { Table } from "../core/store/table.ts";
import { doorbellPath } from "../functions/doorbell/route.ts";
import { hashSecret, newSecret } from "../functions/doorbell/secret.ts";
import { sealAccess } from "../functions/fleet/access.ts";
import { requestToken } from "../functions/fleet/issuing.ts";
import { keyringFrom } from "../functions/services/environment.ts";
import type { PassJob } from "../functions/services/queue.ts";
import { bundleLambda, LAMBDA_HANDLERS, type LambdaHandler } from "../infra/bundle.ts";
import { startControlPlane } from "../infra/local/control-plane.ts";
import { EMULATOR_CREDENTIALS, emulatorClient, startEmbeddedStore } from "../infra/local/embedded-store.ts";
import { manifests } from "../infra/manifests/index.ts";
import { type Environment, startEnvironment } from "./lambda/environment.ts";
import { Meter } from "./lambda/meter.ts";
import { NAMESPACE, workload } from "./workload.ts";

export const CLUSTER = "cluster-0";
const REGION = "us-east-1";
const SECRET = newSecret();

/** The Lambda bundles, with DynamoDB and SQS emulated, and one real API server registered as `CLUSTER`. */
export interface Deployment extends AsyncDisposable {
  table: Table;
  meter: Meter;
  apply(objects: readonly KubeObject[]): Promise<void>;
  start(handler: LambdaHandler, options?: { flags?: string[]; env?: NodeJS.ProcessEnv }): Environment;
  /** Registers that API server once more, under another id. */
  register(id: string): Promise<void>;
  /** Adds routes until the cluster has that many. */
  growTo(routes: number): Promise<void>;
  /** Takes the messages that are due. */
  receiveAll(): Promise<PassJob[]>;
}

export const jobEvent = (job: PassJob): object => ({ Records: [{ messageId: "1", body: JSON.stringify(job) }] });
export const RESYNC = jobEvent({ cluster: CLUSTER, trigger: "schedule" });

/** What a function URL makes of the API server's call about a new object, by default a route. */
export const doorbellCall = (object = workload({ routes: 1 }).at(-1)): object => ({
  version: "2.0",
  rawPath: doorbellPath(CLUSTER, SECRET),
  rawQueryString: "",
  headers: { host: "127.0.0.1", "content-type": "application/json" },
  requestContext: { domainName: "127.0.0.1", http: { method: "POST" } },
  body: JSON.stringify({ request: { uid: "1", object } }),
});

async function startQueue(
  started: AsyncDisposableStack,
): Promise<{ client: SQSClient; endpoint: string; url: string }> {
  const app = buildApp({ logger: false });
  const endpoint = await app.listen({ host: "127.0.0.1", port: 0 });
  started.defer(() => app.close());
  started.defer(() => app.server.closeAllConnections());
  const config = { endpoint, region: REGION, credentials: EMULATOR_CREDENTIALS, useQueueUrlAsEndpoint: false };
  const client = new SQSClient({ ...config, defaultsMode: "standard" });
  const create = new CreateQueueCommand({ QueueName: "jobs", Attributes: { VisibilityTimeout: "3600" } });
  return { client, endpoint, url: (await client.send(create)).QueueUrl ?? "" };
}

export async function startDeployment(): Promise<Deployment> {
  await using started = new AsyncDisposableStack();
  const folder = await mkdtemp(join(tmpdir(), "wakegate-bench-"));
  started.defer(() => rm(folder, { recursive: true }));
  const bundles = await Promise.all(LAMBDA_HANDLERS.map((name) => bundleLambda(name, folder)));
  const queue = await startQueue(started);
  const store = await startEmbeddedStore();
  started.defer(store.stop);
  const table = { client: emulatorClient(store.endpoint), name: "wakegate" };
  await ensureTable(table);

  const plane = await startControlPlane({ crds: "standard" });
  started.defer(plane.stop);
  const user = await connect({ kubeconfig: plane.kubeconfigPath });
  await install(user.connection, manifests(DEFAULT_SETTINGS));
  await connectAsServiceAccount(user);
  const { token } = await requestToken(user.connection, 86_400);
  await plane.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: NAMESPACE } });

  const meter = started.use(new Meter());
  const server = await meter.beforeCluster(plane.server);
  const variables = {
    AWS_REGION: REGION,
    AWS_ACCESS_KEY_ID: EMULATOR_CREDENTIALS.accessKeyId,
    AWS_SECRET_ACCESS_KEY: EMULATOR_CREDENTIALS.secretAccessKey,
    AWS_EC2_METADATA_DISABLED: "true",
    WAKEGATE_TABLE: table.name,
    WAKEGATE_DYNAMODB_ENDPOINT: await meter.beforeStore(store.endpoint),
    WAKEGATE_QUEUE_URL: queue.url,
    WAKEGATE_SQS_ENDPOINT: queue.endpoint,
    WAKEGATE_SEALING_KEYS: randomBytes(32).toString("base64"),
  };
  async function register(id: string): Promise<void> {
    const plain = { server, ca: plane.ca, auth: { kind: "token" as const, token } };
    const access = sealAccess(keyringFrom(variables), id, plain);
    await addCluster(table, { id, name: id, resyncSeconds: 30, doorbellHash: hashSecret(SECRET), access }, Date.now());
  }
  await register(CLUSTER);

  async function receiveAll(): Promise<PassJob[]> {
    const receive = new ReceiveMessageCommand({ QueueUrl: queue.url, MaxNumberOfMessages: 10 });
    const jobs = ((await queue.client.send(receive)).Messages ?? []).map(({ Body }) => JSON.parse(Body ?? ""));
    return jobs.length > 0 ? [...jobs, ...(await receiveAll())] : [];
  }

  async function apply(objects: readonly KubeObject[]): Promise<void> {
    await pLimit(8).map(objects, (object) => plane.apply(object));
  }

  const running = started.move();
  return {
    table,
    meter,
    apply,
    register,
    receiveAll,
    start: (handler, { flags, env } = {}) =>
      startEnvironment(bundles[LAMBDA_HANDLERS.indexOf(handler)] ?? "", { ...variables, ...env }, flags),
    growTo: (routes) => apply(workload({ routes })),
    [Symbol.asyncDispose]: (): Promise<void> => running.disposeAsync(),
  };
}
