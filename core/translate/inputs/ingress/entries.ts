import { ANY_HOST } from "../../../common/hostnames.ts";
import { namespaceOf, objectKey, seniority } from "../../../common/kube-object.ts";
import { isProblem, type Problem } from "../../../common/problem.ts";
import { hasGuard } from "../../features/index.ts";
import type { HttpEntry, PathMatch } from "../../model/http.ts";
import { EVERY_REQUEST } from "../../routing/handling.ts";
import { LAST_RESORT } from "../../routing/precedence.ts";
import type { ClassLookups } from "../input.ts";
import type { Canaries } from "./canaries.ts";
import { stricterCheck } from "./client-checks.ts";
import { type Branch, branchesOf, NOT_SERVED } from "./handling.ts";
import { redirectToHttps } from "./https-redirects.ts";
import type { ClientCheck } from "./nginx/client-certificates.ts";
import { NGINX_DEFAULTS } from "./nginx/proxying.ts";
import { hasSteeringSnippet } from "./nginx/snippets/sources.ts";
import { enclosingPath, pathsOf } from "./paths.ts";
import { errorPolicy } from "./rule-errors.ts";
import { type IngressRule, type ServedIngress, scopeOf } from "./served-ingress.ts";
import type { TlsHosts } from "./tls-hosts.ts";

/** What a Gateway's Ingresses decide together. */
export interface SharedByIngresses {
  lookups: ClassLookups;
  tlsHosts: TlsHosts;
  httpsPort: number;
  regexScopes: ReadonlySet<string>;
  regexExcesses: ReadonlyMap<ServedIngress, Problem>;
  clientChecks: ReadonlyMap<string, ClientCheck>;
  canaries: Canaries;
  /** By host, the namespace of the oldest rule for the path `/`. */
  rootHolders: ReadonlyMap<string, string>;
  /** Those with a `server-snippet`, which `app-root` comes after. */
  snippetScopes: ReadonlySet<string>;
}

/** Entries of one Ingress for one host. */
export interface HostEntries {
  ingress: ServedIngress;
  host: string;
  /** The rule that they are all made from, if there is one. */
  rule?: IngressRule["rule"];
  entries: HttpEntry[];
}

const CLOSED: Branch[] = [{ headers: [], handling: NOT_SERVED }];

export function ruleEntries(main: IngressRule, around: SharedByIngresses): HostEntries {
  const { ingress, rule } = main;
  const { nginx, findings } = ingress;
  const scope = scopeOf(ingress, rule.host);
  if (nginx.canary && !around.canaries.closed.has(rule)) return entriesOf(main, [], [], around);

  const clients = stricterCheck(nginx.clients, around.clientChecks.get(scope));
  const isSteered = !rule.isDefault && hasSteeringSnippet(nginx);
  const isGuarded = Boolean(
    findings.isRefused || isSteered || clients || hasGuard(nginx.policy) || nginx.guardsFor?.(rule).length,
  );
  const isRegex = around.regexScopes.has(scope);
  const excess = isRegex ? around.regexExcesses.get(ingress) : undefined;
  const paths = rule.isDefault ? [EVERY_REQUEST.path] : (excess ?? pathsOf(rule, isRegex, isGuarded));
  if (!isProblem(paths)) {
    return entriesOf(main, paths, branchesOf(main, around.canaries.paired.get(rule), clients, around.lookups), around);
  }
  findings.fail(paths, rule.field);
  return entriesOf(main, isGuarded ? [enclosingPath(rule)] : [], CLOSED, around);
}

/** Ingresses must come oldest first. */
export function rootHolders(ingresses: readonly ServedIngress[]): Map<string, string> {
  const roots = ingresses.flatMap(({ object, spec }) =>
    spec.rules.filter(({ path }) => path === "/").map(({ host }) => [host, namespaceOf(object)] as const),
  );
  return new Map(roots.reverse());
}

export function appRootEntries(ingress: ServedIngress, around: SharedByIngresses): HostEntries[] {
  const { appRoot: action } = ingress.nginx;
  if (!action || ingress.findings.isRefused) return [];
  const branch = { headers: [], handling: { action, changes: {}, guards: [] } };
  const namespace = namespaceOf(ingress.object);
  const isWritten = (host: string): boolean =>
    host !== ANY_HOST || ingress.spec.rules.some((rule) => rule.host === host);
  return ingress.spec.hosts.filter(isWritten).flatMap((host) => {
    const rule = { field: "app-root", host, path: "/", pathType: "Exact", backend: {} } as const;
    if ((around.rootHolders.get(rule.host) ?? namespace) !== namespace) {
      ingress.findings.warn("Conflicted", `app-root is ignored for ${rule.host}: another namespace serves its path /.`);
      return [];
    }
    if (around.snippetScopes.has(scopeOf(ingress, host))) return [];
    return entriesOf({ ingress, rule }, [{ kind: "exact", value: "/" }], [branch], around);
  });
}

function entriesOf(
  { ingress, rule }: IngressRule,
  paths: readonly PathMatch[],
  branches: readonly Branch[],
  { tlsHosts, httpsPort, lookups }: SharedByIngresses,
): HostEntries {
  const { object, nginx, findings } = ingress;
  const { host, field, isDefault } = rule;
  const source = objectKey(object);
  const common = {
    source,
    name: `${source}/${field}`,
    seniority: `${isDefault || nginx.canary ? LAST_RESORT : ""}${seniority(object)}`,
    trustsForwardingHeaders: true,
    ...(nginx.annotations.values.size > 0 &&
      !findings.isRefused && {
        policy: { ...nginx.policy, ...nginx.timeouts, ...nginx.telemetry, ...errorPolicy({ ingress, rule }, lookups) },
        defaults: NGINX_DEFAULTS,
      }),
  };
  const wildcard = host.startsWith("*") && host !== ANY_HOST ? { oneLabelOf: host } : {};
  const isRedirected =
    !findings.isRefused &&
    (nginx.toHttps === "always" || (nginx.toHttps === "with-certificate" && tlsHosts.wantsTls(ingress, host)));
  const entries = paths
    .flatMap((path) =>
      branches.map(({ headers, handling, policy }) => ({
        ...common,
        ...(Object.keys(policy ?? {}).length > 0 && { policy: { ...common.policy, ...policy } }),
        match: { path, headers, query: [], ...wildcard },
        handling,
        ...(headers.length > 0 && { isBranch: true }),
      })),
    )
    .flatMap((entry) =>
      isRedirected ? [...redirectToHttps(entry, httpsPort, nginx.dropsTrailingSlash), entry] : entry,
    );
  return { ingress, host, rule, entries };
}
