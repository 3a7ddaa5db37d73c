import { HTTPException } from "hono/http-exception";
import type { Topic } from "../../core/inspect/questions.ts";
import { sleep } from "../../core/kube/sleep.ts";
import type { Cluster } from "../../core/store/clusters.ts";
import { deleteInquiry, getPart, putPart, TooLargeError } from "../../core/store/inquiries.ts";
import type { KubeObject } from "../../core/translate/kube-object.ts";
import type { Services } from "../services.ts";

const WAIT_MS = 25_000;
const POLL_MS = 50;

/** Has a worker answer a question about a cluster. It throws 504 if none does, and 502 if the cluster fails it. */
export async function inquire<T>(
  { table, queue, now }: Services,
  { id: cluster, name }: Cluster,
  topic: Topic,
  question: object & { files?: KubeObject[] } = {},
): Promise<T> {
  if (question.files?.some(({ kind }) => kind === "Secret")) {
    throw new HTTPException(400, {
      message: "leave Secrets out of the files, since a question passes through the table",
    });
  }
  const inquiry = crypto.randomUUID();
  await putPart(table, inquiry, "question", { cluster, topic, question }, now()).catch((error: unknown) => {
    throw error instanceof TooLargeError ? new HTTPException(413, { message: error.message }) : error;
  });
  try {
    await queue.send([{ job: { inquiry } }]);
    for (const deadline = now() + WAIT_MS; now() < deadline; await sleep(POLL_MS)) {
      const reply = await getPart(table, inquiry, "reply");
      if (!reply) continue;
      if ("answer" in reply) return reply.answer as T;
      const message = reply.isMistake ? reply.error : `the worker cannot read ${name}: ${reply.error}`;
      throw new HTTPException(reply.isMistake ? 422 : 502, { message });
    }
    const message = `no worker answered within ${WAIT_MS / 1000} s; check the queue and the worker's logs`;
    throw new HTTPException(504, { message });
  } finally {
    await deleteInquiry(table, inquiry);
  }
}
