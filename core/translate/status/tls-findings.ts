import { isIngressClass } from "../../common/placement.ts";
import { isProblem, isValid, Problem } from "../../common/problem.ts";
import type { Gateway, RevocationSource } from "../model/gateways.ts";
import type { HttpListener, RevocationList } from "../model/listeners.ts";
import type { Deployed } from "../model/proxies.ts";
import type { Diagnostic } from "../model/translation.ts";
import { http3Obstacles } from "../routing/http3.ts";
import { subjectOf } from "../snapshot/der.ts";
import { parseChain } from "../snapshot/key-pairs.ts";
import { diagnosticsOf } from "../values/diagnostics.ts";

/** Where a profile's TLS settings refuse clients, or do not take effect. Each is on the owner of the listener. */
export function tlsFindings(gateway: Gateway, { listeners, site }: Deployed, now: Date): Diagnostic[] {
  const { revocationLists = [] } = gateway;
  const wantsHttp3 = site.options.http3?.enabled;
  if (revocationLists.length === 0 && !wantsHttp3) return [];
  const obstacleTo = http3Obstacles(listeners, site.options);
  const sources = revocationLists.filter(isValid);
  const unreadable = revocationLists.filter(isProblem);
  const expired = expiredLists(sources, now);
  const issuers = new Set(sources.flatMap(({ lists }) => lists.map(({ issuer }) => issuer)));
  const secure = listeners.filter((listener): listener is HttpListener => listener.protocol === "HTTPS");
  return secure.flatMap((listener) => {
    const { owner, name } = listener.declaration;
    if (isIngressClass(owner)) return [];
    const obstacle = wantsHttp3 && obstacleTo(listener);
    const withoutHttp3 = obstacle && new Problem("HTTP3NotServed", `Listener ${name} takes no HTTP/3: ${obstacle}.`);
    const stale = listener.clients && unreadable.length === 0 ? [...expired, ...unlisted(listener, issuers)] : [];
    return [
      ...diagnosticsOf("error", owner, listener.clients ? unreadable : []),
      ...diagnosticsOf("warning", owner, [withoutHttp3, ...stale]),
    ];
  });
}

/** An authority's old list does no harm beside a current one. */
function expiredLists(sources: readonly RevocationSource[], now: Date): Problem[] {
  const isCurrent = ({ expiresAt }: RevocationList): boolean => !expiresAt || expiresAt > now;
  const current = new Set(sources.flatMap(({ lists }) => lists.filter(isCurrent).map(({ issuer }) => issuer)));
  return sources.flatMap(({ source, lists }) =>
    lists
      .filter(({ issuer }) => !current.has(issuer))
      .map(({ expiresAt }) => {
        const message = `A revocation list in ${source} expired at ${expiresAt?.toISOString()}, so no certificate from its authority is valid.`;
        return new Problem("RevocationListExpired", message);
      }),
  );
}

/** Where only the leaf is checked, the list may be that of an authority which the client sends along. */
function unlisted(listener: HttpListener, issuers: ReadonlySet<string>): Problem[] {
  const { revocation, authorities = "" } = listener.clients ?? {};
  if (!revocation || revocation.leafOnly || authorities.includes("X509 CRL")) return [];
  return (parseChain(authorities) ?? [])
    .filter(({ raw }) => !issuers.has(subjectOf(raw)))
    .map(({ subject = "" }) => {
      const message = `tls.revocationLists has no list from ${subject.replaceAll("\n", ", ")}, so no certificate from that authority is valid.`;
      return new Problem("RevocationListMissing", message);
    });
}
