import { ANY_HOST, intersect } from "../common/hostnames.ts";
import type { HttpEntry } from "../translate/model/http.ts";
import type { ServedListener, StreamRoute } from "../translate/model/listeners.ts";
import type { Deployed } from "../translate/model/proxies.ts";
import { asServed } from "../translate/routing/guards.ts";

/** A rule, or a route for connections, under one hostname of one listener. */
export interface Placement {
  on: Deployed;
  listener: ServedListener;
  hostname: string;
  /** A rule that is closed has a bare answer here. */
  carried: HttpEntry | StreamRoute;
}

function* carriedBy(listener: ServedListener): Generator<[hostname: string, Placement["carried"]]> {
  if ("entries" in listener) {
    for (const [named, entries] of listener.entries) {
      for (const entry of entries) yield [intersect(listener.hostname, named) ?? named, asServed(entry, listener)];
    }
    for (const { entry } of listener.entrances ?? []) yield [ANY_HOST, asServed(entry, listener)];
  } else if ("routes" in listener) {
    for (const [named, route] of listener.routes) yield [intersect(listener.hostname, named) ?? named, route];
  } else if (listener.route) yield [ANY_HOST, listener.route];
}

/** All that the proxies carry. */
export function placementsIn(deployed: Iterable<Deployed>): Placement[] {
  return [...deployed].flatMap((on) =>
    on.listeners.flatMap((listener) =>
      [...carriedBy(listener)].map(([hostname, carried]) => ({ on, listener, hostname, carried })),
    ),
  );
}
