import { createRoute, type OpenAPIHono } from "@hono/zod-openapi";
import type { MiddlewareHandler } from "hono";
import { HTTPException } from "hono/http-exception";
import { bearerOf, hashSecret, matchesHash } from "../doorbell/secret.ts";
import type { ApiTokens } from "../services/environment.ts";
import { refusal, reply } from "./route-parts.ts";
import { type TokenInfo, tokenSchema } from "./schemas.ts";

/** Compares hashes, and all of them, so that the time tells nothing of a token's length, content or place. */
function isAmong(token: string, hashes: string[]): boolean {
  return hashes.filter((hash) => matchesHash(token, hash)).length > 0;
}

/** These questions have a body, but change nothing. */
const QUESTION = /^\/v1\/(?:clusters\/[^/]+\/(?:explain|diff|fleet-diff)|fleet\/policies\/[^/]+\/plan)$/;

/** A read-only token may only read. Without any configured token, everything is refused. */
export function requireToken(tokens: ApiTokens): MiddlewareHandler {
  const [admin, read] = [tokens.admin.map(hashSecret), tokens.read.map(hashSecret)];
  const scoped = (tokens.scoped ?? []).map(({ token, selector }) => ({ hash: hashSecret(token), selector }));
  return async (c, next) => {
    const token = bearerOf(c.req.header("authorization"));
    const [scope] = scoped.filter(({ hash }) => matchesHash(token, hash));
    const [isAdmin, isReader] = [isAmong(token, admin) || scope !== undefined, isAmong(token, read)];
    if (!isAdmin && !isReader) {
      c.header("www-authenticate", "Bearer");
      const message =
        admin.length + read.length + scoped.length > 0
          ? "a valid bearer token is needed"
          : "no token is configured; set WAKEGATE_ADMIN_TOKENS";
      throw new HTTPException(401, { message });
    }
    c.set("role", isAdmin ? "admin" : "read");
    c.set("selector", scope?.selector);
    if (!isAdmin && c.req.method !== "GET" && c.req.method !== "HEAD" && !QUESTION.test(c.req.path))
      throw new HTTPException(403, { message: "this token is read-only" });
    c.header("cache-control", "no-store");
    await next();
  };
}

declare module "hono" {
  interface ContextVariableMap {
    /** Set by `requireToken`. */
    role: TokenInfo["role"];
    selector: TokenInfo["selector"];
  }
}

const getToken = createRoute({
  method: "get",
  path: "/v1/token",
  summary: "What the caller's token may do",
  responses: { 200: reply(tokenSchema, "Its role, and its limit."), ...refusal },
});

export function addTokenRoute(api: OpenAPIHono): void {
  api.openapi(getToken, (c) => c.json({ role: c.get("role"), selector: c.get("selector") }, 200));
}
