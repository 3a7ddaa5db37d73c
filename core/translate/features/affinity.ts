import * as z from "zod";
import { spelled } from "../../common/phrases.ts";
import { inField, type Problem, unsupported } from "../../common/problem.ts";
import type { Forward } from "../model/http.ts";
import type { Upstream } from "../model/upstreams.ts";
import { upstreamsOf } from "../routing/handling.ts";
import { checkHeaderName } from "../values/headers.ts";
import { positiveCount } from "../values/schemas.ts";
import { cookieFields } from "../xds/headers.ts";
import { HASH_OF_CLIENT, hashedBy, type Json } from "../xds/messages.ts";
import { feature, narrowestWins } from "./feature.ts";
import { HASH_OF_COOKIE, keepsClients, namesPods, type StickyCookie, stickySteps } from "./sticky-cookie.ts";

/** One by cookie is made with `cookieAffinity`. A `sticky` one is an Ingress's. */
export type Affinity =
  | { kind: "cookie"; name: string; path: string; lifetimeSeconds: number }
  | StickyCookie
  | { kind: "address" }
  | { kind: "none" };

export function checkCookiePath(path: string): Problem | undefined {
  if (/^\/[!-:<-~]{0,1023}$/.test(path)) return undefined;
  return unsupported(`${JSON.stringify(path)} is not a valid cookie path.`);
}

/** With a lifetime of zero, the cookie lasts until the browser closes. */
function cookieAffinity(name: string, path = "/", lifetimeSeconds = 0): Affinity | Problem {
  if (checkHeaderName(name)) return unsupported(`${JSON.stringify(name)} cannot be the name of a cookie.`);
  return checkCookiePath(path) ?? { kind: "cookie", name, path, lifetimeSeconds };
}

/** A rule's own session persistence already keeps a client with its pod. */
function keeps(value: Affinity, { session }: Forward, upstream: Upstream): boolean {
  return !session && (value.kind === "sticky" ? keepsClients(value, upstream) : value.kind !== "none");
}

const hashes = (value: Affinity, forward: Forward): boolean =>
  upstreamsOf(forward).some((upstream) => keeps(value, forward, upstream));

export const affinity = feature({
  field: "affinity",
  schema: z
    .strictObject({
      type: z.enum(["Cookie", "ClientAddress", "None"]),
      cookie: z
        .strictObject({
          name: z.string().max(256).describe("The default is wakegate-affinity."),
          path: z.string().max(1024).describe("The default is /."),
          maxAgeSeconds: positiveCount.describe("Without it, the cookie lasts until the browser closes."),
        })
        .partial()
        .optional(),
    })
    .describe("Keeps a client with one pod."),
  whenInvalid: "ignore",
  merge: narrowestWins,
  resolve({ type, cookie }): Affinity | Problem {
    if (type !== "Cookie" && !cookie) return { kind: type === "None" ? "none" : "address" };
    const result =
      type === "Cookie"
        ? cookieAffinity(cookie?.name ?? "wakegate-affinity", cookie?.path, cookie?.maxAgeSeconds)
        : unsupported("Only the type Cookie takes these settings.");
    return inField("spec.affinity.cookie", result);
  },
  envoy: {
    filters: {
      answer: (value, clusterOf, forward) =>
        value.kind === "sticky" && forward ? stickySteps(value, forward, clusterOf) : [],
    },
    route(value, forward, action): Json | undefined {
      if (!hashes(value, forward)) return undefined;
      // Its cookie names the backend, so the hash chooses only the pod.
      if (value.kind === "sticky") return { hash_policy: [HASH_OF_COOKIE] };
      return hashedBy([value.kind === "cookie" ? { cookie: cookieFields(value) } : HASH_OF_CLIENT], action);
    },
    cluster: {
      settings(value, forward, upstream) {
        if (!keeps(value, forward, upstream)) return undefined;
        return { hashed: true, ...(value.kind === "sticky" && namesPods(value) && { hasSessions: true }) };
      },
      needsPods: true,
    },
  },
  describe: (value, forwards) => ({
    affinity: forwards.some((forward) => hashes(value, forward)) && spelled({ ...value, salts: undefined }),
  }),
});
