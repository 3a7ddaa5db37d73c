import { createRoute, type OpenAPIHono } from "@hono/zod-openapi";
import { HTTPException } from "hono/http-exception";
import {
  compareRevisions,
  historySchema,
  readHistory,
  readRevision,
  revisionDiffSchema,
} from "../../core/inspect/history/history.ts";
import { QuestionError } from "../../core/inspect/subject/subject.ts";
import { revisionSchema } from "../../core/reconcile/history/schema.ts";
import type { ApiServices } from "../services/services.ts";
import { clusterNamed } from "./registry.ts";
import { params, refusal, reply } from "./route-parts.ts";
import { historyQuerySchema, revisionPairSchema, revisionParamsSchema } from "./schemas.ts";

const listRoute = createRoute({
  method: "get",
  path: "/v1/clusters/{name}/history",
  summary: "List the passes that wrote something, or failed in a new way",
  request: { params, query: historyQuerySchema },
  responses: { 200: reply(historySchema, "The revisions that are kept."), ...refusal },
});

const revisionRoute = createRoute({
  method: "get",
  path: "/v1/clusters/{name}/history/{revision}",
  summary: "Get one revision",
  request: { params: revisionParamsSchema },
  responses: { 200: reply(revisionSchema, "The pass, with its causes, writes and errors."), ...refusal },
});

const diffRoute = createRoute({
  method: "get",
  path: "/v1/clusters/{name}/history/{from}/diff/{to}",
  summary: "Compare two revisions",
  request: { params: revisionPairSchema },
  responses: { 200: reply(revisionDiffSchema, "How objects and traffic differ."), ...refusal },
});

function notFound(error: unknown): never {
  throw error instanceof QuestionError ? new HTTPException(404, { message: error.message }) : error;
}

/** The history is in the table, so it needs no worker, and answers while the cluster is down. */
export function addHistoryRoutes(api: OpenAPIHono, services: ApiServices): void {
  const { table } = services;
  const idOf = async (name: string): Promise<string> => (await clusterNamed(services, name)).id;

  api.openapi(listRoute, async (c) => {
    return c.json(await readHistory(table, await idOf(c.req.valid("param").name), c.req.valid("query").limit), 200);
  });
  api.openapi(revisionRoute, async (c) => {
    const { name, revision } = c.req.valid("param");
    return c.json(await readRevision(table, await idOf(name), revision).catch(notFound), 200);
  });
  api.openapi(diffRoute, async (c) => {
    const { name, from, to } = c.req.valid("param");
    return c.json(await compareRevisions(table, await idOf(name), from, to).catch(notFound), 200);
  });
}
