import { append } from "../../../common/collections.ts";
import { ANY_HOST, intersect } from "../../../common/hostnames.ts";
import { objectKey, seniority } from "../../../common/kube-object.ts";
import { EVERY_REQUEST } from "../../routing/handling.ts";
import type { HostEntries } from "./entries.ts";
import { type Admission, type ServedIngress, scopeOf } from "./served-ingress.ts";
import type { TlsHosts } from "./tls-hosts.ts";

/** A name that an annotation has taken for one of its Ingress's hosts. */
interface Claim {
  ingress: ServedIngress;
  host: string;
  name: string;
}

/**
 * Gives hosts their aliases, and returns the redirects from and to `www`. Neither takes a name that a rule has:
 * `routed` are those of the Gateway's routes. Ingresses must come oldest first.
 */
export function addOtherNames(
  ingresses: readonly ServedIngress[],
  routed: readonly string[],
  admission: Admission,
  tlsHosts: TlsHosts,
): HostEntries[] {
  const asking = ingresses.filter(
    ({ nginx: { otherNames } }) => otherNames?.redirectsWww || otherNames?.aliases.length,
  );
  if (asking.length === 0) return [];
  const named = new Set([...routed, ...ingresses.flatMap(({ spec }) => spec.hosts)]);
  const claims = new Map<string, string>();
  const isGranted = (annotation: string, { ingress, host, name }: Claim): boolean => {
    const { annotations } = ingress.nginx;
    const claim = `${annotation} ${scopeOf(ingress, host)}`;
    const rival = claims.get(name);
    if (named.has(name)) annotations.note(annotation, `has no effect on ${name}, which a rule names.`);
    else if (!admission(ingress.object).some(({ hostname }) => intersect(hostname, name))) {
      annotations.warn(annotation, `is ignored for ${name}, for which no listener admits this namespace.`);
    } else if (rival === undefined) {
      claims.set(name, claim);
      tlsHosts.lend(ingress, host, name);
      return true;
    } else if (rival !== claim) annotations.warn(annotation, `is ignored for ${name}, which another host has taken.`);
    return false;
  };
  const redirects = asking.flatMap(wwwClaims).filter((claim) => isGranted("from-to-www-redirect", claim));
  const aliases = new Map<string, string[]>();
  for (const claim of asking.flatMap(aliasClaims)) {
    if (isGranted("server-alias", claim)) append(aliases, scopeOf(claim.ingress, claim.host), claim.name);
  }
  for (const ingress of ingresses) if (!ingress.nginx.passthrough) repeatRules(ingress, aliases);
  return redirects.map(redirectEntries);
}

function wwwClaims(ingress: ServedIngress): Claim[] {
  const hosts = ingress.nginx.otherNames?.redirectsWww ? ingress.spec.hosts : [];
  return hosts
    .filter((host) => !host.startsWith("*"))
    .map((host) => ({ ingress, host, name: host.startsWith("www.") ? host.slice("www.".length) : `www.${host}` }));
}

/** Of several hosts, nginx gives the aliases to the first in the alphabet. */
function aliasClaims(ingress: ServedIngress): Claim[] {
  const [host] = ingress.spec.hosts.filter((each) => each !== ANY_HOST).sort();
  return host ? (ingress.nginx.otherNames?.aliases ?? []).map((name) => ({ ingress, host, name })) : [];
}

/** From here on an alias is one of the Ingress's hosts, so that it has all of the host's rules and guards. */
function repeatRules(ingress: ServedIngress, byScope: ReadonlyMap<string, readonly string[]>): void {
  const { spec, challenges } = ingress;
  const aliasesOf = (host: string): readonly string[] => byScope.get(scopeOf(ingress, host)) ?? [];
  const repeated = <T extends { host: string }>(rules: readonly T[]): T[] =>
    rules.flatMap((rule) => [rule, ...aliasesOf(rule.host).map((host) => ({ ...rule, host }))]);
  const aliases = spec.hosts.flatMap(aliasesOf);
  if (aliases.length === 0) return;
  ingress.aliases = new Set(aliases);
  ingress.spec = { ...spec, hosts: [...spec.hosts, ...aliases], rules: repeated(spec.rules) };
  ingress.challenges = repeated(challenges);
}

function redirectEntries({ ingress, host, name }: Claim): HostEntries {
  const source = objectKey(ingress.object);
  const entry = {
    source,
    name: `${source}/from-to-www-redirect`,
    seniority: seniority(ingress.object),
    trustsForwardingHeaders: true,
    match: EVERY_REQUEST,
    handling: { action: { kind: "redirect", status: 308, hostname: host } as const, changes: {}, guards: [] },
  };
  return { ingress, host: name, entries: [entry] };
}
