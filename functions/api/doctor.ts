import { createRoute, type OpenAPIHono } from "@hono/zod-openapi";
import { HTTPException } from "hono/http-exception";
import { checksOf, diagnosisOf, unreached } from "../../core/inspect/doctor/checks.ts";
import { checkAuthority } from "../../core/inspect/doctor/expiry.ts";
import { type Check, type Diagnosis, type DoctorQuestion, diagnosisSchema } from "../../core/inspect/doctor/schema.ts";
import { describeError } from "../../core/kube/errors.ts";
import type { Cluster } from "../../core/store/clusters.ts";
import { NewerFormatError } from "../../core/store/table.ts";
import { MEND_AGENT } from "../fleet/check-agent.ts";
import { checkCredentials } from "../fleet/check-credentials.ts";
import { checkRecords } from "../fleet/check-records.ts";
import type { Queue } from "../services/queue.ts";
import type { ApiServices } from "../services/services.ts";
import { StillWaiting } from "./ask-agent.ts";
import { inquire } from "./inquire.ts";
import { clusterNamed } from "./registry.ts";
import { params, refusal, reply, waiting } from "./route-parts.ts";

const route = createRoute({
  method: "get",
  path: "/v1/clusters/{name}/doctor",
  summary: "Check a cluster, and all that serves it",
  request: { params },
  responses: {
    200: reply(diagnosisSchema, "The checks. A dead store, queue or cluster is among them."),
    ...waiting,
    ...refusal,
  },
});

const WITHOUT_WORKER = "Repair what failed, or run `wakegate doctor --kubeconfig FILE`, which needs no worker.";
const NEW_DOORBELL =
  "Serve the doorbell under another host name, which gets a new certificate, and rotate each cluster's doorbell.";

/** An AWS error names accounts and roles, so only the log gets it. */
function logged({ logger }: ApiServices, error: unknown): string {
  logger.error({ error: describeError(error) }, "a check failed");
  return "the function's log has the cause";
}

/** Tells the queue's refusal from the table's. */
function telling(services: ApiServices): Queue {
  return {
    send: (messages) =>
      services.queue.send(messages).catch((error: unknown) => {
        throw new HTTPException(504, { message: `it refused a message; ${logged(services, error)}` });
      }),
  };
}

async function askWorker(services: ApiServices, cluster: Cluster): Promise<Check[]> {
  const queue = checksOf("queue");
  const answered = queue.ok("A worker took a message from the queue, and answered through the table.");
  try {
    const asking = { ...services, queue: telling(services) };
    const question: object = { isWorker: true } satisfies DoctorQuestion;
    return [answered, ...(await inquire<Diagnosis>(asking, cluster, "doctor", question)).checks];
  } catch (error) {
    if (!(error instanceof HTTPException)) throw error;
    if (error.status === 504) {
      const fix = "Check that the queue exists and triggers the worker, and that the worker is not throttled.";
      return [queue.failed(`The queue does not work: ${error.message}.`, fix), ...unreached(WITHOUT_WORKER)];
    }
    const fix = "Check that the worker has the cluster's credentials and sealing key, and a route to its API server.";
    return [answered, checksOf("cluster").failed(`Not checked: ${error.message}`, fix), ...unreached(WITHOUT_WORKER)];
  }
}

async function askItsAgent(services: ApiServices, cluster: Cluster): Promise<Check[]> {
  try {
    const question: object = { isWorker: true, isAgent: true } satisfies DoctorQuestion;
    return (await inquire<Diagnosis>(services, cluster, "doctor", question)).checks;
  } catch (error) {
    if (!(error instanceof HTTPException) || error.status < 500) throw error;
    return [checksOf("cluster").failed(`Not checked: ${error.message}.`, MEND_AGENT), ...unreached(MEND_AGENT)];
  }
}

function storeFailure(services: ApiServices, error: unknown): Check[] {
  const { failed } = checksOf("store");
  return [
    error instanceof NewerFormatError
      ? failed(`The table is too new: ${error.message}.`, "Deploy the newer version of Wakegate again.")
      : failed(
          `The table cannot be read or written; ${logged(services, error)}.`,
          "Check that the table exists, is not throttled, and is open to the functions' role.",
        ),
    checksOf("queue").unknown("Not checked, since a worker answers through the table.", WITHOUT_WORKER),
    ...unreached(WITHOUT_WORKER),
  ];
}

async function checkAll(services: ApiServices, name: string): Promise<Check[]> {
  const { table, keyring, doorbell, now } = services;
  try {
    const cluster = await clusterNamed(services, name);
    // In this order, so that the records are read once, however often the caller has to ask.
    if (cluster.agent)
      return [...(await askItsAgent(services, cluster)), ...(await checkRecords(table, cluster, now()))];
    const [live, recorded] = await Promise.all([askWorker(services, cluster), checkRecords(table, cluster, now())]);
    const authority = doorbell?.ca ? [checkAuthority("The doorbell's CA", doorbell.ca, now(), NEW_DOORBELL)] : [];
    return [...live, ...recorded, ...checkCredentials(keyring, cluster, now()), ...authority];
  } catch (error) {
    if (error instanceof HTTPException || error instanceof StillWaiting) throw error;
    return storeFailure(services, error);
  }
}

export function addDoctorRoute(api: OpenAPIHono, services: ApiServices): void {
  api.openapi(route, async (c) => {
    const { name } = c.req.valid("param");
    const checks = await checkAll(services, name);
    const named = checks.map((check) => ({ ...check, fix: check.fix?.replaceAll(" NAME ", ` ${name} `) }));
    return c.json(diagnosisOf(named), 200);
  });
}
