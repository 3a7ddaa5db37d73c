import { createRoute, type OpenAPIHono } from "@hono/zod-openapi";
import { refusal, reply } from "./routes.ts";
import { type TokenInfo, tokenSchema } from "./schemas.ts";

declare module "hono" {
  interface ContextVariableMap {
    /** Set by `requireToken`. */
    role: TokenInfo["role"];
  }
}

const getToken = createRoute({
  method: "get",
  path: "/v1/token",
  summary: "What the caller's token may do",
  responses: { 200: reply(tokenSchema, "Its role."), ...refusal },
});

export function addTokenRoute(api: OpenAPIHono): void {
  api.openapi(getToken, (c) => c.json({ role: c.get("role") }, 200));
}
