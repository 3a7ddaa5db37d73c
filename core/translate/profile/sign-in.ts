import * as z from "zod";
import type { DeepReadonly } from "../../common/collections.ts";

const text = (most: number): z.ZodString => z.string().min(1).max(most);

/** Each is read as the annotation that it stands for, so a mistake closes only the Ingresses that it would guard. */
const globalAuth = z.strictObject({
  url: text(4096).describe("As `auth-url`. It may name any Service or host."),
  method: text(16).optional().describe("As `auth-method`."),
  signIn: text(4096).optional().describe("As `auth-signin`."),
  signInRedirectParam: text(256).optional().describe("As `auth-signin-redirect-param`."),
  responseHeaders: z.array(text(256)).max(64).optional().describe("As `auth-response-headers`."),
  requestRedirect: text(4096).optional().describe("As `auth-request-redirect`."),
  snippet: text(16_384).optional().describe("As `auth-snippet`."),
  cacheKey: text(1024).optional().describe("As `auth-cache-key`."),
  cacheDuration: text(1024).optional().describe("As `auth-cache-duration`."),
  alwaysSetCookie: z.boolean().optional().describe("As `auth-always-set-cookie`."),
});
export type GlobalAuth = DeepReadonly<z.output<typeof globalAuth>>;

/** The fields of `spec.ingress` that tell how clients sign in. */
export const SIGN_IN_FIELDS = {
  authHosts: z
    .array(z.string().regex(/^[a-z0-9][a-z0-9.-]{0,253}(:[0-9]{1,5})?$/, "Must be a host, with or without a port"))
    .max(256)
    .optional()
    .describe(
      "What any Ingress's `auth-url` may ask: a Service as `NAME.NAMESPACE.svc`, or a host outside the cluster. With `:PORT`, only that port.",
    ),
  globalAuth: globalAuth
    .optional()
    .describe('Guards each Ingress that has neither an `auth-url` nor `enable-global-auth: "false"`.'),
  noAuthLocations: z
    .array(text(1024).startsWith("/"))
    .max(256)
    .optional()
    .describe("A rule whose path starts with one of these is exempt from `globalAuth`, `auth-url` and `auth-secret`."),
};
