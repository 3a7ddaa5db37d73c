import { coveringHostnames, covers, intersect } from "../../common/hostnames.ts";
import type { HttpEntry } from "../model/http.ts";
import type { EntryGroup, HttpListener, VirtualHost } from "../model/listeners.ts";
import { byHostPrecedence } from "./precedence.ts";
import { withPlainSpellings } from "./spellings.ts";

/**
 * A host falls back on the rules of wider hostnames, so each virtual host repeats them. Past this many repeats
 * a listener gets one list that is searched in order instead, which keeps the size linear.
 */
const MAX_REPEATED_ENTRIES = 20_000;

/** The virtual hosts of the listeners on one port. No two have the same domain. */
export function virtualHosts(listeners: readonly HttpListener[]): VirtualHost[] {
  const hostnames = new Set(listeners.map(({ hostname }) => hostname));
  return listeners.flatMap((listener) => {
    const isOwn = (domain: string): boolean =>
      hostnames.size === 1 || coveringHostnames(domain).find((name) => hostnames.has(name)) === listener.hostname;
    return hostsOf(listener, isOwn);
  });
}

export function entriesOf({ groups }: VirtualHost): readonly HttpEntry[] {
  // Most hosts have one group, and this is asked many times of each.
  return groups.length === 1 && groups[0] ? groups[0].entries : groups.flatMap(({ entries }) => entries);
}

function hostsOf(listener: HttpListener, isOwn: (domain: string) => boolean): VirtualHost[] {
  // The listener's own hostname is always there, so that its requests never reach a wider listener's routes.
  const domains = new Set([listener.hostname]);
  const groups = new Map<string, EntryGroup>();
  for (const [hostname, entries] of listener.entries) {
    const domain = intersect(listener.hostname, hostname);
    if (domain === undefined || !isOwn(domain)) continue;
    domains.add(domain);
    groups.set(hostname, { entries: withPlainSpellings(entries) });
  }
  const hosts = [...domains].sort().map((domain) => ({ domain, listener, groups: groupsFor(domain, groups) }));
  const total = hosts.reduce((sum, host) => sum + size(host.groups), 0);
  return total - size([...groups.values()]) > MAX_REPEATED_ENTRIES ? [singleHost(listener, groups)] : hosts;
}

function groupsFor(domain: string, groups: Map<string, EntryGroup>): EntryGroup[] {
  const found: EntryGroup[] = [];
  for (const hostname of coveringHostnames(domain)) {
    const group = groups.get(hostname);
    if (!group) continue;
    found.push(group);
    if (matchesEverything(group.entries.at(-1))) break;
  }
  return found;
}

function matchesEverything(entry: HttpEntry | undefined): boolean {
  if (!entry) return false;
  const { path, method, headers, query, oneLabelOf, insecure, tests } = entry.match;
  if (oneLabelOf || insecure || tests) return false;
  return path.kind === "prefix" && path.value === "/" && !method && headers.length + query.length === 0;
}

function singleHost(listener: HttpListener, groups: Map<string, EntryGroup>): VirtualHost {
  const ordered = [...groups]
    .sort(([a], [b]) => byHostPrecedence(a, b))
    .map(([hostname, group]) => (covers(hostname, listener.hostname) ? group : { ...group, onlyFor: hostname }));
  return { domain: listener.hostname, listener, groups: ordered };
}

function size(groups: readonly EntryGroup[]): number {
  return groups.reduce((sum, { entries }) => sum + entries.length, 0);
}
