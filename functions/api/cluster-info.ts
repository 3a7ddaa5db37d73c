import { MANIFEST_VERSION } from "../../core/common/manifest-version.ts";
import { iso } from "../../core/common/time.ts";
import type { Cluster } from "../../core/store/clusters.ts";
import { isHeld, readLock } from "../../core/store/lock.ts";
import { getStanding } from "../../core/store/standings.ts";
import { resyncSecondsOf } from "../fleet/agents.ts";
import { healthOf, isDoorbellHeard } from "../fleet/health.ts";
import { isPausing } from "../fleet/pause.ts";
import type { Services } from "../services/services.ts";
import type { ClusterInfo } from "./schemas.ts";

/** Built field by field, so that nothing sealed or hashed can slip into a reply. */
export async function clusterInfo({ table, now }: Services, cluster: Cluster): Promise<ClusterInfo> {
  const { id, name, labels, group, paused, access, agent } = cluster;
  const lock = await readLock(table, id);
  const { heardAt, lastPass, lastSuccessAt, lastError, counts, versions, awaitsUpgrade } = lock;
  const { expiresAt, error } = access?.renewal ?? {};
  const isHeard = heardAt !== undefined && isDoorbellHeard(cluster, lock);
  return {
    id,
    name,
    labels,
    group,
    paused,
    resyncSeconds: resyncSecondsOf(cluster),
    server: access?.server,
    credentials: access?.auth.kind ?? "none",
    renewal: expiresAt || error ? { expiresAt: expiresAt ? iso(expiresAt) : undefined, error } : undefined,
    agent: agent && {
      stay: agent.stay,
      lastCallAt: lock.calledAt === undefined ? undefined : iso(lock.calledAt),
      tokenUsedAt: agent.usedAt === undefined ? undefined : iso(agent.usedAt),
    },
    status: {
      health: healthOf(cluster, lock, now()),
      pausing: isPausing(cluster, lock, now()) || undefined,
      running: isHeld(lock, now()),
      doorbell: cluster.doorbellHash === undefined ? "none" : isHeard ? "heard" : "not-heard",
      doorbellHeardAt: isHeard ? iso(heardAt) : undefined,
      lastPass: lastPass && { ...lastPass, at: iso(lastPass.at) },
      lastSuccessAt: lastSuccessAt === undefined ? undefined : iso(lastSuccessAt),
      lastError: lastError && { ...lastError, at: iso(lastError.at) },
      counts,
      versions: versions && { ...versions, behind: (versions.manifests ?? MANIFEST_VERSION) < MANIFEST_VERSION },
      awaitsUpgrade,
    },
  };
}

/** With what is too costly for a list: a certificate, and one more item to read. */
export async function clusterDetails(services: Services, cluster: Cluster): Promise<ClusterInfo> {
  const { access } = cluster;
  return {
    ...(await clusterInfo(services, cluster)),
    trust: access && { ca: access.ca, serverName: access.serverName },
    policies: await heldPolicies(services, cluster),
  };
}

async function heldPolicies({ table }: Services, { id }: Cluster): Promise<ClusterInfo["policies"]> {
  const { policies = [] } = (await getStanding(table, id)) ?? {};
  const held = policies.flatMap(({ name, holds }) => (holds ? { name, revision: holds.revision } : []));
  return held.length > 0 ? held : undefined;
}
