import type { HttpEntry } from "../translate/model/http.ts";
import type { HttpListener, VirtualHost } from "../translate/model/listeners.ts";
import {
  climbs,
  MAX_READINGS,
  pathChecksOf,
  pathSensitivity,
  readingsOf,
  rewritesPath,
} from "../translate/routing/spellings.ts";
import { entriesOf } from "../translate/routing/virtual-hosts.ts";
import { winnerOn } from "./candidates.ts";
import { virtualHostFor } from "./matcher.ts";
import type { HttpRequest } from "./request.ts";

/** The paths that the request is routed by and passed on with, or why it is refused. `all` are the virtual hosts of its port. */
export function routedPath(
  listener: HttpListener,
  all: readonly VirtualHost[],
  request: HttpRequest,
): Pick<HttpRequest, "path" | "sentPath"> | { why: string } {
  const { path } = request;
  if (!/\/\/|[%;]/.test(request.sentPath)) return { path, sentPath: request.sentPath };
  const host = virtualHostFor(request.host, all);
  const { matters, guards } = pathSensitivity(host ? entriesOf(host) : [], listener.guards);
  const sentPath = matters ? request.sentPath.replace(/^\/+/, "/") : request.sentPath;
  if (matters && climbs(path)) return { why: "a backend could read .. in the path, and so leave the rule" };
  if (!guards) return { path, sentPath };
  const readings = readingsOf(path);
  if (readings.length > MAX_READINGS) return { why: "a backend could read the path in too many ways" };

  const winnerAt = (each: string): HttpEntry | undefined => winnerOn(listener, { ...request, path: each })?.entry;
  const checksOn = (entry: HttpEntry | undefined): string | undefined => (entry ? pathChecksOf(entry) : "");
  let chosen = { path, checks: checksOn(winnerAt(path)) };
  for (const reading of readings.toReversed()) {
    if (chosen.checks === undefined) break;
    const winner = winnerAt(reading);
    const checks = checksOn(winner);
    if (checks === "" || checks === chosen.checks) continue;
    if (checks !== undefined && (chosen.checks !== "" || (winner && rewritesPath(winner)))) {
      return { why: `a backend could read the path as ${chosen.path} or as ${reading}, which have different guards` };
    }
    chosen = { path: reading, checks };
  }
  return { path: chosen.path, sentPath };
}
