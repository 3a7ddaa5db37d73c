import type { ClusterInfo } from "../../functions/api/schemas.ts";
import { ago, table } from "../terminal/output.ts";
import { formatLabels } from "./labels.ts";

const DOORBELLS = { heard: "heard", "not-heard": "not heard (by schedule)", none: "none (by schedule)" };

function manifestsOf({ versions }: ClusterInfo["status"]): string {
  return `${versions?.manifests ?? "-"}${versions?.behind ? " (behind)" : ""}`;
}

const envoyOf = ({ versions }: ClusterInfo["status"]): string => versions?.envoy.join(",") || "-";

const healthOf = ({ health, pausing }: ClusterInfo["status"]): string => (pausing ? "pausing" : health);

export function clustersTable(clusters: ClusterInfo[]): string {
  return table([
    [
      "NAME",
      "HEALTH",
      "DOORBELL",
      "LAST SUCCESS",
      "GATEWAYS",
      "ROUTES",
      "INGRESSES",
      "MANIFESTS",
      "ENVOY",
      "GROUP",
      "LABELS",
      "ERROR",
    ],
    ...clusters.map(({ name, group, labels, status, agent }) => [
      name,
      healthOf(status),
      agent ? "none (agent)" : DOORBELLS[status.doorbell],
      status.lastSuccessAt ? ago(status.lastSuccessAt) : "never",
      String(status.counts?.gateways ?? "-"),
      String(status.counts?.routes ?? "-"),
      String(status.counts?.ingresses ?? "-"),
      manifestsOf(status),
      envoyOf(status),
      group ?? "-",
      formatLabels(labels),
      status.health === "failing" ? (status.lastError?.message ?? "") : "",
    ]),
  ]);
}

function doorbellOf({ resyncSeconds, status }: ClusterInfo): string {
  if (status.doorbellHeardAt) return `heard ${ago(status.doorbellHeardAt)}`;
  return `${status.doorbell === "none" ? "none" : "not heard"}; the cluster works by schedule, every ${resyncSeconds} s`;
}

function credentialsOf({ credentials, renewal }: ClusterInfo): string {
  const expiry = renewal?.expiresAt ? `, valid until ${renewal.expiresAt}` : "";
  return `${credentials}${expiry}${renewal?.error ? `; cannot be renewed: ${renewal.error}` : ""}`;
}

/** How long an agent may go without a call. */
export const callIntervalOf = ({ stay }: NonNullable<ClusterInfo["agent"]>): string => (stay ? "5 s" : "a minute");

function agentOf({ stay, lastCallAt }: NonNullable<ClusterInfo["agent"]>): string {
  return `${stay ? "Deployment" : "CronJob"}, ${lastCallAt ? `last called ${ago(lastCallAt)}` : "has never called"}`;
}

export function clusterDetails(cluster: ClusterInfo): string {
  const health = healthOf(cluster.status);
  const { running, lastPass, lastSuccessAt, lastError, counts, versions, awaitsUpgrade = [] } = cluster.status;
  const outcome = lastPass?.succeeded ? "succeeded" : "failed";
  return table([
    ["Name:", cluster.name],
    ["Id:", cluster.id],
    ["Server:", cluster.server ?? "-"],
    ["Credentials:", credentialsOf(cluster)],
    ["Labels:", formatLabels(cluster.labels)],
    ["Group:", cluster.group ?? "-"],
    ...(cluster.policies ?? []).map(({ name, revision }) => ["Fleet policy:", `${name}, revision ${revision}`]),
    ["Resync:", `every ${cluster.resyncSeconds} s`],
    ["Health:", running ? `${health} (a pass is running)` : health],
    [
      "Manifests:",
      manifestsOf(cluster.status) + (versions?.behind ? `; run \`wakegate cluster upgrade ${cluster.name}\`` : ""),
    ],
    ...awaitsUpgrade.map((what, at) => [at === 0 ? "Awaits upgrade:" : "", what]),
    ["Envoy:", envoyOf(cluster.status)],
    cluster.agent ? ["Agent:", agentOf(cluster.agent)] : ["Doorbell:", doorbellOf(cluster)],
    [
      "Last pass:",
      lastPass
        ? `${outcome} ${ago(lastPass.at)}, in ${lastPass.durationMs} ms, writes: ${lastPass.writes}`
        : "none yet",
    ],
    ["Last success:", lastSuccessAt ? ago(lastSuccessAt) : "never"],
    ["Last error:", lastError ? `${ago(lastError.at)}: ${lastError.message}` : "none"],
    [
      "Counts:",
      counts
        ? Object.entries(counts)
            .map(([what, count]) => `${what}: ${count}`)
            .join(", ")
        : "-",
    ],
  ]);
}
