import { Buffer } from "node:buffer";
import { deflateRawSync } from "node:zlib";
import { append, sortedBy } from "../common/collections.ts";
import { type KubeObject, objectKey, seniority } from "../common/kube-object.ts";
import { Problem } from "../common/problem.ts";
import { CAPACITY_BYTES } from "../delivery/bundle.ts";
import type { Gateway } from "./model/gateways.ts";
import type { Policy } from "./model/policies.ts";
import type { Deployed, RenderedProxy } from "./model/proxies.ts";

const NO_ROOM = new Problem(
  "ConfigurationTooLarge",
  `With it, the proxy's configuration would pass the limit of ${CAPACITY_BYTES} bytes compressed, and older objects go first. Make it smaller, or move it to another Gateway.`,
);

const REFUSABLE = new Set(["HTTPRoute", "GRPCRoute", "Ingress", "StaticRoute", "ListenerSet"]);
const ATTEMPTS = 4;
// Sizes are estimates, so each attempt aims a little low.
const AIM = 0.97;

/**
 * Translates again without the objects that take a proxy past its capacity, so that the rest go on changing. Where
 * that cannot help, none is refused and the proxy keeps what it has.
 */
export function withinCapacity<T extends { deployed: ReadonlyMap<Gateway, Deployed> }>(
  whole: T,
  all: readonly KubeObject[],
  without: (refusals: ReadonlyMap<string, Problem>) => T,
): T {
  const oversized = ({ deployed }: T): Map<RenderedProxy, [Gateway, Deployed][]> =>
    Map.groupBy(
      [...deployed].filter(([, { proxy }]) => proxy.problem?.bytes),
      ([, { proxy }]) => proxy,
    );
  if (oversized(whole).size === 0) return whole;

  const objects = new Map(all.map((object) => [objectKey(object), object]));
  const refused = new Map<string, string[]>();
  const retry = (): T =>
    refused.size > 0 ? without(new Map([...refused.values()].flat().map((key) => [key, NO_ROOM]))) : whole;
  let result = whole;
  for (let attempt = 0; attempt < ATTEMPTS && oversized(result).size > 0; attempt++) {
    for (const [{ id, problem }, sites] of oversized(result)) {
      for (const key of overflowOf(sites, problem?.bytes ?? 0, objects)) append(refused, id, key);
    }
    result = retry();
  }
  const hopeless = [...oversized(result).keys()].filter(({ id }) => refused.delete(id));
  return hopeless.length > 0 ? retry() : result;
}

/** What each object puts into a proxy's configuration, by its key. */
function contributions(sites: [Gateway, Deployed][]): Map<string, unknown[]> {
  const parts = new Map<string, unknown[]>();
  for (const [gateway, { listeners }] of sites) {
    for (const { owner, certificates, clients } of gateway.allListeners)
      append(parts, objectKey(owner), [certificates, clients]);
    const entries = listeners.flatMap((listener) =>
      "entries" in listener ? [...listener.entries.values()].flat() : [],
    );
    for (const entry of new Set(entries)) append(parts, entry.source, entry);
  }
  return parts;
}

/** Where a value came from takes no room in a configuration. */
function withoutOrigins(key: string, value: unknown): unknown {
  if (key === "attachedPolicies" || key === "tlsPolicy") return undefined;
  return key === "policy" && value ? Object.values(value as Policy).map((setting) => setting.value) : value;
}

/** Admits objects from the oldest on, and gives the keys of those for which no room is left. */
function overflowOf(sites: [Gateway, Deployed][], bytes: number, objects: ReadonlyMap<string, KubeObject>): string[] {
  // A Gateway that has a proxy to itself hurts nobody else, and refusing it would stop its traffic.
  const isRefusable = ({ kind }: KubeObject): boolean =>
    REFUSABLE.has(kind) || (kind === "Gateway" && sites.length > 1);
  const rankOf = (key: string): string => {
    const object = objects.get(key);
    return object && isRefusable(object) ? `${seniority(object)} ${key}` : "";
  };
  // Routes share their pages, so each counts for the first that has it.
  const pages = new Set<unknown>();
  const counted = (key: string, value: unknown): unknown => {
    if (key !== "body") return withoutOrigins(key, value);
    if (pages.has(value)) return undefined;
    pages.add(value);
    return value;
  };
  let dictionary = Buffer.from(" ");
  const sizes = sortedBy(contributions(sites), ([key]) => rankOf(key) || ` ${key}`).map(([key, parts]) => {
    const text = Buffer.from(JSON.stringify(parts, counted));
    // After a similar object one costs little, as it does in the whole.
    const size = deflateRawSync(text, { dictionary }).length;
    dictionary = text;
    return { key, size };
  });
  let room = (sizes.reduce((sum, { size }) => sum + size, 0) * AIM * CAPACITY_BYTES) / bytes;
  return sizes.flatMap(({ key, size }) => {
    if (size > room && rankOf(key)) return key;
    room -= size;
    return [];
  });
}
