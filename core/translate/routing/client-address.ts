import * as z from "zod";
import { isProblem } from "../../common/problem.ts";
import type { AddressGuard } from "../model/guards.ts";
import { type ListenerOptions, trustsAHop } from "../profile/listener-options.ts";
import { judgeRanges, parseCidrs, rangeOfOne } from "../values/ranges.ts";

/** What frameworks believe about the client and the URL that it asked for. */
export const FROM_A_PROXY = [
  ...["for", "host", "port", "prefix", "protocol", "scheme", "server", "ssl"].map((name) => `x-forwarded-${name}`),
  ...["cert", "issuer-dn", "subject-dn", "verify"].map((name) => `ssl-client-${name}`),
  "forwarded",
  "x-original-forwarded-for",
  "x-original-forwarded-host",
  "x-real-ip",
  "x-scheme",
];

/** A pattern for a header's whole value. */
export const ONE_ADDRESS = `${z.regexes.ipv4.source}|${z.regexes.ipv6.source}`;

/** In lower case. */
export function addressHeader({ clientAddress }: ListenerOptions): string | undefined {
  return clientAddress?.header?.toLowerCase() || undefined;
}

/** The header without which a request is refused. */
export function requiredHeader(options: ListenerOptions): string | undefined {
  return options.clientAddress?.requireHeader ? addressHeader(options) : undefined;
}

/** The peers whose headers are believed, unless all are alike. */
export function trustedPeers(options: ListenerOptions): AddressGuard | undefined {
  const sources = options.clientAddress?.trustedSources;
  if (!sources || !trustsAHop(options)) return undefined;
  const allow = parseCidrs(sources);
  return { kind: "addresses", allow: isProblem(allow) ? [] : allow };
}

export function isTrustedPeer(address: string, options: ListenerOptions): boolean {
  const peers = trustedPeers(options);
  const allow = [rangeOfOne(address)];
  return !peers || judgeRanges([peers, { kind: "addresses", allow }]).admitted.length > 0;
}

/** The headers that any other peer loses, in every spelling, so that no backend believes them either. */
export function hopHeaders(options: ListenerOptions): string[] {
  return [...FROM_A_PROXY, addressHeader(options) ?? []].flat();
}

/** The headers that even a trusted peer loses, in every spelling. */
export function unbelievedHeaders(options: ListenerOptions): string[] {
  if (!options.clientAddress?.addressOnly || !trustsAHop(options)) return [];
  const ofAddress = ["x-forwarded-for", addressHeader(options)];
  return ["x-forwarded-proto", ...FROM_A_PROXY].filter((name) => !ofAddress.includes(name));
}
