import { OpenAPIHono } from "@hono/zod-openapi";
import type { Context } from "hono";
import { bodyLimit } from "hono/body-limit";
import { contextStorage } from "hono/context-storage";
import { HTTPException } from "hono/http-exception";
import { MANIFEST_VERSION } from "../../core/common/manifest-version.ts";
import { describeError } from "../../core/kube/errors.ts";
import type { Logger } from "../../core/reconcile/context.ts";
import { DuplicateClusterError } from "../../core/store/clusters.ts";
import { TooLargeError } from "../../core/store/inquiries.ts";
import { SealingError } from "../../core/store/sealing.ts";
import { NewerFormatError } from "../../core/store/table.ts";
import type { ApiServices } from "../services/services.ts";
import { StillWaiting } from "./ask-agent.ts";
import { addTokenRoute, requireToken } from "./auth.ts";
import { getInstallation } from "./cluster-routes.ts";
import { addClusterRoutes } from "./clusters.ts";
import { addDoctorRoute } from "./doctor.ts";
import { addFleetPolicyRoutes } from "./fleet-policies.ts";
import { addHistoryRoutes } from "./history.ts";
import { addQuestionRoutes } from "./questions.ts";
import { scopes } from "./scope.ts";

const MAX_BODY_BYTES = 1024 * 1024;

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
  api.openapi(getInstallation, (c) => {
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
