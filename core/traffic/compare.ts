import { transportOf } from "../translate/routing/ports.ts";
import { ADOPTED } from "./adoption-words.ts";
import { compareRules } from "./compare-rules.ts";
import { listenerName } from "./match-words.ts";
import type { TrafficChange, TrafficGateway, TrafficListener, TrafficTable } from "./schema.ts";
import { type PortChange, settingChanges, settingsClause } from "./sentences.ts";
import { TablePort } from "./table-port.ts";

/** What happens differently to traffic under the second table. */
export function compareTraffic(before: TrafficTable, after: TrafficTable): TrafficChange[] {
  return paired(before.gateways, after.gateways, ({ gateway }) => gateway).flatMap(([[old], [now]]) => {
    const gateway = (now ?? old)?.gateway ?? "";
    return [
      ...ownChanges(gateway, old, now).map((found) => ({ ...found, gateway, ports: [] })),
      ...portChanges(gateway, old?.listeners ?? [], now?.listeners ?? []),
    ];
  });
}

/** The items of both lists under each key, in the order in which the keys first appear. */
function paired<T>(before: readonly T[], after: readonly T[], keyOf: (item: T) => string): [T[], T[]][] {
  const [old, now] = [Map.groupBy(before, keyOf), Map.groupBy(after, keyOf)];
  return [...new Set([...old.keys(), ...now.keys()])].map((key) => [old.get(key) ?? [], now.get(key) ?? []]);
}

function listenerChanges(before: readonly TrafficListener[], after: readonly TrafficListener[]): PortChange[] {
  return paired(before, after, listenerName).flatMap(([[old], [now]]): PortChange[] => {
    const listener = now ?? old;
    if (!listener) return [];
    const [subject, about] = [listenerName(listener), { scope: "listener", host: listener.hostname } as const];
    if (!old) return [{ kind: "added", ...about, text: `${subject} opens${settingsClause(listener.settings)}` }];
    if (!now) return [{ kind: "removed", ...about, text: `${subject} closes` }];
    return settingChanges(subject, about, old.settings, now.settings);
  });
}

function ownChanges(
  gateway: string,
  before: TrafficGateway | undefined,
  after: TrafficGateway | undefined,
): PortChange[] {
  if (!before) {
    const adopted = after?.settings[ADOPTED];
    const text = `${gateway} is now served${settingsClause(adopted ? { [ADOPTED]: adopted } : {})}`;
    return [{ kind: "added", scope: "gateway", text }];
  }
  if (!after) return [{ kind: "removed", scope: "gateway", text: `${gateway} is no longer served` }];
  return settingChanges(gateway, { scope: "gateway" }, before.settings, after.settings);
}

/** A route is often on ports 80 and 443. Its change is told once, and names ports only if it is not on all. */
function portChanges(gateway: string, before: TrafficListener[], after: TrafficListener[]): TrafficChange[] {
  const changes = new Map<string, TrafficChange>();
  for (const [old, now] of paired(before, after, ({ port, protocol }) => `${transportOf(protocol)} ${port}`)) {
    if (JSON.stringify(old) === JSON.stringify(now)) continue;
    const port = (now[0] ?? old[0])?.port ?? 0;
    for (const found of [...listenerChanges(old, now), ...compareRules(new TablePort(old), new TablePort(now))]) {
      // Two matches read the same if they differ only in a masked value.
      const change = changes.get(found.text) ?? { ...found, gateway, ports: [] };
      if (!change.ports.includes(port)) change.ports.push(port);
      changes.set(found.text, change);
    }
  }
  const webPorts = new Set([...before, ...after].flatMap(({ port, protocol }) => (/^HTTP/.test(protocol) ? port : [])));
  return [...changes.values()].map((change) => {
    const ports = change.ports.toSorted((a, b) => a - b);
    const isPartial = (change.source || change.scope === "host") && ports.length < webPorts.size;
    return { ...change, ports, text: isPartial ? `${change.text} (port ${ports.join(", ")})` : change.text };
  });
}
