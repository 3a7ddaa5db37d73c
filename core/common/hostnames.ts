import * as z from "zod";

/** Stands for a listener or route without a hostname. */
export const ANY_HOST = "*";

/** Whether every host that `inner` matches is matched by `outer`. A wildcard leaves out the bare domain. */
export function covers(outer: string, inner: string): boolean {
  return outer === inner || (outer.startsWith("*") && inner.endsWith(outer.slice(1)));
}

export function intersect(a: string, b: string): string | undefined {
  if (covers(a, b)) return b;
  return covers(b, a) ? a : undefined;
}

/** Every hostname that covers this one, from itself to `*`. */
export function coveringHostnames(hostname: string): string[] {
  if (hostname === ANY_HOST) return [ANY_HOST];
  const hostnames = [hostname];
  const start = hostname.startsWith("*") ? 2 : 0;
  for (let dot = hostname.indexOf(".", start); dot !== -1; dot = hostname.indexOf(".", dot + 1)) {
    hostnames.push(`*${hostname.slice(dot)}`);
  }
  hostnames.push(ANY_HOST);
  return hostnames;
}

/** The narrowest of `candidates` that covers the hostname. */
export function closestHostname(hostname: string, candidates: { has(name: string): boolean }): string | undefined {
  return coveringHostnames(hostname).find((name) => candidates.has(name));
}

export function wildcardOver(host: string): string {
  return host.replace(/^[^.]+/, "*");
}

export const ipAddress = z.union([z.ipv4(), z.ipv6()]);

export function isIpAddress(text: string): boolean {
  // zod judges IPv6 by putting it in a URL, where a bracket would end it early.
  return /^[\da-f:.]+$/i.test(text) && ipAddress.safeParse(text).success;
}

/** As a URL or a Host header has it. */
export const bracketed = (host: string): string => (host.includes(":") ? `[${host}]` : host);

export function hostAndPort({ address, port }: { address: string; port: number }): string {
  return `${bracketed(address)}:${port}`;
}

/** An IPv6 address has many spellings. Any other text stays as it is. */
export function canonicalAddress(address: string): string {
  const url = `http://[${address}]`;
  return address.includes(":") && URL.canParse(url) ? new URL(url).hostname.slice(1, -1) : address;
}

const SERVICE_HOST = /^([^.]+)\.([^.]+)(\.svc(?:\.cluster\.local)?\.?)?$/;

/** The Service that a host may name in a cluster's DNS. Unless it `isQualified`, it may as well be a public domain. */
export function serviceNamedBy(host: string): { name: string; namespace: string; isQualified: boolean } | undefined {
  const [, name, namespace, suffix] = SERVICE_HOST.exec(host) ?? [];
  return name && namespace ? { name, namespace, isQualified: suffix !== undefined } : undefined;
}
