import type { KubeObject } from "../../core/common/kube-object.ts";
import { SERVICE_ACCOUNT_USER, TOKEN_SECRET } from "../../core/common/names.ts";
import { ADMISSION_POLICIES } from "../../core/kube/builtin.ts";
import { clusterIdOf } from "../../core/kube/discovery.ts";
import { describeError, hasStatus } from "../../core/kube/errors.ts";
import type { Connection } from "../../core/kube/http.ts";
import { get } from "../../core/kube/objects.ts";
import { isEqual } from "../../core/reconcile/plan/compare.ts";
import { type Access, getCluster, updateCluster } from "../../core/store/clusters.ts";
import type { WorkerServices } from "../services/services.ts";
import { openAccess, type PlainAuth, sealAccess } from "./access.ts";
import { CERTIFICATE_RENEWAL, REQUEST_ANNOTATION, requestToken, SIGNER_MS, signRequest } from "./issuing.ts";
import { claimsOf, isRenewalDue, type Lifetime, lifetimeOf, renewalTime } from "./lifetime.ts";

type StoredAuth = Exclude<PlainAuth, { kind: "eks" }>;

const ATTEMPT_MS = 30_000;
const LONGEST_PAUSE_MS = 3_600_000;
const LONGEST_MESSAGE = 400;

async function renewToken(connection: Connection, token: string, { from, to }: Lifetime): Promise<StoredAuth> {
  const claims = claimsOf(token);
  if (claims?.sub !== SERVICE_ACCOUNT_USER) throw new Error("the token is not that of Wakegate's service account");
  const secret = claims["kubernetes.io"]?.secret?.name ?? TOKEN_SECRET;
  const renewed = await requestToken(connection, (to - from) / 1000, secret).catch((cause: unknown) => {
    if (!hasStatus(cause, 403)) throw cause;
    throw new Error("the cluster's manifests do not allow it; run `wakegate cluster upgrade`", { cause });
  });
  return { kind: "token", token: renewed.token };
}

/** The same request is signed again, so the key stays. */
async function renewCertificate(connection: Connection, key: string): Promise<StoredAuth> {
  const policy = await get<KubeObject>(connection, ADMISSION_POLICIES, { name: CERTIFICATE_RENEWAL }).catch(
    (error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
    },
  );
  const request = policy?.metadata.annotations?.[REQUEST_ANNOTATION];
  if (!request)
    throw new Error(
      "the cluster allows that only for a certificate that this version's `cluster add` or `rotate` had the cluster sign",
    );
  const cert = await signRequest(connection, request);
  if (!cert) throw new Error(`no signer issued a certificate within ${SIGNER_MS / 1000} s`);
  return { kind: "certificate", cert, key };
}

/** What should be stored in the place of `access`. It throws if the credential is due and cannot be renewed. */
async function renewed(services: WorkerServices, id: string, access: Access): Promise<Access> {
  const { keyring, now } = services;
  const plain = openAccess(keyring, id, access);
  const { auth } = plain;
  const lifetime = auth.kind === "eks" ? undefined : lifetimeOf(auth);
  // An earlier release did not store when a credential is due.
  if (auth.kind === "eks" || !lifetime || renewalTime(lifetime) > now()) return sealAccess(keyring, id, plain);

  const signal = AbortSignal.timeout(ATTEMPT_MS);
  const connect = (using: Access): Connection => {
    const connection = services.connect({ id, access: using });
    if (!connection) throw new Error("this worker cannot use stored credentials");
    return { ...connection, signal };
  };
  const next = await (auth.kind === "token"
    ? renewToken(connect(access), auth.token, lifetime)
    : renewCertificate(connect(access), auth.key));
  // A signer gives no more than its own CA has left.
  if ((lifetimeOf(next)?.to ?? 0) <= lifetime.to) throw new Error("the cluster issues none that lasts longer");
  const sealed = sealAccess(keyring, id, { ...plain, auth: next });
  if ((await clusterIdOf(connect(sealed))) !== id) throw new Error("the new credential leads to another cluster");
  return sealed;
}

/** Attempts come closer together as the end nears, and are rare again once it has passed. */
function pauseAfterFailure({ renewal }: Access, now: number): number {
  const leftMs = (renewal?.expiresAt ?? 0) - now;
  return leftMs > 0 ? Math.min(LONGEST_PAUSE_MS, Math.round(leftMs / 10)) : LONGEST_PAUSE_MS;
}

/** Replaces a cluster's credential once half its life is over. The old one stays valid, so no pass notices. */
export async function renewCredential(services: WorkerServices, id: string): Promise<void> {
  const { table, now } = services;
  const cluster = await getCluster(table, id);
  const access = cluster?.access;
  if (!access || !isRenewalDue(access, now())) return;
  const logger = services.logger.child({ cluster: cluster.name });
  const next = await renewed(services, id, access).catch((cause: unknown): Access => {
    const error = describeError(cause).slice(0, LONGEST_MESSAGE);
    logger.error({ error }, "cannot renew the credential");
    return { ...access, renewal: { ...access.renewal, dueAt: now() + pauseAfterFailure(access, now()), error } };
  });
  // A credential that was rotated meanwhile stays.
  const isUnchanged = (current: Access | undefined): boolean => isEqual(current?.auth, access.auth);
  await updateCluster(table, id, (current) => (isUnchanged(current.access) ? { access: next } : {}));
}
