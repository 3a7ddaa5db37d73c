import { describeError } from "../../core/kube/errors.ts";
import type { Connection } from "../../core/kube/http.ts";
import type { ClusterInfo, Installation } from "../../functions/api/schemas.ts";
import { doorbellPath } from "../../functions/doorbell/route.ts";
import { newSecret } from "../../functions/doorbell/secret.ts";
import type { Doorbell } from "../../infra/manifests/doorbell.ts";
import { readText } from "../input/read-text.ts";
import { withoutSlash } from "../input/urls.ts";
import { patchSystemNamespace } from "../install/namespace.ts";
import { waitFor } from "../install/wait.ts";
import { UsageError } from "../terminal/errors.ts";
import { warn } from "../terminal/output.ts";
import type { AdminClient } from "./admin-client.ts";

export interface DoorbellFlags {
  install: boolean;
  doorbellSecretFile?: string | undefined;
}

export const SECRET_SOURCES = "in WAKEGATE_DOORBELL_SECRET or with --doorbell-secret-file";
const PROOF_LABEL = "wakegate.dev/doorbell-test";
const PROOF_MS = 8_000;

export async function suppliedSecret(file: string | undefined): Promise<string | undefined> {
  const secret = file ? (await readText(file)).trim() : process.env.WAKEGATE_DOORBELL_SECRET?.trim() || undefined;
  if (secret === undefined || /^[\w-]{32,128}$/.test(secret)) return secret;
  throw new UsageError(
    `${file ?? "WAKEGATE_DOORBELL_SECRET"} must hold 32 to 128 letters, digits, - or _; make a secret with: openssl rand -hex 32`,
  );
}

/** Whoever installs the webhook chooses its secret. */
export async function chooseSecret({ install, doorbellSecretFile }: DoorbellFlags): Promise<string | undefined> {
  if (!install) return suppliedSecret(doorbellSecretFile);
  if (doorbellSecretFile) throw new UsageError("--doorbell-secret-file goes with --no-install");
  return newSecret();
}

export function doorbellAt({ url, ca }: Installation["doorbell"], clusterId: string, secret: string): Doorbell {
  return {
    url: withoutSlash(url) + doorbellPath(clusterId, secret),
    caBundle: ca && Buffer.from(ca).toString("base64"),
  };
}

/** An API server may quote the webhook's URL when it refuses it. */
export function withoutSecret(error: unknown, secret: string): string {
  return describeError(error).replaceAll(secret, "SECRET");
}

function setProofLabel(admin: Connection, value: string | null): Promise<unknown> {
  return patchSystemNamespace(admin, { labels: { [PROOF_LABEL]: value } });
}

/** Rings again and again, since an API server takes a moment to load a webhook. */
async function isHeard(api: AdminClient, admin: Connection, name: string): Promise<boolean | undefined> {
  try {
    return await waitFor(PROOF_MS, async () => {
      await setProofLabel(admin, String(Date.now()));
      return (await api.get(name)).status.doorbell === "heard";
    });
  } finally {
    await setProofLabel(admin, null);
  }
}

export function warnOfSchedule({ name, resyncSeconds }: ClusterInfo, problem: string): void {
  warn(`${problem}. ${name} works by schedule, so a change can take ${resyncSeconds} s to show`);
}

/** Makes a harmless write that rings, and warns unless the ring arrives. */
export async function proveDoorbell(
  api: AdminClient,
  admin: Connection,
  cluster: ClusterInfo,
  url: string,
): Promise<void> {
  try {
    if (await isHeard(api, admin, cluster.name)) return;
    warnOfSchedule(
      cluster,
      `the doorbell was not heard: the API server must reach ${url} and have the webhook with this secret`,
    );
  } catch (error) {
    warn(`cannot test the doorbell: ${describeError(error)}`);
  }
}
