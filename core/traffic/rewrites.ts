import type {
  Capture,
  Forward,
  Handling,
  HttpEntry,
  PathMatch,
  Redirect,
  TargetRewrite,
} from "../translate/model/http.ts";
import type { VirtualHost } from "../translate/model/listeners.ts";
import { barredPaths } from "../translate/routing/barred-paths.ts";
import { capturePattern } from "../translate/routing/patterns.ts";
import { climbs } from "../translate/routing/spellings.ts";
import { entriesOf } from "../translate/routing/virtual-hosts.ts";
import { virtualHostFor } from "./matcher.ts";
import { groupsOf, matchesWhole } from "./patterns.ts";
import { clientScheme, type HttpRequest, withoutPort } from "./request.ts";
import { filledText, variableValue } from "./variables.ts";

const DEFAULT_PORTS = { http: 80, https: 443 };

/** With the query. */
export function changedPath(change: Forward["path"], matched: PathMatch, request: HttpRequest): string {
  const { path, sentPath, query } = request;
  if (!change) return sentPath + query;
  if (change.replace === "target") return changedTarget(change, request);
  if (change.replace === "captures") {
    const groups = groupsOf(capturePattern(change), path);
    const parts = groups ? change.parts.map((part) => (typeof part === "number" ? groups[part] : part)) : [path];
    return parts.join("") + query;
  }
  if (change.replace === "path") return change.value.includes("?") ? change.value : change.value + query;
  const rest = matched.value === "/" ? path : path.slice(matched.value.length);
  return (change.value + rest || "/") + query;
}

/** The twin of the script in `envoy/targets.ts`. */
function changedTarget({ path, query }: TargetRewrite, sent: HttpRequest): string {
  const request = { ...sent, sentPath: sent.path };
  const [ofPath, ofQuery] = [filledText(path, request), query && filledText(query, request)];
  const target = query ? ofPath.replaceAll("?", "%3F") + (ofQuery && `?${ofQuery}`) : ofPath;
  return target.replace(/[^!"$-~]+/g, encodeURIComponent);
}

/** The status for a new target that the script refuses. */
export function refusedTarget(change: Forward["path"], request: HttpRequest): number | undefined {
  if (change?.replace !== "target") return undefined;
  const target = changedTarget(change, request);
  if (!target.startsWith("/")) return target === "" ? 500 : 400;
  return climbs(target.replace(/\?.*/, "").replaceAll("\\", "/")) ? 403 : undefined;
}

export function withCaptures(request: HttpRequest, { captures }: Handling): HttpRequest {
  const taken = ({ variable, pattern }: Capture): string =>
    groupsOf(pattern, variableValue(variable, { ...request, sentPath: request.path }) ?? "")?.[1] ?? "";
  return captures ? { ...request, captures: captures.map(taken) } : request;
}

/** The path that the entry would make of the request's, if the proxy refuses that. `hosts` are those of its port. */
export function barredPath(entry: HttpEntry, hosts: readonly VirtualHost[], request: HttpRequest): string | undefined {
  const host = virtualHostFor(request.host, hosts);
  const barred = host && barredPaths(entriesOf(host))(entry);
  if (!barred || !matchesWhole(capturePattern(barred.rewrite), request.path)) return undefined;
  const path = changedPath(barred.rewrite, entry.match.path, { ...request, query: "" });
  return matchesWhole(barred.pattern, path) ? path : undefined;
}

export function redirectLocation(action: Redirect, matched: PathMatch, request: HttpRequest): string {
  const scheme = action.scheme ?? clientScheme(request);
  const port = action.port ?? (action.scheme || scheme !== request.scheme ? DEFAULT_PORTS[scheme] : request.port);
  const authority =
    (action.hostname ?? withoutPort(request.authority)) + (port === DEFAULT_PORTS[scheme] ? "" : `:${port}`);
  return `${scheme}://${authority}${changedPath(action.path, matched, request)}`;
}
