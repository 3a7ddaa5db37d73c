import * as z from "zod";
import { memoize } from "../../../common/collections.ts";
import { ANY_HOST } from "../../../common/hostnames.ts";
import type { KubeObject } from "../../../common/kube-object.ts";
import { isProblem, type Problem, parseOr } from "../../../common/problem.ts";
import { hostname } from "../../values/schemas.ts";

const host = z.union([z.literal(""), hostname], 'Must be a lower-case DNS name without a port, or "*." and one');

const backend = z.object({
  service: z
    .object({ name: z.string(), port: z.object({ name: z.string().optional(), number: z.int().optional() }) })
    .optional(),
});
export type BackendSpec = z.output<typeof backend>;

const path = z.object({
  path: z.string().default(""),
  pathType: z.enum(["Exact", "Prefix", "ImplementationSpecific"]),
  backend,
});

const ingress = z.object({
  spec: z.object({
    defaultBackend: backend.optional(),
    tls: z.array(z.object({ hosts: z.array(hostname).default([]), secretName: z.string().optional() })).default([]),
    rules: z
      .array(z.object({ host: host.default(""), http: z.object({ paths: z.array(path) }).optional() }))
      .default([]),
  }),
});

export interface Rule extends z.output<typeof path> {
  /** Where it stands in the Ingress. */
  field: string;
  host: string;
  /** It stands for a default backend. */
  isDefault?: boolean;
}

export function defaultRule(host: string, backend: BackendSpec): Rule {
  return { field: "spec.defaultBackend", host, path: "/", pathType: "Prefix", backend, isDefault: true };
}

export interface IngressSpec {
  rules: Rule[];
  /** Those of its rules, with or without paths. An Ingress with only a default backend is for any host. */
  hosts: string[];
  defaultBackend?: BackendSpec | undefined;
  tls: { hosts: string[]; secretName?: string | undefined }[];
}

export const parseIngress = memoize((object: KubeObject): IngressSpec | Problem => {
  const parsed = parseOr(ingress, object, "Invalid");
  if (isProblem(parsed)) return parsed;
  const { rules, defaultBackend, tls } = parsed.spec;
  return {
    rules: rules.flatMap(({ host, http }, ruleIndex) =>
      (http?.paths ?? []).map((each, pathIndex) => ({
        ...each,
        path: each.path || "/",
        host: host || ANY_HOST,
        field: `spec.rules[${ruleIndex}].http.paths[${pathIndex}]`,
      })),
    ),
    hosts: rules.length > 0 ? [...new Set(rules.map(({ host }) => host || ANY_HOST))] : [ANY_HOST],
    defaultBackend,
    tls,
  };
});
