import { type Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { HTTPException } from "hono/http-exception";
import type * as z from "zod";
import { clip } from "../../core/common/problem.ts";
import { describeError } from "../../core/kube/errors.ts";
import { TooLargeError } from "../../core/store/inquiries.ts";
import { bearerOf } from "../doorbell/secret.ts";
import type { AgentCluster } from "../fleet/agents.ts";
import type { Services } from "../services/services.ts";
import { admit } from "./admit.ts";
import { takeAnswer } from "./answer.ts";
import { checkIn } from "./notice.ts";
import { answerSchema, checkInSchema, LIMITS, PROTOCOL, reportSchema } from "./protocol.ts";
import { takeReport } from "./report.ts";

type Admitted = { Variables: { cluster: AgentCluster } };

const CLUSTER = `/agent/${PROTOCOL}/clusters/:id{[\\w.-]{1,63}}`;

async function bodyOf<T>(c: Context, schema: z.ZodType<T>): Promise<T> {
  const result = schema.safeParse(await c.req.json().catch(() => undefined));
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw new HTTPException(400, { message: clip(`${issue?.path.join(".") || "body"}: ${issue?.message}`) });
}

/** What agents call, under `/agent`. No admin token opens it. A refusal has a `message`, as an API server's has. */
export function agentApi(services: Services): Hono<Admitted> {
  const tooLarge = (c: Context): Response =>
    c.json({ message: `the body is larger than ${LIMITS.bodyBytes} bytes` }, 413);
  return new Hono<Admitted>()
    .use(`${CLUSTER}/*`, async (c, next) => {
      c.set("cluster", await admit(services, c.req.param("id"), bearerOf(c.req.header("authorization"))));
      c.header("cache-control", "no-store");
      await next();
    })
    .use(`${CLUSTER}/*`, bodyLimit({ maxSize: LIMITS.bodyBytes, onError: tooLarge }))
    .post(`${CLUSTER}/check-in`, async (c) => {
      return c.json(await checkIn(services, c.var.cluster, await bodyOf(c, checkInSchema)));
    })
    .post(`${CLUSTER}/report`, async (c) => {
      return c.json(await takeReport(services, c.var.cluster, await bodyOf(c, reportSchema)));
    })
    .post(`${CLUSTER}/answer`, async (c) => {
      await takeAnswer(services, c.var.cluster.id, await bodyOf(c, answerSchema));
      return c.json({});
    })
    .notFound((c) => c.json({ message: `no such call; these functions speak ${PROTOCOL} with agents` }, 404))
    .onError((error, c) => {
      if (error instanceof HTTPException) return c.json({ message: error.message }, error.status);
      if (error instanceof TooLargeError) return c.json({ message: error.message }, 413);
      services.logger.error({ cluster: c.var.cluster?.name, error: describeError(error) }, "an agent's call failed");
      return c.json({ message: "the call failed; the function's log has the cause" }, 500);
    });
}
