import { dashedName } from "../common/header-names.ts";
import { isIpAddress } from "../common/hostnames.ts";
import { mergeAsEnvoy, mergeSlashes, normalizePath } from "../common/paths.ts";
import type { ListenerOptions } from "../translate/index.ts";
import type { Header, RequestFacts } from "../translate/model/messages.ts";
import { addressHeader, hopHeaders, isTrustedPeer, unbelievedHeaders } from "../translate/routing/client-address.ts";
import { IGNORED_UPGRADES } from "../translate/routing/patterns.ts";
import { matchesWhole } from "./patterns.ts";

/** A request as the proxy has it when it looks for a route. */
export interface HttpRequest extends RequestFacts {
  port: number;
  /** In lower case. Empty for an IP address, since TLS has no way to name one. */
  serverName: string;
  /** The Host header, less a dot at the end of its name. */
  authority: string;
  /** The path as a backend gets it, unless a rule rewrites it. */
  sentPath: string;
  /** The other end of the connection. That is the `client` too, unless a trusted hop names another. */
  peer: string | undefined;
  /** The values of its rule's captures, once it has a rule. */
  captures?: readonly string[];
}

/** A request as a client is told to send it. */
export interface SentRequest {
  url: string;
  method: string;
  headers: readonly Header[];
  clientAddress?: string | undefined;
}

const REMOVED = ["connection", "keep-alive", "proxy-connection", "transfer-encoding", "x-forwarded-client-cert"];

/** Envoy has a single place for each header that it reads itself. */
const JOINED = new Set(
  (
    "accept accept-encoding access-control-request-headers access-control-request-method authorization cache-control " +
    "connection content-encoding content-type if-match if-modified-since if-none-match if-range if-unmodified-since " +
    "origin pragma referer user-agent via x-forwarded-for x-forwarded-host x-forwarded-port x-forwarded-proto"
  ).split(" "),
);

/** Empty if it is absent. */
export function headerOf({ headers }: Pick<HttpRequest, "headers">, name: string): string {
  return headers.get(name)?.join(",") ?? "";
}

export function withoutPort(authority: string): string {
  return authority.replace(/:\d*$/, "");
}

/** The parts of a URL as a client sends them. `URL` would resolve the path by a browser's rules, which are not the proxy's. */
export function targetOf(url: string): { authority: string; path: string; query: string } {
  const [, authority = "", path = "", query = ""] = /^\w+:\/\/([^/?#]+)([^?#]*)(\?[^#]*)?/.exec(url) ?? [];
  return { authority, path: asSent(path) || "/", query: asSent(query) };
}

export function requestOf({ url, method, headers: sent, clientAddress }: SentRequest): HttpRequest {
  const { authority: given, path, query } = targetOf(url);
  const scheme = /^https/i.test(url) ? "https" : "http";
  const name = withoutPort(given).toLowerCase();
  const headers = new Map<string, string[]>();
  for (const [key, all] of Map.groupBy(sent, (header) => header.name.toLowerCase())) {
    const values = all.map(({ value }) => value.trim());
    headers.set(key, JOINED.has(key) ? [values.join(",")] : values);
  }
  const named = sent.findLast((header) => header.name.toLowerCase() === "host")?.value.trim() ?? given;
  const authority = named.replace(/\.(?=:|$)/, "");
  headers.set("host", [authority]);
  const upgrade = upgradeOf(headers);
  if (upgrade) headers.set("upgrade", [upgrade]);
  else for (const removed of [...REMOVED, "upgrade"]) headers.delete(removed);
  const sentPath = normalizePath(path);
  return {
    scheme,
    port: Number(/:(\d+)$/.exec(given)?.[1] ?? (scheme === "https" ? 443 : 80)),
    serverName: name.startsWith("[") || isIpAddress(name) ? "" : name,
    authority,
    host: withoutPort(authority).toLowerCase(),
    method,
    path: mergeSlashes(sentPath),
    sentPath,
    query,
    headers,
    upgrade,
    peer: clientAddress,
    client: clientAddress,
  };
}

function upgradeOf(headers: HttpRequest["headers"]): string | undefined {
  if (!/\bupgrade\b/i.test(headerOf({ headers }, "connection"))) return undefined;
  const offers = headerOf({ headers }, "upgrade").split(/\s*,\s*/);
  return offers.filter((offer) => !matchesWhole(IGNORED_UPGRADES, offer)).join(",") || undefined;
}

/** The one that the client used, which is not the connection's behind a proxy that ends TLS. */
export function clientScheme(request: HttpRequest): "http" | "https" {
  return /^https/i.test(headerOf(request, "x-forwarded-proto")) ? "https" : "http";
}

/** A client escapes what a request line cannot hold. */
function asSent(text: string): string {
  return text.replace(/[^!-~]+/g, encodeURIComponent);
}

/** Only from a trusted hop does the proxy believe the X-Forwarded headers that it receives. */
export function arrivingAt(request: HttpRequest, options: ListenerOptions): HttpRequest {
  const { clientAddress, http } = options;
  const isKept = ([name]: [string, unknown]): boolean => http?.underscoreHeaders !== "Drop" || !name.includes("_");
  const headers = new Map([...request.headers].filter(isKept));
  const hops = applyTrust(headers, request.peer, options);
  const chain = headers.get("x-forwarded-for")?.[0]?.split(",") ?? [];
  const named = hops > 0 ? chain.at(-hops)?.trim() : undefined;
  if (hops === 0 || !headers.has("x-forwarded-proto")) headers.set("x-forwarded-proto", [request.scheme]);
  if (clientAddress?.proxyProtocol && request.port === 443) headers.set("x-forwarded-proto", ["https"]);
  if (request.peer) headers.set("x-forwarded-for", [[...chain, request.peer].join(",")]);
  const sentPath = http?.mergeSlashes ? mergeAsEnvoy(request.sentPath) : request.sentPath;
  return { ...request, headers, sentPath, client: named && isIpAddress(named) ? named : request.peer };
}

/** Changes the headers as the proxy does for this peer, and gives how many entries of X-Forwarded-For it believes. */
function applyTrust(
  headers: Map<string, readonly string[]>,
  peer: string | undefined,
  options: ListenerOptions,
): number {
  const isTrusted = !peer || isTrustedPeer(peer, options);
  const removed = new Set(isTrusted ? unbelievedHeaders(options) : hopHeaders(options));
  for (const name of headers.keys()) if (removed.has(dashedName(name))) headers.delete(name);
  if (!isTrusted) return 0;
  const header = addressHeader(options);
  if (!header) return options.clientAddress?.trustedHops ?? 0;
  const named = headerOf({ headers }, header);
  if (named) headers.set("x-forwarded-for", [named]);
  else headers.delete("x-forwarded-for");
  return 1;
}
