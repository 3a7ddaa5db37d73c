import { createRoute } from "@hono/zod-openapi";
import { json, params, refusal, reply } from "./route-parts.ts";
import {
  agentInputSchema,
  clusterChangeSchema,
  clusterPageSchema,
  clusterSchema,
  credentialsSchema,
  installationSchema,
  newClusterSchema,
  pageQuerySchema,
  resealPageSchema,
} from "./schemas.ts";

const oneCluster = { 200: reply(clusterSchema, "The cluster and its status."), ...refusal };

export const getInstallation = createRoute({
  method: "get",
  path: "/v1/installation",
  summary: "What a cluster's manifests must say",
  responses: { 200: reply(installationSchema, "The controller's name and the doorbell's address."), ...refusal },
});

export const listClusters = createRoute({
  method: "get",
  path: "/v1/clusters",
  summary: "List the clusters",
  request: { query: pageQuerySchema },
  responses: { 200: reply(clusterPageSchema, "One page, in the order of the ids."), ...refusal },
});

export const addCluster = createRoute({
  method: "post",
  path: "/v1/clusters",
  summary: "Register a cluster, once a worker has reached it, or one with an agent",
  request: { body: json(newClusterSchema, "The cluster, whose manifests are installed.") },
  responses: { 201: oneCluster[200], ...refusal },
});

export const getCluster = createRoute({
  method: "get",
  path: "/v1/clusters/{name}",
  summary: "Get a cluster",
  request: { params },
  responses: oneCluster,
});

export const changeCluster = createRoute({
  method: "patch",
  path: "/v1/clusters/{name}",
  summary: "Change a cluster's settings or doorbell secret, or pause or resume it",
  request: { params, body: json(clusterChangeSchema, "The fields to change.") },
  responses: oneCluster,
});

export const removeCluster = createRoute({
  method: "delete",
  path: "/v1/clusters/{name}",
  summary: "Forget a cluster. Nothing in it is touched",
  request: { params },
  responses: { 204: { description: "It is forgotten." }, ...refusal },
});

export const resyncCluster = createRoute({
  method: "post",
  path: "/v1/clusters/{name}/resync",
  summary: "Queue a pass",
  request: { params },
  responses: { 202: reply(clusterSchema, "The cluster, as it was before the pass."), ...refusal },
});

export const replaceCredentials = createRoute({
  method: "put",
  path: "/v1/clusters/{name}/credentials",
  summary: "Replace a cluster's credentials, once a worker has reached it with them",
  description: "A cluster with an agent goes back to the workers.",
  request: { params, body: json(credentialsSchema, "The new credentials.") },
  responses: oneCluster,
});

export const replaceAgent = createRoute({
  method: "put",
  path: "/v1/clusters/{name}/agent",
  summary: "Give a cluster's agent a new token, or hand the cluster to an agent",
  description: "The old token, or the workers with the stored credentials, go on until the new token is first used.",
  request: { params, body: json(agentInputSchema, "The agent.") },
  responses: oneCluster,
});

export const reseal = createRoute({
  method: "post",
  path: "/v1/reseal",
  summary: "Seal stored credentials with the newest key",
  request: { query: pageQuerySchema },
  responses: { 200: reply(resealPageSchema, "The outcome for one page of clusters."), ...refusal },
});
