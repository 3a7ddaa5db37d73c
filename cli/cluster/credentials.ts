import { type Command, Option } from "commander";
import { stringify } from "yaml";
import { describeError } from "../../core/kube/errors.ts";
import type { Connection } from "../../core/kube/http.ts";
import { sleep } from "../../core/kube/sleep.ts";
import type { ClusterInfo, CredentialsInput } from "../../functions/api/schemas.ts";
import type { Endpoint } from "../../functions/transport/transport.ts";
import type { KeyPair } from "../../infra/certificates.ts";
import { CREDENTIAL_KINDS, type CredentialKind } from "../../infra/manifests/index.ts";
import { isBaseUrl } from "../input/urls.ts";
import { expiryOf, readAuthority, readCertificate, requestCertificate } from "../install/certificate.ts";
import { pinRequest } from "../install/renewal.ts";
import { tokenOf } from "../install/token.ts";
import { UsageError } from "../terminal/errors.ts";
import { note, warn } from "../terminal/output.ts";
import { Refusal } from "./admin-client.ts";
import { accessEntryCommand, type EksCluster, type EksFlags, eksClusterOf } from "./eks.ts";

export interface CredentialFlags extends EksFlags {
  credentials?: CredentialKind | undefined;
  clientCertificate?: string | undefined;
  clientKey?: string | undefined;
  server?: string | undefined;
  serverCa?: string | undefined;
  tlsServerName?: string | undefined;
}

/** The flags, checked and with their files read, so that a mistake shows before the cluster is changed. */
export interface CredentialPlan {
  kind: CredentialKind;
  endpoint: Endpoint;
  /** To try if the workers cannot use `endpoint`. */
  fallback?: Endpoint | undefined;
  given: KeyPair | undefined;
  eks: EksCluster | undefined;
}

export interface Credential {
  input: CredentialsInput;
  /** The same credential with the plan's `fallback`. */
  fallback?: CredentialsInput | undefined;
  expiresAt?: number | undefined;
  /** The signing request of a certificate that the cluster signed. */
  request?: string | undefined;
}

const RIGHTS_ATTEMPTS = 4;
const RIGHTS_PAUSE_MS = 500;

export function addCredentialOptions(command: Command, defaults: { credentials: string; server: string }): Command {
  return command
    .addOption(
      new Option("--credentials <kind>", `how the worker signs in; by default ${defaults.credentials}`).choices(
        CREDENTIAL_KINDS,
      ),
    )
    .option("--client-certificate <file>", "for `certificate`, where the cluster has no signer")
    .option("--client-key <file>", "that certificate's key")
    .option("--eks-cluster <name>", "for `eks` (default: from the context's ARN)")
    .option("--eks-region <region>", "for `eks` (default: from the context's ARN)")
    .option("--server <url>", `where the worker reaches the API server (default: ${defaults.server})`)
    .option("--server-ca <file>", "the CA that the worker trusts there, or `system` (default: the kubeconfig's)")
    .option("--tls-server-name <name>", "the name in the server's certificate (default: the kubeconfig's)");
}

async function endpointOf(flags: CredentialFlags, user: Endpoint): Promise<Endpoint> {
  const { server = user.server, serverCa, tlsServerName } = flags;
  const url = URL.parse(server);
  if (url?.protocol !== "https:" || !isBaseUrl(url)) {
    throw new UsageError("the worker needs an https URL without a user, query or fragment; give one with --server");
  }
  if (!serverCa) return { server, ca: user.ca, serverName: tlsServerName ?? user.serverName };
  const ca = serverCa === "system" ? undefined : await readAuthority(serverCa);
  return { server, ca, serverName: tlsServerName };
}

export async function planCredential(
  kind: CredentialKind,
  flags: CredentialFlags,
  user: Endpoint,
): Promise<CredentialPlan> {
  const { clientCertificate, clientKey, eksCluster, eksRegion } = flags;
  if ((clientCertificate || clientKey) && !(kind === "certificate" && clientCertificate && clientKey)) {
    throw new UsageError("--client-certificate and --client-key go together, with --credentials certificate");
  }
  if ((eksCluster || eksRegion) && kind !== "eks")
    throw new UsageError("--eks-cluster and --eks-region go with --credentials eks");
  return {
    kind,
    endpoint: await endpointOf(flags, user),
    given: clientCertificate && clientKey ? await readCertificate(clientCertificate, clientKey) : undefined,
    eks: kind === "eks" ? await eksClusterOf(flags) : undefined,
  };
}

const base64 = (text: string): string => Buffer.from(text).toString("base64");

function kubeconfigOf({ server, ca, serverName }: Endpoint, user: Record<string, string>): string {
  const name = "wakegate";
  return stringify({
    clusters: [
      { name, cluster: { server, "certificate-authority-data": ca && base64(ca), "tls-server-name": serverName } },
    ],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    "current-context": name,
  });
}

/** Gets Wakegate's own credential. Nothing of the user's goes into it. */
export async function obtainCredential(
  admin: Connection,
  { kind, endpoint, fallback, given, eks }: CredentialPlan,
  tokenSecretName: string,
): Promise<Credential> {
  function inputs(user: Record<string, string>): Credential {
    const inputAt = (at: Endpoint): CredentialsInput => ({ kubeconfig: kubeconfigOf(at, user), eks });
    return { input: inputAt(endpoint), fallback: fallback && inputAt(fallback) };
  }
  if (eks) {
    note(`The worker's IAM role needs this access entry, unless it has it already:\n  ${accessEntryCommand(eks)}`);
    return inputs({});
  }
  if (kind === "token") {
    const { token, expiresAt } = await tokenOf(admin, tokenSecretName);
    return { ...inputs({ token }), expiresAt };
  }
  const pair: KeyPair & { request?: string } = given ?? (await requestCertificate(admin));
  const user = { "client-certificate-data": base64(pair.cert), "client-key-data": base64(pair.key) };
  return { ...inputs(user), expiresAt: expiryOf(pair), request: pair.request };
}

/** Whoever has an earlier certificate must not be able to renew it, so this runs for every kind. */
async function settleRenewal(
  admin: Connection,
  { name, credentials }: ClusterInfo,
  { expiresAt, request }: Credential,
): Promise<void> {
  let isPinned: boolean;
  try {
    isPinned = await pinRequest(admin, request);
  } catch (error) {
    warn(`cannot set up the renewal of the ${credentials}, so rotate again: ${describeError(error)}`);
    return;
  }
  if (!expiresAt) return;
  const then =
    credentials === "token" || isPinned
      ? "The worker renews it halfway there."
      : `Before then, run \`wakegate cluster rotate ${name}\`.`;
  note(`The ${credentials} expires on ${new Date(expiresAt).toISOString()}. ${then}`);
}

/** Hands a credential to the admin API, again if the cluster refused it: a new token or binding takes a moment. */
export async function storeCredential(
  admin: Connection,
  credential: Credential,
  store: (input: CredentialsInput) => Promise<ClusterInfo>,
): Promise<ClusterInfo> {
  let { input, fallback } = credential;
  for (let attempt = 1; ; attempt++) {
    try {
      const cluster = await store(input);
      await settleRenewal(admin, cluster, credential);
      return cluster;
    } catch (error) {
      if (!(error instanceof Refusal && error.status === 422)) throw error;
      const isEarly = /: 40[13] /.test(error.message);
      if (isEarly && attempt < RIGHTS_ATTEMPTS) await sleep(RIGHTS_PAUSE_MS);
      else if (!isEarly && fallback) [input, fallback] = [fallback, undefined];
      else throw error;
    }
  }
}
