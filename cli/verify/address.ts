import { isIPv6 } from "node:net";
import { bracketed } from "../../core/common/hostnames.ts";
import { UsageError } from "../terminal/errors.ts";

export const SCHEMES = ["http", "https"] as const;
export type Scheme = (typeof SCHEMES)[number];

/** Where a controller takes connections. A scheme without a port is not asked. */
export interface Address {
  host: string;
  ports: Partial<Record<Scheme, number>>;
}

const USUAL = { http: 80, https: 443 };
const FORM = /^(?:(https?):\/\/)?(\[[\da-f:.]+\]|[\w.-]+)(?::(\d+)(?:,(\d+))?)?\/?$/i;
export const ADDRESS_FORMS = "HOST, HOST:HTTP_PORT,HTTPS_PORT, http://HOST[:PORT] or https://HOST[:PORT]";

/** Its errors do not repeat the text, since a URL may hold a password. */
export function parseAddress(flag: string, text: string): Address {
  const [, scheme, name = "", first, second] = FORM.exec(isIPv6(text) ? `[${text}]` : text) ?? [];
  const host = name.replace(/^\[|\]$/g, "").toLowerCase();
  const numbers = [first, second].flatMap((port) => (port === undefined ? [] : Number(port)));
  const isValid = host && (!name.startsWith("[") || isIPv6(host)) && numbers.every((port) => port > 0 && port < 65_536);
  // One port alone does not tell which of the two it is.
  if (!isValid || numbers.length === (scheme ? 2 : 1)) throw new UsageError(`${flag} must be ${ADDRESS_FORMS}`);
  const only = SCHEMES.find((each) => each === scheme?.toLowerCase());
  if (only) return { host, ports: { [only]: numbers[0] ?? USUAL[only] } };
  const [http = USUAL.http, https = USUAL.https] = numbers;
  return { host, ports: { http, https } };
}

export function endpointOf({ host, ports }: Address, scheme: Scheme): string {
  return `${bracketed(host)}:${ports[scheme]}`;
}
