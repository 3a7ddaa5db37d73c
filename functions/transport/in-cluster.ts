import { existsSync, readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { bracketed } from "../../core/common/hostnames.ts";
import type { Connection } from "../../core/kube/http.ts";
import { nodeConnection } from "./node-connection.ts";
import { renewing } from "./renewal.ts";
import type { Credentials, Endpoint } from "./transport.ts";

type Variables = Record<string, string | undefined>;

const ACCOUNT_FOLDER = "/var/run/secrets/kubernetes.io/serviceaccount";
/** The kubelet replaces a token when a fifth of its life is left, which is at least two minutes. */
const REREAD_MS = 60_000;

/** The way to the API server with the pod's service account. Nothing outside a pod, or in one without a token. */
export function inClusterConnection(
  env: Variables,
  now: () => number = Date.now,
): { endpoint: Endpoint; connection: Connection } | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  const folder = env.WAKEGATE_SERVICE_ACCOUNT_DIR || ACCOUNT_FOLDER;
  const tokenFile = join(folder, "token");
  if (!host || !port || !existsSync(tokenFile)) return undefined;

  let last: { token: string; at: number } | undefined;
  async function credentials(): Promise<Credentials> {
    const read =
      last && now() - last.at < REREAD_MS ? last : { token: (await readFile(tokenFile, "utf8")).trim(), at: now() };
    last = read;
    return { headers: { authorization: `Bearer ${read.token}` } };
  }
  const forget = (): void => {
    last = undefined;
  };
  const endpoint = {
    server: `https://${bracketed(host)}:${port}`,
    ca: readFileSync(join(folder, "ca.crt"), "utf8"),
  };
  return { endpoint, connection: nodeConnection(endpoint, renewing(credentials, forget, now)) };
}
