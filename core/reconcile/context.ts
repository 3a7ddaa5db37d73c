import type { Order, Standing } from "../common/fleet-policies.ts";
import type { Offer, Offers } from "../common/offers.ts";
import type { TranslateSettings } from "../common/settings.ts";
import type { Connection } from "../kube/http.ts";

/** Why a pass is asked for. All but `schedule` lapse if another pass has done their work. */
export const TRIGGERS = ["schedule", "ring", "retry", "standby"] as const;
export type Trigger = (typeof TRIGGERS)[number];

export interface Logger {
  debug(fields: object, message: string): void;
  info(fields: object, message: string): void;
  warn(fields: object, message: string): void;
  error(fields: object, message: string): void;
  child(fields: Record<string, unknown>): Logger;
}

export interface Timing {
  /** A rung pass ends once nothing relevant has changed for this long. */
  quietMs: number;
  /** Changes that follow each other are gathered for this long, and longer in a burst. A lone one does not wait. */
  batchMs: number;
  /** How often a lingering pass rereads referenced ConfigMaps, which it may not watch. */
  rereadMs: number;
  /** The wait before a pod is annotated again. The kubelet refreshes a volume at most once a second. */
  nudgeMs: number;
  /** How long the lock lasts unless it is renewed. */
  lockMs: number;
  /** How often a pass that wrote nothing reads its backends' EndpointSlices, to warn of backends without a ready pod. */
  endpointCheckMs: number;
}

export const DEFAULT_TIMING: Timing = {
  quietMs: 3_000,
  batchMs: 100,
  rereadMs: 1_000,
  nudgeMs: 1_200,
  lockMs: 15_000,
  endpointCheckMs: 300_000,
};

/** The way to the other clusters of a group. */
export interface Links {
  /** What the cluster of that name offers to this one: nothing if it is in another group, or `UNHEARD`. */
  read(cluster: string): Promise<Offer[]>;
  /** Replaces all that this cluster offers, and wakes the consumers whose offers changed. */
  publish(offers: Offers, beforeWrite: () => void): Promise<void>;
}

/** The way to the fleet that a cluster belongs to. */
export interface Fleet {
  /** At most one for each policy. */
  orders(): Promise<Order[]>;
  /** Called after a pass that had orders or holds a policy. */
  report(standing: Standing, beforeWrite: () => void): Promise<void>;
}

/** What a pass works with. */
export interface PassContext {
  connection: Connection;
  settings: TranslateSettings;
  timing: Timing;
  logger: Logger;
  links?: Links | undefined;
  fleet?: Fleet | undefined;
  /** Wall-clock milliseconds, which unlike a monotonic clock go on while a function is frozen. */
  now(): number;
}
