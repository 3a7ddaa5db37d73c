import type { X509Certificate } from "node:crypto";
import { REDACTED } from "../../core/common/redaction.ts";
import { FOREIGN_ORIGIN, type Probe } from "./probes.ts";
import { shownHeader, shownUrl, withoutTokens } from "./redact.ts";
import type { Response } from "./send.ts";

/** One thing about a response that matters to a client. */
export interface Fact {
  /** It is compared part by part, so that one which is new each time hides no other. Parts are never printed. */
  parts: Map<string, string>;
  shown: string;
}

const SECURITY_HEADERS = [
  "strict-transport-security",
  "content-security-policy",
  "content-security-policy-report-only",
  "x-frame-options",
  "x-content-type-options",
  "x-xss-protection",
  "x-permitted-cross-domain-policies",
  "x-robots-tag",
  "referrer-policy",
  "permissions-policy",
  "feature-policy",
  "cross-origin-opener-policy",
  "cross-origin-embedder-policy",
  "cross-origin-resource-policy",
];
const CORS_HEADERS = ["allow-origin", "allow-credentials"];
const CORS_HEADERS_BY_METHOD = { GET: ["expose-headers"], OPTIONS: ["allow-methods", "allow-headers", "max-age"] };

const whole = (value: string, shown = value): Fact => ({ parts: new Map([["", value]]), shown });

export const urlOf = ({ scheme, host, path }: Probe): string => `${scheme}://${host}${path}`;

export function locationOf({ headers }: Response, probe: Probe): URL | undefined {
  const [location] = headers.location ?? [];
  return location === undefined ? undefined : (URL.parse(location, urlOf(probe)) ?? undefined);
}

/** By the name under which a difference is told. */
export function factsOf(response: Response, probe: Probe): Map<string, Fact> {
  const { headers, certificate } = response;
  const facts = new Map<string, Fact>();
  if (certificate) facts.set("certificate", certificateFact(certificate));
  const location = locationOf(response, probe);
  if (headers.location)
    facts.set("location", location ? locationFact(location) : whole(`${headers.location}`, REDACTED));
  if (headers["www-authenticate"]) facts.set("www-authenticate", whole(challengesIn(headers["www-authenticate"])));

  // A browser heeds neither HSTS over HTTP, nor CORS headers without an origin.
  const security = SECURITY_HEADERS.filter((name) => probe.scheme === "https" || name !== "strict-transport-security");
  const cors = headers["access-control-allow-origin"] ? [...CORS_HEADERS, ...CORS_HEADERS_BY_METHOD[probe.method]] : [];
  for (const name of [...security, ...cors.map((each) => `access-control-${each}`)]) {
    const value = headers[name]?.join(", ").replace(/'nonce-[^']*'/g, "'nonce'");
    if (value) facts.set(name, whole(asList(name, value), shownHeader(value)));
  }
  // To a browser, a star allows the origin that asked, and never credentials.
  if (`${headers["access-control-allow-origin"]}` === "*") {
    const name = "access-control-allow-origin";
    facts.set(name, whole(asList(name, probe.origin ?? FOREIGN_ORIGIN), "*"));
    facts.delete("access-control-allow-credentials");
  }
  for (const cookie of headers["set-cookie"] ?? []) {
    const [pair = "", ...attributes] = cookie.split(";");
    const name = pair.includes("=") ? withoutTokens(pair.slice(0, pair.indexOf("=")).trim()) : "without a name";
    const told = cookieAttributes(attributes);
    facts.set(`cookie ${name}`, whole(told, withoutTokens(told)));
  }
  return facts;
}

function certificateFact({ fingerprint256, subjectAltName, subject, validToDate }: X509Certificate): Fact {
  const names = (subjectAltName ?? subject ?? "").replaceAll("DNS:", "").slice(0, 100);
  const digest = fingerprint256.replaceAll(":", "").slice(0, 12).toLowerCase();
  return whole(fingerprint256, `${names}, until ${validToDate.toISOString().slice(0, 10)}, sha256:${digest}`);
}

function locationFact(url: URL): Fact {
  const parts = new Map([
    ["origin", `${url.protocol}//${url.host}`],
    ["fragment", url.hash],
    ...url.pathname.split("/").map((segment, at) => [`/${at}`, segment] as const),
    ...[...url.searchParams.keys()].map((name) => [`?${name}`, `${url.searchParams.getAll(name)}`] as const),
  ]);
  return { parts, shown: shownUrl(url) };
}

/** Each scheme with its realm. The rest is a nonce or a token. */
function challengesIn(values: readonly string[]): string {
  const items = values.flatMap((value) => value.match(/(?:"(?:\\.|[^"\\])*"|[^,"])+/g) ?? []);
  const words = items.flatMap((item) => {
    const scheme = /^\s*([A-Za-z][\w-]*)(?:\s*$|\s+[^\s=])/.exec(item)?.[1];
    const realm = /(?:^|\s)realm\s*=\s*"?(.*?)"?\s*$/i.exec(item)?.[1];
    return [...(scheme ? [scheme.toLowerCase()] : []), ...(realm === undefined ? [] : [`realm="${realm}"`])];
  });
  return shownHeader(words.join(" "));
}

/** Spacing and repetition mean nothing in any of these, and nor do order and case in most. */
function asList(name: string, value: string): string {
  const isPolicy = /^content-security|^referrer|allow-origin$/.test(name);
  const items = (isPolicy ? value : value.toLowerCase()).split(/[;,]/).map((item) => item.trim().replace(/\s+/g, " "));
  // A browser refuses an origin that is allowed twice.
  const distinct = name.endsWith("allow-origin") ? items : [...new Set(items)].filter(Boolean);
  return (isPolicy ? distinct : distinct.sort()).join();
}

const COOKIE_ATTRIBUTES = ["Domain", "Path", "Max-Age", "Expires", "SameSite", "Secure", "HttpOnly", "Partitioned"];

function cookieAttributes(written: readonly string[]): string {
  const values = new Map(
    written.map((attribute) => {
      const [name = "", ...value] = attribute.split("=");
      return [name.trim().toLowerCase(), value.join("=").trim()];
    }),
  );
  // The date moves with the clock, and Max-Age overrides it.
  if (values.has("max-age")) values.delete("expires");
  const told = COOKIE_ATTRIBUTES.flatMap((name) => {
    const value = values.get(name.toLowerCase());
    if (value === undefined) return [];
    if (name === "Expires") return Date.parse(value) < Date.now() ? "expired" : name;
    return value ? `${name}=${name === "Path" ? value : value.toLowerCase().replace(/^\./, "")}` : name;
  });
  return told.join("; ") || "no attributes";
}
