import { createRoute, type OpenAPIHono } from "@hono/zod-openapi";
import { type Diff, diffQuestionSchema, diffSchema } from "../../core/inspect/diff/schema.ts";
import { inquire } from "./inquire.ts";
import { clusterNamed } from "./registry.ts";
import { json, params, refusal, reply } from "./routes.ts";
import type { ApiServices } from "./services.ts";

const route = createRoute({
  method: "post",
  path: "/v1/clusters/{name}/diff",
  summary: "Tell what the next pass would write, or what applying files would change",
  description: "It writes nothing to the cluster, so a read token is enough.",
  request: { params, body: json(diffQuestionSchema, "The files, if any.") },
  responses: { 200: reply(diffSchema, "The differences."), ...refusal },
});

export function addDiffRoute(api: OpenAPIHono, services: ApiServices): void {
  api.openapi(route, async (c) => {
    const cluster = await clusterNamed(services, c.req.valid("param").name);
    return c.json(await inquire<Diff>(services, cluster, "diff", c.req.valid("json")), 200);
  });
}
