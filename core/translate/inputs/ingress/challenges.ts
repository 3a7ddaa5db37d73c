import { objectKey, seniority } from "../../../common/kube-object.ts";
import { isProblem, isValid } from "../../../common/problem.ts";
import { addresses } from "../../features/addresses.ts";
import { CLIENT_HEADERS } from "../../guards/client-certificate.ts";
import type { AddressGuard } from "../../model/guards.ts";
import type { Handling, HttpEntry, PathMatch } from "../../model/http.ts";
import type { MessageChanges } from "../../model/messages.ts";
import { questionIn } from "../../routing/guards.ts";
import { combineChanges, forwardTo } from "../../routing/handling.ts";
import { ACME_PATH, ANY_CHALLENGE, ONE_TOKEN } from "../../routing/patterns.ts";
import { requestChanges } from "../../values/headers.ts";
import { parseCidrs } from "../../values/ranges.ts";
import type { ClassLookups } from "../input.ts";
import { resolveBackend } from "./backends.ts";
import type { HostEntries } from "./entries.ts";
import { type Annotations, list } from "./nginx/annotations.ts";
import type { NginxOptions } from "./nginx/options.ts";
import { hasSteeringSnippet } from "./nginx/snippets/sources.ts";
import { encodePath } from "./paths.ts";
import type { IngressSpec, Rule } from "./schema.ts";
import type { ServedIngress } from "./served-ingress.ts";

// An authority checks an ACME challenge over plain HTTP and with no credentials. As in nginx, a rule that was written
// for challenges meets its own Ingress's address lists and no other guard. Here that holds only for a GET of a token.

const EVERY_TOKEN = /^\/?(?:\.[*+]|\(\.[*+]\))?$/;
/** cert-manager's name for a solver's Service. */
const SOLVER = /^cm-acme-http-solver-/;

function afterAcmePath({ path }: Rule): string | undefined {
  const literal = path.replaceAll("\\.", ".");
  return literal.startsWith(ACME_PATH) ? literal.slice(ACME_PATH.length) : undefined;
}

const isForOneToken = (rule: Rule): boolean => ONE_TOKEN.test(afterAcmePath(rule) ?? "");

function isForEveryToken(rule: Rule, { usesRegex }: NginxOptions): boolean {
  const rest = afterAcmePath(rule);
  if (rest === undefined) return false;
  return usesRegex ? EVERY_TOKEN.test(rest) : rule.pathType !== "Exact" && rest.length <= 1 && EVERY_TOKEN.test(rest);
}

/**
 * cert-manager can add a token's rule to any Ingress, also for a further host, and nothing else may change while it is
 * there. So such a rule names no host, and is none of a canary's or a passthrough Ingress's rules.
 */
export function withChallengesApart(
  spec: IngressSpec,
  nginx: NginxOptions,
): Pick<ServedIngress, "spec" | "challenges"> {
  const isApart = Boolean(nginx.canary ?? nginx.passthrough);
  const challenges = spec.rules.filter((rule) => isForOneToken(rule) || (!isApart && isForEveryToken(rule, nginx)));
  if (challenges.length === 0) return { spec, challenges };
  const others = spec.rules.filter((rule) => !isForOneToken(rule));
  const passing = new Set(spec.rules.map(({ host }) => host));
  for (const { host } of others) passing.delete(host);
  const isWhole = others.length === 0 && (spec.defaultBackend || spec.tls.length > 0);
  const hosts = isWhole ? spec.hosts : spec.hosts.filter((host) => !passing.has(host));
  return { spec: { ...spec, hosts, rules: isApart ? others : spec.rules }, challenges };
}

/** They outrank the rules that they come from, which keep all other requests. */
export function challengeEntries(ingress: ServedIngress, lookups: ClassLookups): HostEntries[] {
  const { object, nginx, challenges, findings } = ingress;
  const lists = challenges.length > 0 && addressLists(nginx.annotations);
  if (!lists) return [];
  if (lists.allow?.every(({ length }) => length > 0)) {
    const message =
      "The Ingress's address list guards its ACME challenge, so the authority may be refused. Give the challenge an Ingress of its own.";
    findings.warn("ChallengeGuarded", message);
  }
  const policy = addresses.of(lists);
  const source = objectKey(object);
  return challenges.flatMap((rule) => {
    const handling = handlingOf(ingress, rule, lookups);
    if (!handling) return [];
    const path: PathMatch = isForOneToken(rule)
      ? { kind: "exact", value: ACME_PATH + afterAcmePath(rule) }
      : { kind: "regex", value: ANY_CHALLENGE };
    const wildcard = rule.host.startsWith("*.") ? { oneLabelOf: rule.host } : {};
    const entry: HttpEntry = {
      source,
      name: `${source}/${rule.field}`,
      seniority: seniority(object),
      trustsForwardingHeaders: true,
      match: { path, method: "GET", headers: [], query: [], ...wildcard },
      handling,
      policy,
    };
    return { ingress, host: rule.host, entries: [entry] };
  });
}

/** Nothing if one cannot be read, since the rule then stays closed. */
function addressLists({ values }: Annotations): Omit<AddressGuard, "kind"> | undefined {
  const [allow, deny] = [
    values.get("allowlist-source-range") ?? values.get("whitelist-source-range"),
    values.get("denylist-source-range"),
  ].map((text) => (text === undefined ? undefined : parseCidrs(list(text))));
  return isProblem(allow) || isProblem(deny) ? undefined : { allow, deny };
}

function handlingOf(
  { object, nginx, findings }: ServedIngress,
  rule: Rule,
  lookups: ClassLookups,
): Handling | undefined {
  const { upstream: settings = {}, elsewhere, rewriteTarget = rule.path } = nginx;
  // A wider rule is its author's own and not a solver's, so the annotations may well be meant for it.
  if (!isForOneToken(rule)) {
    const isSteered = rewriteTarget !== rule.path || hasSteeringSnippet(nginx);
    if (findings.isRefused || isSteered) return undefined;
    if (elsewhere) return { action: elsewhere, changes: {}, guards: [] };
  }
  const found = resolveBackend(object, rule.backend, lookups);
  if (isProblem(found)) {
    findings.fail(found, rule.field);
    return undefined;
  }
  // The solver speaks plain HTTP and checks the Host, whatever the Ingress says of its own backends.
  const isSolver = SOLVER.test(rule.backend.service?.name ?? "");
  const upstream = isSolver || Object.keys(settings).length === 0 ? found : lookups.upstreams.variant(found, settings);
  const own = isSolver ? {} : (nginx.changesFor?.(rule, encodePath(rule.path)) ?? {});
  return { ...forwardTo(upstream, undefined), changes: combineChanges(withoutIdentity(nginx), own) };
}

/** The guards that would have replaced these headers do not run. */
function withoutIdentity({ annotations: { values }, guards }: NginxOptions): MessageChanges {
  const isRemovable = (name: string): boolean => isValid(requestChanges({ set: [], add: [], remove: [name] }));
  const own = values.has("auth-url") ? list(values.get("auth-response-headers") ?? "") : undefined;
  const returned = (own ?? guards.flatMap((guard) => questionIn(guard)?.returnedHeaders ?? [])).filter(isRemovable);
  return { request: { set: [], add: [], remove: [...CLIENT_HEADERS, ...returned] } };
}
