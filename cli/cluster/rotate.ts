import { describeError } from "../../core/kube/errors.ts";
import type { Connection } from "../../core/kube/http.ts";
import type { ClusterInfo, Installation } from "../../functions/api/schemas.ts";
import { hashSecret } from "../../functions/doorbell/secret.ts";
import type { Endpoint } from "../../functions/transport/transport.ts";
import { eksImpersonation, tokenSecret } from "../../infra/manifests/access.ts";
import { doorbellWebhook } from "../../infra/manifests/doorbell.ts";
import { tokenRenewal } from "../../infra/manifests/renewal.ts";
import { install } from "../install/install.ts";
import { installedTokenSecrets, newTokenSecretName } from "../install/token.ts";
import { removeInstalled } from "../install/uninstall.ts";
import { waitFor } from "../install/wait.ts";
import { connectTo } from "../options/connect.ts";
import { UsageError } from "../terminal/errors.ts";
import { note, warn } from "../terminal/output.ts";
import { type AdminClient, Refusal } from "./admin-client.ts";
import { removeAgentObjects } from "./agent/objects.ts";
import { changesWay, type FleetAgentFlags } from "./agent/options.ts";
import {
  type CredentialFlags,
  type CredentialPlan,
  obtainCredential,
  planCredential,
  storeCredential,
} from "./credentials.ts";
import {
  chooseSecret,
  type DoorbellFlags,
  doorbellAt,
  proveDoorbell,
  SECRET_SOURCES,
  withoutSecret,
} from "./doorbell.ts";
import { requireRightTo } from "./limits.ts";
import { awaitPass, PASS_WAIT_MS } from "./passes.ts";
import { type Visit, type WalkFlags, walk } from "./walk.ts";
import { rotateAgent } from "./with-agent.ts";

export type RotateFlags = FleetAgentFlags & CredentialFlags & DoorbellFlags & { only?: "credential" | "doorbell" };

interface Rotation {
  api: AdminClient;
  admin: Connection;
  cluster: ClusterInfo;
}

async function revokeOld(
  { api, admin }: Rotation,
  { name, credentials, status }: ClusterInfo,
  newSecretName: string,
): Promise<void> {
  // A pass that began before the change still uses the old credential.
  await waitFor(PASS_WAIT_MS, async () => {
    const { running, lastPass } = (await api.get(name)).status;
    return !status.running || !running || lastPass?.at !== status.lastPass?.at;
  });
  const tokens = (await installedTokenSecrets(admin)).filter(({ metadata }) => metadata.name !== newSecretName);
  const removals = await removeInstalled(admin, [
    ...tokens,
    ...(credentials === "token" ? [] : tokenRenewal().toReversed()),
    ...(credentials === "eks" ? [] : eksImpersonation()),
  ]);
  for (const { object, outcome } of removals)
    if (outcome === "deleted") note(`Revoked the old access: deleted ${object}`);
}

async function rotateCredential(rotation: Rotation, plan: CredentialPlan): Promise<void> {
  const { api, admin, cluster } = rotation;
  const secretName = newTokenSecretName();
  await install(
    admin,
    { token: [tokenSecret(secretName), ...tokenRenewal()], certificate: [], eks: eksImpersonation() }[plan.kind],
  );
  const credential = await obtainCredential(admin, plan, secretName);
  const stored = await storeCredential(admin, credential, (input) => api.replaceCredentials(cluster.name, input)).catch(
    async (cause: unknown) => {
      // After any other failure the new token may have been stored, so its Secret must stay.
      if (!(cause instanceof Refusal && cause.status < 500)) throw cause;
      await removeInstalled(admin, [tokenSecret(secretName)]);
      throw new Error(`${cause.message}\n${cluster.name} keeps its old credential.`, { cause });
    },
  );
  note(cluster.agent ? `Handed ${cluster.name} to the workers` : `Replaced the credential of ${cluster.name}`);
  // Also one that was to take over, and never called.
  await removeAgentObjects(admin);
  await revokeOld(rotation, stored, secretName).catch((cause: unknown) => {
    throw new Error(`the old credential is not revoked, so rotate again: ${describeError(cause)}`, { cause });
  });
  if (cluster.credentials === "certificate")
    warn("Kubernetes cannot revoke a certificate, so the old one is valid until it expires");
}

