import { createRoute, type OpenAPIHono } from "@hono/zod-openapi";
import { type Diff, diffQuestionSchema, diffSchema } from "../../core/inspect/diff/schema.ts";
import { type Explanation, explainQuestionSchema, explanationSchema } from "../../core/inspect/explain/schema.ts";
import { type Topology, topologySchema } from "../../core/inspect/topology/schema.ts";
import type { ApiServices } from "../services/services.ts";
import { inquire } from "./inquire.ts";
import { clusterNamed } from "./registry.ts";
import { json, params, refusal, reply, waiting } from "./route-parts.ts";
import { inquireWithWaiting } from "./waiting.ts";

const explainRoute = createRoute({
  method: "post",
  path: "/v1/clusters/{name}/explain",
  summary: "Tell where a request would go, and why. A read-only token may ask",
  request: { params, body: json(explainQuestionSchema, "The request. It is never sent.") },
  responses: { 200: reply(explanationSchema, "What each Gateway would do with it."), ...waiting, ...refusal },
});

const diffRoute = createRoute({
  method: "post",
  path: "/v1/clusters/{name}/diff",
  summary: "Tell what the next pass would write, or what applying files would change",
  description: "It writes nothing to the cluster, so a read token is enough.",
  request: { params, body: json(diffQuestionSchema, "The files, if any.") },
  responses: { 200: reply(diffSchema, "The differences."), ...waiting, ...refusal },
});

const topologyRoute = createRoute({
  method: "get",
  path: "/v1/clusters/{name}/topology",
  summary: "A cluster's Gateways, routes and backends, with their problems",
  request: { params },
  responses: { 200: reply(topologySchema, "As a worker has just read them from the cluster."), ...waiting, ...refusal },
});

/** The routes that only pass a question on to a worker or an agent. */
export function addQuestionRoutes(api: OpenAPIHono, services: ApiServices): void {
  api.openapi(explainRoute, async (c) => {
    const cluster = await clusterNamed(services, c.req.valid("param").name);
    return c.json(await inquireWithWaiting<Explanation>(services, cluster, "explain", c.req.valid("json")), 200);
  });
  api.openapi(diffRoute, async (c) => {
    const cluster = await clusterNamed(services, c.req.valid("param").name);
    return c.json(await inquire<Diff>(services, cluster, "diff", c.req.valid("json")), 200);
  });
  api.openapi(topologyRoute, async (c) => {
    const cluster = await clusterNamed(services, c.req.valid("param").name);
    return c.json(await inquireWithWaiting<Topology>(services, cluster, "topology"), 200);
  });
}
