import { closestHostname, intersect } from "./hostnames.ts";
import type { Upstream } from "./upstreams.ts";

export interface StreamBackend {
  /** Above zero. */
  weight: number;
  /** Without one, this share of the traffic is refused. */
  upstream?: Upstream | undefined;
}

/** Where connections or datagrams go. */
export interface StreamRoute {
  /** The key of the object that it came from. */
  source: string;
  /** Decides between routes for the same traffic. */
  seniority: string;
  backends: StreamBackend[];
}

/**
 * The route for each server name of a TLS listener. `taken` holds the hostnames of all listeners on its port. The
 * listener's own hostname is there even without a route, so that its connections never reach a wider listener.
 */
export function serverNames(
  hostname: string,
  routes: ReadonlyMap<string, StreamRoute>,
  taken: ReadonlySet<string>,
): Map<string, StreamRoute | undefined> {
  const names = [...routes.keys()]
    .flatMap((named) => intersect(hostname, named) ?? [])
    .filter((name) => closestHostname(name, taken) === hostname);
  return new Map([hostname, ...names.sort()].map((name) => [name, routes.get(closestHostname(name, routes) ?? name)]));
}
