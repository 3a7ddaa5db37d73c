import { namespaceOf } from "../../../common/kube-object.ts";
import { isProblem } from "../../../common/problem.ts";
import { affinity, checkCookiePath } from "../../features/affinity.ts";
import { balancing } from "../../features/balancing.ts";
import { markedFor, namesPods } from "../../features/sticky-cookie.ts";
import type { Backend, ValueMatch } from "../../model/http.ts";
import type { Policy } from "../../model/policies.ts";
import type { Upstream } from "../../model/upstreams.ts";
import { backendName } from "../../routing/words.ts";
import { unmetTlsPolicy } from "../../snapshot/services.ts";
import type { ClassLookups } from "../input.ts";
import { resolveBackend } from "./backends.ts";
import type { Canary } from "./nginx/canary.ts";
import type { NginxOptions } from "./nginx/options.ts";
import { encodePath } from "./paths.ts";
import { standInFor } from "./rule-errors.ts";
import type { Rule } from "./schema.ts";
import type { IngressRule } from "./served-ingress.ts";

/** Where those of a rule's requests go that have the headers. */
export interface Split {
  headers: ValueMatch[];
  backends: Backend[];
  /** How their pods are chosen. */
  policy: Policy;
}

/** The main rule or its canary, with its Service. */
interface Side extends IngressRule {
  upstream: Upstream | undefined;
}

type CanarySide = Side & Canary & { upstream: Upstream };

/** In ingress-nginx's order: the affinity cookie, the canary's header, its cookie, and then its weight. */
export function splitsOf(mainRule: IngressRule, canaryRule: IngressRule | undefined, lookups: ClassLookups): Split[] {
  const { nginx } = mainRule.ingress;
  const main = { ...mainRule, upstream: upstreamOf(mainRule, nginx, lookups) };
  const canary = canaryRule && usableCanary(canaryRule, main, lookups);
  const policy = { ...affinityOf(main, canary), ...balancingOf(main, canary) };
  const only = (side: Side, ...headers: ValueMatch[]): Split => ({ headers, backends: shareOf(side, 1), policy });
  if (!canary) return [only(main)];

  const { sticky } = nginx;
  const kept = sticky ? stickySides(main, canary).map((side) => only(side, markedFor(sticky.name, saltOf(side)))) : [];
  return [
    ...kept,
    ...canary.choices.map(({ header, isCanary }) => only(isCanary ? canary : main, header)),
    {
      headers: [],
      backends: [...shareOf(main, canary.total - canary.weight), ...shareOf(canary, canary.weight)],
      policy,
    },
  ];
}

function shareOf({ upstream }: Side, weight: number): Backend[] {
  if (weight === 0) return [];
  return [upstream ? { kind: "upstream", weight, upstream, changes: {} } : { kind: "unresolved", weight }];
}

function upstreamOf({ ingress, rule }: IngressRule, main: NginxOptions, lookups: ClassLookups): Upstream | undefined {
  const { canary, reaching } = ingress.nginx;
  // Through a cluster IP, a further try could meet the same pod.
  const triesOthers = main.retry?.once?.silent || main.retry?.codes.length;
  const pods = Boolean(canary || main.sticky || reaching?.balancing?.key || triesOthers);
  const found = resolveBackend(ingress.object, rule.backend, lookups, { pods });
  const problem = isProblem(found) ? found : unmetTlsPolicy(found);
  if (problem) ingress.findings.fail(problem, rule.field);
  if (isProblem(found)) return standInFor({ ingress, rule }, lookups);
  const changes = { ...main.upstream, ...(reaching?.byService && found.clusterIp && { byService: true as const }) };
  return Object.keys(changes).length > 0 ? lookups.upstreams.variant(found, changes) : found;
}

/** Nothing if it could not answer, or is never chosen. The main backend then gets every request, as in ingress-nginx. */
function usableCanary(canary: IngressRule, main: Side, lookups: ClassLookups): CanarySide | undefined {
  const { nginx } = canary.ingress;
  const upstream = upstreamOf(canary, main.ingress.nginx, lookups);
  if (!nginx.canary || !upstream || upstream.tls === "invalid") return undefined;
  if (main.upstream && backendName(main.upstream) === backendName(upstream)) return undefined;
  const sticky = nginx.canary.isSticky ? main.ingress.nginx.sticky : undefined;
  if (nginx.canary.weight + nginx.canary.choices.length === 0 && !sticky) return undefined;
  if (upstream.isEmpty) {
    lookups.upstreams.awaitPods(upstream);
    nginx.annotations.note("canary", `has no effect while Service ${upstream.service} has no ready pod.`);
    return undefined;
  }
  // Envoy cannot follow a script's choice of a pod through a cluster of clusters.
  const isByName = sticky ? namesPods(sticky) : nginx.reaching?.balancing?.key?.subsetSize;
  // With this, the proxy finds out by itself that the canary's last pod has gone.
  const fallback = isByName ? undefined : main.upstream && { upstream: main.upstream, afterTries: 0 };
  const covered = fallback ? lookups.upstreams.withClusterSettings(upstream, { fallback }, { byPod: true }) : upstream;
  return { ...canary, ...nginx.canary, upstream: covered };
}

function stickySides(main: Side, canary: CanarySide | undefined): Side[] {
  return [main, ...(canary?.isSticky ? [canary] : [])].filter(({ upstream }) => upstream);
}

/** ingress-nginx's name for the backend, from which it makes its cookies. */
function saltOf({ ingress, rule }: Side): string {
  const { name, port } = rule.backend.service ?? {};
  return `${namespaceOf(ingress.object)}-${name}-${port?.name || port?.number}`;
}

function affinityOf(main: Side, canary: CanarySide | undefined): Policy {
  const { sticky } = main.ingress.nginx;
  if (!sticky) return {};
  const salts = stickySides(main, canary).map((side) => [side.upstream && backendName(side.upstream), saltOf(side)]);
  const path = sticky.path ?? cookiePath(main.rule);
  return affinity.of({ ...sticky, path, keepsBackend: canary && true, salts: Object.fromEntries(salts) });
}

/** A browser would never send back a cookie whose path is a regular expression. */
function cookiePath({ path }: Rule): string {
  const encoded = encodePath(path);
  return /[$()*+?[\\^{|]/.test(path) || checkCookiePath(encoded) ? "/" : encoded;
}

function balancingOf(main: Side, canary: CanarySide | undefined): Policy {
  const usual = main.ingress.nginx.reaching?.balancing;
  const own = canary?.ingress.nginx.reaching?.balancing;
  if (!canary || !(usual ?? own)) return balancing.of(usual);
  return balancing.of({ ...usual, canary: { ...own, backend: backendName(canary.upstream) } });
}
