import { sortedBy } from "../../core/common/collections.ts";
import { ANY_HOST, covers } from "../../core/common/hostnames.ts";
import { type KubeObject, objectKey } from "../../core/common/kube-object.ts";
import { isProblem } from "../../core/common/problem.ts";
import {
  isAnnotationOn,
  nginxAnnotation,
  parseIngress,
  parseSnippet,
  preciseHostname,
} from "../../core/translate/index.ts";
import type { Scheme } from "./address.ts";
import { samplesOf } from "./samples.ts";

/** One request, which goes to both addresses. */
export interface Probe {
  method: "GET" | "OPTIONS";
  scheme: Scheme;
  host: string;
  path: string;
  /** One that the Ingress's CORS settings allow. Other requests come from a foreign one. */
  origin?: string | undefined;
  /** The keys of the Ingresses that it is for. */
  ingresses: string[];
  /** Whether any Ingress lists the host under `tls`. */
  hasCertificate: boolean;
}

export interface Plan {
  probes: Probe[];
  /** What no request could be made for. */
  gaps: string[];
}

/** Stands for a wildcard's label, and for whatever lies below a prefix. */
const FILLER = "wakegate-verify";
const UNKNOWN_HOST = `${FILLER}.invalid`;
export const FOREIGN_ORIGIN = `https://${UNKNOWN_HOST}`;

interface Written {
  path: string;
  kind: "exact" | "prefix" | "regex";
}

/** A request for each host and path of the Ingresses, as ingress-nginx reads them. */
export function planProbes(ingresses: readonly KubeObject[], schemes: readonly Scheme[]): Plan {
  const gaps: string[] = [];
  const parsed = sortedBy(ingresses, objectKey).flatMap((object) => {
    const spec = parseIngress(object);
    if (isProblem(spec)) gaps.push(`${objectKey(object)}: ${spec.message}`);
    return isProblem(spec) ? [] : [{ object, spec }];
  });
  // One Ingress with a pattern makes all paths of its hosts patterns.
  const withPatterns = new Set(
    parsed.flatMap(({ object, spec }) =>
      isAnnotationOn(object, "use-regex") || nginxAnnotation(object, "rewrite-target") ? spec.hosts : [],
    ),
  );
  const secured = parsed.flatMap(({ spec }) =>
    spec.tls.flatMap(({ hosts }) => (hosts.length > 0 ? hosts : spec.hosts)),
  );
  const [exactly, wildcards] = [new Set(secured), [...new Set(secured)].filter((host) => host.startsWith("*."))];

  const probes = new Map<string, Probe>();
  const add = (object: KubeObject, host: string, path: string): void => {
    const hasCertificate = exactly.has(host) || wildcards.some((wildcard) => covers(wildcard, host));
    for (const scheme of schemes) {
      for (const request of requestsFor(object)) {
        const id = [host, path, scheme, request.method, request.origin].join(" ");
        const probe = probes.get(id) ?? { ...request, scheme, host, path, hasCertificate, ingresses: [] };
        if (probe.ingresses.at(-1) !== objectKey(object)) probe.ingresses.push(objectKey(object));
        probes.set(id, probe);
      }
    }
  };
  for (const { object, spec } of parsed) {
    for (const host of spec.hosts) {
      const rules = spec.rules
        .filter((rule) => rule.host === host)
        .map(({ path, pathType }): Written => {
          const isPattern = withPatterns.has(host) && !/^[\w/.~-]+$/.test(path);
          return { path, kind: isPattern ? "regex" : pathType === "Exact" ? "exact" : "prefix" };
        });
      const paths = [...rules, ...snippetLocations(object)].flatMap((written) => {
        const found = pathsFor(written);
        if (found.length === 0) gaps.push(`${objectKey(object)}: found no path that matches ${written.path}`);
        return found;
      });
      for (const name of namesOf(object, host)) for (const path of ["/", ...paths]) add(object, name, path);
    }
  }
  return { probes: sortedBy([...probes], ([id]) => id).map(([, probe]) => probe), gaps: [...new Set(gaps)] };
}

function namesOf(ingress: KubeObject, host: string): string[] {
  if (host === ANY_HOST) return [UNKNOWN_HOST];
  const twin = host.startsWith("www.") ? host.slice("www.".length) : `www.${host}`;
  const aliases = nginxAnnotation(ingress, "server-alias")
    .toLowerCase()
    .split(/[\s,]+/);
  return [host, ...aliases, ...(isAnnotationOn(ingress, "from-to-www-redirect") ? [twin] : [])]
    .map((name) => name.replace(/^\*/, FILLER))
    .filter((name) => preciseHostname.safeParse(name).success);
}

function pathsFor({ path, kind }: Written): string[] {
  const paths = kind === "regex" ? samplesOf(path) : [path.startsWith("/") ? path : `/${path}`];
  const below = kind === "prefix" ? paths.map((each) => `${each.replace(/\/$/, "")}/${FILLER}`) : [];
  return [...paths, ...below].map((each) => each.toWellFormed().replace(/[^!-~]+|[?#]/g, encodeURIComponent));
}

/** These often close a path that no rule names. */
function snippetLocations(ingress: KubeObject): Written[] {
  return ["server-snippet", "configuration-snippet"].flatMap((name) => {
    const directives = parseSnippet(nginxAnnotation(ingress, name));
    return (isProblem(directives) ? [] : directives).flatMap(({ name, args }): Written[] => {
      const [, modifier = "", path = ""] = /^(=|~\*?|\^~)? ?(.*)$/s.exec(args.join(" ")) ?? [];
      if (name !== "location" || path.startsWith("@")) return [];
      if (!modifier.startsWith("~")) return [{ path, kind: modifier === "=" ? "exact" : "prefix" }];
      // Unlike a rule's, such a pattern may match anywhere in the path.
      return [{ path: /^[\^/]/.test(path) ? path : `/(?:${FILLER})?(?:${path})`, kind: "regex" }];
    });
  });
}

function requestsFor(ingress: KubeObject): Pick<Probe, "method" | "origin">[] {
  if (!isAnnotationOn(ingress, "enable-cors")) return [{ method: "GET" }];
  const allowed = nginxAnnotation(ingress, "cors-allow-origin")
    .split(",")
    .map((each) => each.trim().replace("://*", `://${FILLER}`))
    .find((each) => /^[a-z][\w+.-]*:\/\/[\w.:-]+$/i.test(each));
  const origins = allowed ? [undefined, allowed] : [undefined];
  return origins.flatMap((origin) => (["GET", "OPTIONS"] as const).map((method) => ({ method, origin })));
}
