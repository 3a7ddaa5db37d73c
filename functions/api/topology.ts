import { createRoute, type OpenAPIHono } from "@hono/zod-openapi";
import { type Topology, topologySchema } from "../../core/inspect/topology/schema.ts";
import { inquire } from "./inquire.ts";
import { clusterNamed } from "./registry.ts";
import { params, refusal, reply } from "./routes.ts";
import type { ApiServices } from "./services.ts";

const getTopology = createRoute({
  method: "get",
  path: "/v1/clusters/{name}/topology",
  summary: "A cluster's Gateways, routes and backends, with their problems",
  request: { params },
  responses: { 200: reply(topologySchema, "As a worker has just read them from the cluster."), ...refusal },
});

export function addTopologyRoute(api: OpenAPIHono, services: ApiServices): void {
  api.openapi(getTopology, async (c) => {
    const cluster = await clusterNamed(services, c.req.valid("param").name);
    return c.json(await inquire<Topology>(services, cluster, "topology"), 200);
  });
}