async function rotateDoorbell(
  { api, admin, cluster }: Rotation,
  doorbell: Installation["doorbell"],
  secret: string,
  shouldInstall: boolean,
): Promise<void> {
  try {
    if (shouldInstall) await install(admin, [doorbellWebhook(doorbellAt(doorbell, cluster.id, secret))]);
    await api.change(cluster.name, { doorbellHash: hashSecret(secret) });
  } catch (error) {
    throw new Error(
      `cannot replace the doorbell's secret, so rotate again with --only doorbell: ${withoutSecret(error, secret)}`,
    );
  }
  note(`Replaced the doorbell secret of ${cluster.name}`);
  if (!cluster.paused) await proveDoorbell(api, admin, cluster, doorbell.url);
}

/** The kubeconfig's CA is tried first, as it may be newer. It does not fit a cluster that was added with `--server-ca`. */
function registeredEndpoint({ server, trust }: ClusterInfo, flags: CredentialFlags): Endpoint | undefined {
  const isMoved = flags.server !== undefined && flags.server !== server;
  return server && trust && !isMoved && !flags.serverCa && !flags.tlsServerName ? { server, ...trust } : undefined;
}

export async function rotateCluster(api: AdminClient, name: string, flags: RotateFlags): Promise<ClusterInfo> {
  const cluster = await api.get(name);
  if (flags.agent || (cluster.agent && !flags.credentials)) return rotateAgent(api, cluster, flags);
  if (changesWay(flags)) throw new UsageError(`${name} has no agent; to hand it to one, give --agent`);
  const kind = cluster.agent
    ? flags.credentials
    : cluster.credentials !== "none" && (flags.credentials ?? cluster.credentials);
  if (!kind)
    throw new UsageError(`${name} belongs to \`wakegate serve --kubeconfig\`, which renews its secrets itself`);
  const changesAccess = Boolean(flags.credentials || flags.server || flags.serverCa || flags.clientCertificate);
  if (flags.only === "doorbell" && changesAccess)
    throw new UsageError("--only doorbell takes no flag for the credential or the server");
  const { endpoint, connection: admin } = await connectTo(cluster, flags);

  const wantsCredential = flags.only !== "doorbell" && (cluster.credentials !== "eks" || changesAccess);
  const plan =
    wantsCredential && (await planCredential(kind, { ...flags, server: flags.server ?? cluster.server }, endpoint));
  const wantsDoorbell = flags.only ? flags.only === "doorbell" : cluster.agent || cluster.status.doorbell !== "none";
  const secret = wantsDoorbell && (await chooseSecret(flags));
  if (secret === undefined)
    throw new UsageError(`give the new doorbell secret ${SECRET_SOURCES}, or use --only credential`);
  await requireRightTo(api, { labels: cluster.labels, credentials: plan ? plan.kind : undefined });

  if (plan) await rotateCredential({ api, admin, cluster }, { ...plan, fallback: registeredEndpoint(cluster, flags) });
  else if (flags.only !== "doorbell") note(`${name} signs in through IAM, so it has no stored credential to replace`);
  if (secret) await rotateDoorbell({ api, admin, cluster }, (await api.installation()).doorbell, secret, flags.install);
  if (cluster.paused) return api.get(name);
  // Covers any ring that was lost between the webhook's change and the registry's.
  return awaitPass(api, name, (await api.resync(name)).status.lastPass);
}

export async function rotateSelected(
  api: AdminClient,
  selector: string,
  flags: RotateFlags & WalkFlags,
): Promise<Visit[]> {
  if (!flags.install && flags.only !== "credential")
    throw new UsageError(
      "each cluster has its own doorbell secret, so --selector with --no-install needs --only credential",
    );
  await api.requireAdmin();
  return walk(api, selector, flags, {
    passOver({ credentials, agent }) {
      // Only by name does a cluster go back to the workers.
      if (agent && (flags.credentials || flags.only === "doorbell"))
        return { outcome: "skipped", message: "it has an agent" };
      if (!agent && !flags.agent && changesWay(flags)) return { outcome: "skipped", message: "it has no agent" };
      const isServed = credentials === "none" && !agent;
      return isServed ? { outcome: "skipped", message: "the fleet holds no credential of it" } : undefined;
    },
    async run({ name, agent: before }, access) {
      const { paused, status, agent } = await rotateCluster(api, name, { ...flags, ...access });
      if (agent?.tokenUsedAt && agent.tokenUsedAt === before?.tokenUsedAt)
        return { outcome: "skipped", message: "its agent's Secret has no new token" };
      // `awaitPass` has warned of a pass that failed or never came, and set this.
      if (paused || !process.exitCode) return { outcome: "rotated" };
      const reason = status.lastPass?.succeeded === false ? `failed: ${status.lastError?.message}` : "did not run";
      throw new Error(`its secrets were replaced, but the next pass ${reason}`);
    },
  });
}
