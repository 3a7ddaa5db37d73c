import { createRoute, type OpenAPIHono } from "@hono/zod-openapi";
import { type Explanation, explainQuestionSchema, explanationSchema } from "../../core/inspect/explain/schema.ts";
import { inquire } from "./inquire.ts";
import { clusterNamed } from "./registry.ts";
import { json, params, refusal, reply } from "./routes.ts";
import type { ApiServices } from "./services.ts";

const explainRequest = createRoute({
  method: "post",
  path: "/v1/clusters/{name}/explain",
  summary: "Tell where a request would go, and why. A read-only token may ask",
  request: { params, body: json(explainQuestionSchema, "The request. It is never sent.") },
  responses: { 200: reply(explanationSchema, "What each Gateway would do with it."), ...refusal },
});

export function addExplainRoute(api: OpenAPIHono, services: ApiServices): void {
  api.openapi(explainRequest, async (c) => {
    const cluster = await clusterNamed(services, c.req.valid("param").name);
    return c.json(await inquire<Explanation>(services, cluster, "explain", c.req.valid("json")), 200);
  });
}
