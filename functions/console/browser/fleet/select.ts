import type { ClusterInfo } from "../../../api/schemas.ts";
import type { Health } from "../../../fleet/health.ts";
import { matcher } from "../components/format.ts";
import { BY_URGENCY } from "../components/status.tsx";

type Order = (a: ClusterInfo, b: ClusterInfo) => number;

const descending =
  (measure: (status: ClusterInfo["status"]) => number | undefined): Order =>
  (a, b) =>
    (measure(b.status) ?? -1) - (measure(a.status) ?? -1);

/** Ties go by name. */
export const ORDERS = {
  health: descending(({ health }) => -BY_URGENCY.indexOf(health)),
  name: (): number => 0,
  problems: descending(({ counts }) => counts && counts.problems + counts.rejections),
  routes: descending(({ counts }) => counts && counts.routes + (counts.ingresses ?? 0)),
  duration: descending(({ lastPass }) => lastPass?.durationMs),
} satisfies Record<string, Order>;

export interface FleetFilter {
  query: string;
  health?: Health | undefined;
  order: keyof typeof ORDERS;
}

export function filterIn(params: URLSearchParams): FleetFilter {
  const orders = Object.keys(ORDERS) as FleetFilter["order"][];
  return {
    query: params.get("q") ?? "",
    health: BY_URGENCY.find((health) => health === params.get("health")),
    order: orders.find((order) => order === params.get("sort")) ?? "health",
  };
}

export const labelsOf = ({ labels }: ClusterInfo): string[] => Object.entries(labels).map((pair) => pair.join("="));

function wordsOf(cluster: ClusterInfo): string {
  const { behind, envoy = [] } = cluster.status.versions ?? {};
  return [cluster.name, cluster.group, ...labelsOf(cluster), ...envoy, behind ? "behind" : ""].join(" ");
}

export const byName = new Intl.Collator("en", { numeric: true }).compare;

export function selectClusters(all: readonly ClusterInfo[], { query, health, order }: FleetFilter): ClusterInfo[] {
  const matches = matcher(query);
  const compare: Order = ORDERS[order];
  return all
    .filter((cluster) => !health || cluster.status.health === health)
    .filter((cluster) => matches(wordsOf(cluster)))
    .sort((a, b) => compare(a, b) || byName(a.name, b.name));
}
