import { ANY_HOST, intersect } from "../../common/hostnames.ts";
import { isValid, Problem } from "../../common/problem.ts";
import type { KeyPair } from "../model/certificates.ts";
import type { Gateway } from "../model/gateways.ts";
import type { ResolvedListener } from "../model/listeners.ts";
import type { Diagnostic, Model } from "../model/translation.ts";
import { isServed } from "../routing/ports.ts";
import { isValidFor, leafOf } from "../snapshot/certificates.ts";
import { diagnosticsOf } from "../values/diagnostics.ts";

/** On the object that declares the listener, which for an Ingress's TLS host is the Ingress. */
export function listenerWarnings({ allListeners, attached }: Gateway, now: Date): Diagnostic[] {
  return allListeners.filter(isServed).flatMap((listener) => {
    const { owner, hostname, certificates } = listener;
    const { entries, streams } = attached.get(listener) ?? {};
    const isUnused = certificates.length > 0 && hostname !== ANY_HOST && !entries?.size && !streams?.size;
    const unused = isUnused ? [new Problem("UnusedTLSHost", `No route serves the TLS host ${hostname}.`)] : [];
    return diagnosticsOf("warning", owner, [...certificateProblems(listener, now), ...unused]);
  });
}

function certificateProblems({ certificates, hostname }: ResolvedListener, now: Date): Problem[] {
  const problems = certificates.flatMap(({ source, keyPair }) => {
    const { expiresAt } = leafOf(keyPair);
    return expiresAt < now
      ? new Problem("CertificateExpired", `The certificate in Secret ${source} expired at ${expiresAt.toISOString()}.`)
      : [];
  });
  const isCovered = hostname === ANY_HOST || certificates.some(({ keyPair }) => coversHost(keyPair, hostname));
  if (isCovered || certificates.length === 0) return problems;
  const sources = certificates.map(({ source }) => source).join(", ");
  return [...problems, new Problem("CertificateMismatch", `No certificate in Secret ${sources} covers ${hostname}.`)];
}

/** A listener's wildcard needs only some name within it. */
function coversHost(keyPair: KeyPair, hostname: string): boolean {
  if (!hostname.startsWith("*")) return isValidFor(keyPair, hostname);
  return leafOf(keyPair).names.some((name) => intersect(name, hostname));
}

/** When the next certificate or revocation list expires, which changes the warnings though no object does. */
export function nextExpiry({ gateways }: Model, now: number): number | undefined {
  const dates = gateways.flatMap(({ allListeners, revocationLists = [] }) => [
    ...allListeners.flatMap(({ certificates }) => certificates.map(({ keyPair }) => leafOf(keyPair).expiresAt)),
    ...revocationLists.filter(isValid).flatMap(({ lists }) => lists.flatMap(({ expiresAt }) => expiresAt ?? [])),
  ]);
  return dates
    .map(Number)
    .filter((time) => time >= now)
    .sort((a, b) => a - b)[0];
}
