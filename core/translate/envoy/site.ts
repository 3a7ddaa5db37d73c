import type { Listener } from "../model/listener.ts";
import type { ListenerPort } from "../proxy/plan.ts";
import type { SiteClusters } from "./clusters.ts";
import type { EnvoyResource } from "./config.ts";
import type { TrafficOptions } from "./traffic-options.ts";

/** One Gateway's part of a proxy's configuration. */
export interface Site {
  /** Starts the names of its listeners and route tables, to keep the sites of a shared proxy apart. */
  prefix: string;
  listeners: readonly Listener[];
  containerPort(port: ListenerPort): number;
  clusters: SiteClusters;
  options: TrafficOptions;
}

/** The listeners that share one port. */
export interface Port {
  name: string;
  site: Site;
  containerPort: number;
  listeners: Listener[];
  table: EnvoyResource;
}
