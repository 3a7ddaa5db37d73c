import * as z from "zod";
import { digest } from "../common/digest.ts";

/** An Envoy resource in its JSON form, without `@type`. */
export interface EnvoyResource {
  name: string;
  [field: string]: unknown;
}

/** A proxy's dynamic configuration. Each list is sorted by name. */
export interface EnvoyConfig {
  readonly listeners: readonly EnvoyResource[];
  readonly clusters: readonly EnvoyResource[];
  /** Endpoints that clusters subscribe to through `podsFromFile(name)`. */
  readonly pods?: readonly EnvoyResource[];
  /** Route tables that listeners subscribe to through `subscription("routes", editionOf(table))`. */
  readonly routeTables: readonly EnvoyResource[];
  /** Key pairs for `subscription("secret", name)`, and filters' secrets for `fixedSecret(name)`. */
  readonly secrets: readonly EnvoyResource[];
}

export const TYPE_PREFIX = "type.googleapis.com/envoy.";

/** No cluster has this name, so its share of a rule's requests gets the route's code for a missing cluster. */
export const UNRESOLVED = "unresolved";

/** Where the loader keeps the files that Envoy watches, relative to Envoy's working directory. */
export const XDS_DIRECTORY = "xds";

/**
 * How many route tables and secrets together may have a file of their own. Each takes an inotify instance, Linux
 * allows 128 per user and node by default, and Envoy aborts without one.
 */
export const SUBSCRIPTION_BUDGET = 24;

export type SubscriptionKind = "routes" | "secret" | "pods";

/** `name` holds only lower-case letters, digits and hyphens, because it becomes a file name in the loader's shell. */
export function subscriptionFile(kind: SubscriptionKind, name: string): string {
  return `${kind}-${name}.json`;
}

export function subscription(kind: SubscriptionKind, name: string, how: object = {}): Record<string, unknown> {
  return {
    resource_api_version: "V3",
    path_config_source: { path: `${XDS_DIRECTORY}/${subscriptionFile(kind, name)}`, ...how },
  };
}

/** The fields of a route table that was made for a listener with these HTTP filters. */
export function madeFor(filters: readonly string[]): Record<string, unknown> {
  return { metadata: { filter_metadata: { wakegate: { filters: digest(filters.join(), 6) } } } };
}

const madeForSchema = z.object({ filter_metadata: z.object({ wakegate: z.object({ filters: z.hex() }) }) });

/**
 * Names a route table's file. Envoy ignores what a route asks of a filter that the listener lacks, even a guard. So
 * other filters mean another file, and a listener that drains keeps the table that was made for it.
 */
export function editionOf({ name, metadata }: EnvoyResource): string {
  const filters = madeForSchema.safeParse(metadata).data?.filter_metadata.wakegate.filters;
  return filters ? `${name}-${filters}` : name;
}

/** Starts the name of a secret whose content never changes. No key pair's name starts like this. */
export const FIXED_SECRET = "-fixed-";
export const FIXED_SECRET_FILES = `secret-${FIXED_SECRET}`;

/** Envoy reads it once. A file that it polls takes no inotify instance, so it is outside the budget. */
export function fixedSecret(name: string): Record<string, unknown> {
  return subscription("secret", name, { poll_interval: `${10 * 365 * 86_400}s` });
}
