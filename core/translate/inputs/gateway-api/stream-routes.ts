import * as z from "zod";
import { memoize } from "../../../common/collections.ts";
import { type KubeObject, objectKey, seniority } from "../../../common/kube-object.ts";
import { portNumber } from "../../../common/name-formats.ts";
import { isProblem, isValid, type Problem, parseOr } from "../../../common/problem.ts";
import type { StreamRoute } from "../../model/listeners.ts";
import type { Backends } from "../../snapshot/backends.ts";
import { unmetTlsPolicy } from "../../snapshot/services.ts";
import { hostname, referenceFields } from "../../values/schemas.ts";

const backendRef = z.object({
  ...referenceFields("", "Service"),
  port: portNumber.optional(),
  weight: z.int().min(0).max(1_000_000).default(1),
});

// Before v1, a TLSRoute could leave out its hostnames, and all three kinds could have several rules.
const routeSchema = z.object({
  spec: z.object({
    hostnames: z.array(hostname).default([]),
    rules: z
      .array(z.object({ backendRefs: z.array(backendRef).max(16).default([]) }))
      .max(16)
      .default([]),
  }),
});

const parseRoute = memoize((object: KubeObject) => parseOr(routeSchema, object, "UnsupportedValue"));

/** What a TLSRoute, TCPRoute or UDPRoute contributes, whichever parents it attaches to. */
export interface StreamContent {
  hostnames: string[];
  rejected?: Problem | undefined;
  partiallyInvalid?: undefined;
  unresolved: Problem[];
  /** What a listener that terminates TLS adds to `unresolved`. */
  unmetTlsPolicies(): Problem[];
  warnings: Problem[];
  /** A BackendTLSPolicy applies only behind a listener that terminates TLS. */
  routeBehind(listener: { terminates: boolean }): StreamRoute;
}

export function resolveStreamRoute(object: KubeObject, backends: Backends): StreamContent {
  const parsed = parseRoute(object);
  const { hostnames, rules } = isProblem(parsed) ? { hostnames: [], rules: [] } : parsed.spec;
  // Rules have no matches, so their backends share the traffic.
  const refs = rules.flatMap(({ backendRefs }) => backendRefs);
  const carries = object.kind === "UDPRoute" ? "udp" : "tcp";
  return {
    hostnames: object.kind === "TLSRoute" ? [...new Set(hostnames)] : [],
    rejected: isProblem(parsed) ? parsed : undefined,
    unresolved: refs.map((ref) => backends.resolve(object, ref, { carries })).filter(isProblem),
    unmetTlsPolicies: (): Problem[] =>
      refs
        .map((ref) => backends.resolve(object, ref, { carries: "terminated" }))
        .filter(isValid)
        .flatMap((upstream) => unmetTlsPolicy(upstream) ?? []),
    warnings: [],
    routeBehind: ({ terminates }: { terminates: boolean }): StreamRoute => ({
      source: objectKey(object),
      seniority: seniority(object),
      backends: refs
        .filter(({ weight }) => weight > 0)
        .map((ref) => {
          const upstream = backends.resolve(object, ref, { carries: terminates ? "terminated" : carries });
          return { weight: ref.weight, upstream: isProblem(upstream) ? undefined : upstream };
        }),
    }),
  };
}
