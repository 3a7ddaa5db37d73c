import * as z from "zod";
import { ANY_HOST } from "../../common/hostnames.ts";
import type { KubeObject } from "../../common/kube-object.ts";
import { listOrEmpty } from "../../common/lenient.ts";
import { isProblem } from "../../common/problem.ts";
import { takesPath } from "../../traffic/matcher.ts";
import { pathMatch } from "../../translate/index.ts";
import type { HttpEntry, PathMatch } from "../../translate/model/http.ts";

/** What a rule of an object asks for, read leniently, since the model holds nothing of one that is not served. */
export interface WrittenRule {
  rule?: string;
  hosts: string[];
  /** With none, any path. */
  paths: { type: string; value: string }[];
}

const names = listOrEmpty(z.string());
const path = z.object({ type: z.string().catch("PathPrefix"), value: z.string().catch("/") });
const ingressPath = z.object({ pathType: z.string().catch(""), path: z.string().catch("/") });

const specSchema = z.object({
  hostnames: names,
  hosts: names,
  host: z.string().optional().catch(undefined),
  rules: listOrEmpty(
    z.object({
      matches: listOrEmpty(z.object({ path: path.prefault({ type: "PathPrefix", value: "/" }) })),
      host: z.string().catch(""),
      http: z.object({ paths: listOrEmpty(ingressPath) }).catch({ paths: [] }),
    }),
  ),
});
const publishedSchema = z.object({ published: z.object({ host: z.string() }) });

const PATH_KINDS: Record<string, PathMatch["kind"]> = { Exact: "exact", PathPrefix: "prefix", Prefix: "prefix" };

export function writtenRulesOf({ kind, spec: given, status }: KubeObject): WrittenRule[] {
  const spec = specSchema.safeParse(given).data;
  if (!spec) return [];
  if (kind === "StaticRoute") return [{ hosts: spec.hosts, paths: [] }];
  if (kind === "Exposure") {
    const host = spec.host ?? publishedSchema.safeParse(status).data?.published.host;
    // One that is linked only borrows its host.
    return host && Object(given).mode !== "linked" ? [{ hosts: [host], paths: [] }] : [];
  }
  if (kind === "Ingress") {
    return spec.rules.flatMap(({ host, http }, position) =>
      http.paths.map((each, index) => ({
        rule: `spec.rules[${position}].http.paths[${index}]`,
        hosts: [host || ANY_HOST],
        paths: [{ type: each.pathType, value: each.path }],
      })),
    );
  }
  const hosts = spec.hostnames.length > 0 ? spec.hostnames : [ANY_HOST];
  if (spec.rules.length === 0) return [{ hosts, paths: [] }];
  return spec.rules.map(({ matches }, index) => ({
    rule: `spec.rules[${index}]`,
    hosts,
    paths: matches.map((match) => match.path),
  }));
}

/** A pattern may be the very fault, or cost too much to run, so it is judged by the plain text that it starts with. */
export function mayMatch({ paths }: WrittenRule, requested: string): boolean {
  const fits = ({ type, value }: WrittenRule["paths"][number]): boolean => {
    const kind = Object.hasOwn(PATH_KINDS, type) ? PATH_KINDS[type] : undefined;
    const match = kind && pathMatch(kind, value);
    if (match && !isProblem(match)) return takesPath(match, { kind: "exact", value: requested });
    return requested.startsWith(/^\^?([\w/~-]{0,200}(?![?*{]))/.exec(value)?.[1] ?? "");
  };
  return paths.length === 0 || paths.some(fits);
}

/** Where an entry's rule stands in its object. An object that is a single rule has no such place. */
export function ruleOf({ source, name }: HttpEntry): string | undefined {
  return name.slice(source.length + 1).replace(/^rule\/(\d+)$/, "spec.rules[$1]") || undefined;
}
