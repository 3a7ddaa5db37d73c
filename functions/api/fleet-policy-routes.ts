import { createRoute } from "@hono/zod-openapi";
import { fleetDiffSchema } from "../../core/inspect/diff/schema.ts";
import { fleetPolicySchema } from "../rollout/document.ts";
import {
  appliedSchema,
  fleetDiffRequestSchema,
  policyParamsSchema as params,
  planSchema,
  policyListSchema,
  policyStatusSchema,
  rollbackQuerySchema,
} from "../rollout/schemas.ts";
import { params as clusterParams, json, refusal, reply, waiting } from "./route-parts.ts";

const body = json(fleetPolicySchema, "The document, whose name is the one in the path.");

export const listPolicies = createRoute({
  method: "get",
  path: "/v1/fleet/policies",
  summary: "List the fleet policies, with those that only clusters still hold",
  responses: { 200: reply(policyListSchema, "By name."), ...refusal },
});

export const getPolicy = createRoute({
  method: "get",
  path: "/v1/fleet/policies/{name}",
  summary: "Get a fleet policy's rollout",
  request: { params },
  responses: { 200: reply(policyStatusSchema, "Its waves, clusters and revisions."), ...refusal },
});

export const applyPolicy = createRoute({
  method: "put",
  path: "/v1/fleet/policies/{name}",
  summary: "Store a revision of a fleet policy, and start its rollout",
  request: { params, body },
  responses: { 200: reply(appliedSchema, "The plan that was started, and the status."), ...refusal },
});

export const planPolicy = createRoute({
  method: "post",
  path: "/v1/fleet/policies/{name}/plan",
  summary: "Tell which clusters a document would reach in which wave. A read-only token may ask",
  request: { params, body },
  responses: { 200: reply(planSchema, "Nothing has changed."), ...refusal },
});

export const rollBackPolicy = createRoute({
  method: "post",
  path: "/v1/fleet/policies/{name}/rollback",
  summary: "Take back the revision on trial, or else the stable one, from all clusters at once",
  request: { params, query: rollbackQuerySchema },
  responses: { 200: reply(policyStatusSchema, "The status."), ...refusal },
});

export const deletePolicy = createRoute({
  method: "delete",
  path: "/v1/fleet/policies/{name}",
  summary: "Remove a fleet policy from all clusters at once",
  request: { params },
  responses: { 202: reply(policyStatusSchema, "The status. It turns 404 once every cluster has obeyed."), ...refusal },
});

export const fleetDiff = createRoute({
  method: "post",
  path: "/v1/clusters/{name}/fleet-diff",
  summary: "Tell what a fleet policy would do to one cluster. A read-only token may ask",
  request: { params: clusterParams, body: json(fleetDiffRequestSchema, "The change.") },
  responses: { 200: reply(fleetDiffSchema, "The differences."), ...waiting, ...refusal },
});
