import { OpenAPIHono } from "@hono/zod-openapi";
import type { Context } from "hono";
import { bodyLimit } from "hono/body-limit";
import { contextStorage } from "hono/context-storage";
import { HTTPException } from "hono/http-exception";
import pLimit from "p-limit";
import { MANIFEST_VERSION } from "../../core/common/manifest-version.ts";
import { describeError } from "../../core/kube/errors.ts";
import type { Logger } from "../../core/reconcile/context.ts";
import { type Cluster, DuplicateClusterError } from "../../core/store/clusters.ts";
import { TooLargeError } from "../../core/store/inquiries.ts";
import { SealingError } from "../../core/store/sealing.ts";
import { NewerFormatError } from "../../core/store/table.ts";
import type { ApiServices } from "../services/services.ts";
import { wake } from "../services/wake.ts";
import { StillWaiting } from "./ask-agent.ts";
import { addTokenRoute, requireToken } from "./auth.ts";
import { clusterDetails, clusterInfo } from "./cluster-info.ts";
import { addDoctorRoute } from "./doctor.ts";
import { addFleetPolicyRoutes } from "./fleet-policies.ts";
import { addHistoryRoutes } from "./history.ts";
import { addQuestionRoutes } from "./questions.ts";
import {
  change,
  clusterNamed,
  pageOfClusters,
  register,
  replaceAgent,
  replaceCredentials,
  reseal,
  unregister,
} from "./registry.ts";
import * as routes from "./routes.ts";
import type { ClusterInfo } from "./schemas.ts";
import { scopeOf, scopes } from "./scope.ts";

const MAX_BODY_BYTES = 1024 * 1024;
const CONCURRENT_READS = 25;

function answerError(error: Error, c: Context, logger: Logger): Response {
  if (error instanceof StillWaiting) {
    return c.json({ waitingFor: error.message }, 202, { "retry-after": String(error.retrySeconds) });
  }
  if (error instanceof HTTPException) return c.json({ error: error.message }, error.status);
  if (error instanceof TooLargeError) return c.json({ error: error.message }, 413);
  if (error instanceof DuplicateClusterError) {
    // The message would name a cluster that a limited token may not see.
    const isLimited = c.get("selector") !== undefined;
    return c.json(
      { error: isLimited ? "this cluster, or one of this name, is already registered" : error.message },
      409,
    );
  }
  if (error instanceof SealingError || error instanceof NewerFormatError) return c.json({ error: error.message }, 503);
  logger.error({ method: c.req.method, path: c.req.path, error: describeError(error) }, "request failed");
  return c.json({ error: "the request failed; the function's log has the cause" }, 500);
}

function addClusterRoutes(api: OpenAPIHono, services: ApiServices): void {
  const info = (cluster: Cluster): Promise<ClusterInfo> => clusterInfo(services, cluster);
  const named = ({ name }: { name: string }): Promise<Cluster> => clusterNamed(services, name);

  api.openapi(routes.listClusters, async (c) => {
    const { clusters, next } = await pageOfClusters(services, c.req.valid("query"), scopeOf(c));
    return c.json({ clusters: await pLimit(CONCURRENT_READS).map(clusters, info), next }, 200);
  });
  api.openapi(routes.addCluster, async (c) => c.json(await info(await register(services, c.req.valid("json"))), 201));
  api.openapi(routes.getCluster, async (c) => {
    const cluster = await named(c.req.valid("param"));
    return c.json(await clusterDetails(services, cluster), 200);
  });
  api.openapi(routes.changeCluster, async (c) => {
    return c.json(await info(await change(services, await named(c.req.valid("param")), c.req.valid("json"))), 200);
  });
  api.openapi(routes.replaceCredentials, async (c) => {
    return c.json(
      await info(await replaceCredentials(services, await named(c.req.valid("param")), c.req.valid("json"))),
      200,
    );
  });
  api.openapi(routes.replaceAgent, async (c) => {
    return c.json(
      await info(await replaceAgent(services, await named(c.req.valid("param")), c.req.valid("json"))),
      200,
    );
  });
  api.openapi(routes.resyncCluster, async (c) => {
    const before = await info(await named(c.req.valid("param")));
    if (before.paused) throw new HTTPException(409, { message: `${before.name} is paused; resume it first` });
    await wake(services, before.id);
    return c.json(before, 202);
  });
  api.openapi(routes.removeCluster, async (c) => {
    await unregister(services, await named(c.req.valid("param")));
    return c.body(null, 204);
  });
  api.openapi(routes.reseal, async (c) => c.json(await reseal(services, c.req.valid("query")), 200));
}

/** The admin API, under `/v1`. */
export function adminApi(services: ApiServices): OpenAPIHono {
  const api = new OpenAPIHono({
    defaultHook(result): void {
      if (result.success) return;
      const problems = result.error.issues.map(({ path, message }) => `${path.join(".") || "body"}: ${message}`);
      throw new HTTPException(400, { message: problems.join("; ") });
    },
  });
  const tooLarge = (c: Context): Response => c.json({ error: `the body is larger than ${MAX_BODY_BYTES} bytes` }, 413);
  api.use(async (c, next) => {
    await next();
    const { method, path } = c.req;
    // Without a token, the path is a stranger's text.
    const [role, selector] = [c.get("role"), c.get("selector")];
    if (role && method !== "GET" && !(c.error instanceof StillWaiting))
      services.logger.info({ method, path, role, selector, status: c.res.status }, "admin request");
  });
  api.use(requireToken(services.tokens), bodyLimit({ maxSize: MAX_BODY_BYTES, onError: tooLarge }));
  api.route("/", scopes(services.table));
  // So that `inquire` finds the request's ticket, whichever route asks.
  api.use(contextStorage());
  api.onError((error, c) => answerError(error, c, services.logger));
  api.notFound((c) => c.json({ error: "no such route; see /v1/openapi.json" }, 404));

  const groups = [addClusterRoutes, addQuestionRoutes, addHistoryRoutes, addDoctorRoute, addFleetPolicyRoutes];
  for (const add of groups) add(api, services);
  addTokenRoute(api);
  api.openapi(routes.getInstallation, (c) => {
    const { controllerName, proxyImage, proxyReplicas, doorbell = { url: new URL(c.req.url).origin } } = services;
    return c.json({ controllerName, proxyImage, proxyReplicas, doorbell, manifestVersion: MANIFEST_VERSION }, 200);
  });
  api.openAPIRegistry.registerComponent("securitySchemes", "token", { type: "http", scheme: "bearer" });
  api.doc31("/v1/openapi.json", {
    openapi: "3.1.0",
    info: { title: "Wakegate admin API", version: "1" },
    security: [{ token: [] }],
  });
  return api;
}
