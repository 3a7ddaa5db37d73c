import type { TopologyRule } from "../../../../core/inspect/topology/schema.ts";
import { matcher } from "../components/format.ts";

/** Where a route or a listener takes requests, or asks to. */
export type Claim = Pick<TopologyRule, "hostnames" | "paths">;

export interface Searchable {
  text: string;
  claims: Claim[];
}

const ANY_HOST = "*";
const SCHEME = /^[a-z][a-z\d+.-]*:\/\//i;
const STARTS_WITH_HOST = /^[^\s/.:]+(?:\.[^\s/.:]+)+\.?(?::\d+)?(?:[/?#]|$)/;

const takesHost = (pattern: string, host: string): boolean =>
  pattern === host || (pattern.startsWith("*") && host.endsWith(pattern.slice(1)));

/** A search would sooner show too much, so a pattern counts by the plain text that it starts with. */
function takesPath(pattern: string, path: string): boolean {
  const plain = /^\^?([\w/~%-]*(?![?*{]))/.exec(pattern)?.[1] ?? "";
  if (plain !== pattern) return path.toLowerCase().startsWith(plain.toLowerCase());
  return `${path}/`.startsWith(pattern.replace(/\/?$/, "/"));
}

/** A route for any host is found only by a whole URL, or every name with a dot would find it. */
function claimTest(word: string): ((claim: Claim) => boolean) | undefined {
  const isUrl = SCHEME.test(word);
  const url = isUrl || STARTS_WITH_HOST.test(word) ? URL.parse(`http://${word.replace(SCHEME, "")}`) : null;
  if (!url) return undefined;
  const host = url.hostname.replace(/\.$/, "");
  return ({ hostnames, paths }): boolean =>
    hostnames.some((pattern) => (isUrl || pattern !== ANY_HOST) && takesHost(pattern, host)) &&
    (url.pathname === "/" || paths.length === 0 || paths.some((pattern) => takesPath(pattern, url.pathname)));
}

/** Each word of the query must be in the text, or be a host or URL that is claimed. */
export function searchFor(query: string): (item: Searchable) => boolean {
  const words = query.split(/\s+/).map((word) => ({ isIn: matcher(word), isClaimed: claimTest(word) }));
  return ({ text, claims }): boolean =>
    words.every(({ isIn, isClaimed }) => isIn(text) || (isClaimed !== undefined && claims.some(isClaimed)));
}
