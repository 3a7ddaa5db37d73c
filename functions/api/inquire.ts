import { HTTPException } from "hono/http-exception";
import type { KubeObject } from "../../core/common/kube-object.ts";
import type { Topic } from "../../core/inspect/questions.ts";
import { describeError } from "../../core/kube/errors.ts";
import { sleep } from "../../core/kube/sleep.ts";
import type { Cluster } from "../../core/store/clusters.ts";
import {
  CREDENTIALS_TOPIC,
  type CredentialsAnswer,
  deleteInquiry,
  getReply,
  type Inquiry,
  putInquiry,
  type Reply,
} from "../../core/store/inquiries.ts";
import { isLegacyRefusal } from "../../core/store/legacy-probes.ts";
import { type PlainAccess, sealAccess } from "../fleet/access.ts";
import { hasAgent } from "../fleet/agents.ts";
import type { ApiServices, Services } from "../services/services.ts";
import { askAgent } from "./ask-agent.ts";
import { checkFiles } from "./check-files.ts";

const WAIT_MS = 25_000;
const FIRST_PAUSE_MS = 25;
const LONGEST_PAUSE_MS = 500;
const NO_WORKER = `no worker answered within ${WAIT_MS / 1000} s; check the queue and the worker's logs`;

/** Stores an inquiry, queues its job, and reads until the reply is in the table. Gives nothing if no worker answers. */
async function ask({ table, queue, logger, now }: Services, id: string, inquiry: Inquiry): Promise<Reply | undefined> {
  await putInquiry(table, id, inquiry, now());
  try {
    await queue.send([{ job: { inquiry: id } }]);
    const deadline = now() + WAIT_MS;
    for (let pauseMs = FIRST_PAUSE_MS; now() < deadline; pauseMs = Math.min(pauseMs * 1.3, LONGEST_PAUSE_MS)) {
      await sleep(pauseMs);
      const reply = await getReply(table, id);
      if (reply) return reply;
    }
    return undefined;
  } finally {
    await deleteInquiry(table, id).catch((error: unknown) => {
      logger.warn({ error: describeError(error) }, "could not delete a question");
    });
  }
}

/**
 * Has a worker, or the cluster's agent, answer a question. It throws 504 if none does, 502 if the cluster fails it,
 * and `StillWaiting` if the caller should ask again.
 */
export async function inquire<T>(
  services: Services,
  cluster: Cluster,
  topic: Topic,
  question: object & { files?: KubeObject[] } = {},
): Promise<T> {
  checkFiles(question.files ?? []);
  const reply = hasAgent(cluster)
    ? await askAgent(services, cluster, { topic, question }, WAIT_MS)
    : await ask(services, crypto.randomUUID(), { cluster: cluster.id, topic, question });
  if (!reply) throw new HTTPException(504, { message: NO_WORKER });
  if ("answer" in reply) return reply.answer as T;
  const who = cluster.agent ? "agent" : "worker";
  const message = reply.isMistake ? reply.error : `the ${who} cannot read ${cluster.name}: ${reply.error}`;
  throw new HTTPException(reply.isMistake ? 422 : 502, { message });
}

/**
 * The id of the cluster that the credentials lead to. Only a worker can tell: it may run in a VPC, or on another
 * runtime than the admin API does.
 */
export async function identify(services: ApiServices, access: PlainAccess): Promise<string> {
  const id = crypto.randomUUID();
  const question = sealAccess(services.keyring, id, access);
  const reply = await ask(services, id, { cluster: id, topic: CREDENTIALS_TOPIC, question });
  if (reply && "answer" in reply) return (reply.answer as CredentialsAnswer).clusterId;
  if (reply && isLegacyRefusal(reply)) {
    throw new HTTPException(502, {
      message: "the worker is too old to try credentials for this admin API; upgrade it",
    });
  }
  throw new HTTPException(422, { message: `the worker cannot use ${access.server}: ${reply?.error ?? NO_WORKER}` });
}
