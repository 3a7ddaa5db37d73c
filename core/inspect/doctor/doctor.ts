import type { KubeObject } from "../../common/kube-object.ts";
import { SERVICE_ACCOUNT_USER } from "../../common/names.ts";
import { describeError, hasStatus } from "../../kube/errors.ts";
import { type Connection, send } from "../../kube/http.ts";
import { openSubject } from "../subject/open.ts";
import { QuestionError, type Subject } from "../subject/subject.ts";
import { checkAdoptions } from "./adoption.ts";
import { checkAgent } from "./agent.ts";
import { attempt, checksOf, diagnosisOf, unreached } from "./checks.ts";
import { checkCrds } from "./crds.ts";
import { checkInstalled } from "./installed.ts";
import { checkListenerCertificates } from "./listeners.ts";
import { checkProxies } from "./proxies.ts";
import { checkRights } from "./rbac.ts";
import { checkRoutes } from "./routes.ts";
import type { Check, Diagnosis, DoctorQuestion } from "./schema.ts";
import { checkWebhook } from "./webhook.ts";
import { readWritePolicy, tryWritePolicy } from "./write-policy.ts";

const { ok, failed } = checksOf("cluster");

export const ROTATE_CREDENTIAL = "Run `wakegate cluster rotate NAME --kubeconfig FILE --only credential`.";
const REACH_MS = 5_000;

/** Nothing where the cluster does not tell. */
async function userOf(connection: Connection): Promise<string | undefined> {
  try {
    const { status } = await send<{ status: { userInfo: { username?: string } } }>(connection, {
      method: "POST",
      path: "/apis/authentication.k8s.io/v1/selfsubjectreviews",
      body: { apiVersion: "authentication.k8s.io/v1", kind: "SelfSubjectReview" },
      timeoutMs: REACH_MS,
    });
    return status.userInfo.username;
  } catch (error) {
    if (hasStatus(error, 403, 404)) return undefined;
    throw error;
  }
}

function unreachable(error: unknown, isWorker: boolean): Check {
  if (hasStatus(error, 401)) {
    const fix = isWorker ? ROTATE_CREDENTIAL : "Renew the credentials in the kubeconfig.";
    return failed("The API server refuses the credentials.", fix);
  }
  const fix = `Check that the API server runs, and that ${isWorker ? "the worker" : "this machine"} can reach and trust it.`;
  return failed(`Cannot reach the API server: ${describeError(error)}`, fix);
}

function checkWritePolicy(connection: Connection, user: string | undefined, isWorker: boolean): Promise<Check[]> {
  if (user === SERVICE_ACCOUNT_USER || (isWorker && user === undefined)) return tryWritePolicy(connection);
  if (!isWorker) return readWritePolicy(connection);
  const message = `Passes act as ${user}, and the write policy confines only ${SERVICE_ACCOUNT_USER}.`;
  return Promise.resolve([checksOf("rbac").warning(message, ROTATE_CREDENTIAL)]);
}

/** A cluster has an agent or a doorbell. */
async function checkWaking(connection: Connection, now: number, isAgent: boolean): Promise<Check[]> {
  const agent = await checkAgent(connection, now, isAgent);
  return agent.length > 0 ? agent : checkWebhook(connection, now);
}

async function checkCluster(
  subject: Subject,
  connection: Connection,
  { isWorker, isAgent = false }: DoctorQuestion,
  installs: readonly KubeObject[],
): Promise<Check[]> {
  const { now } = subject;
  const { controllerName } = subject.settings;
  let user: string | undefined;
  try {
    // A read is repeated if a kept connection turns out dead, which a review would not be.
    await send(connection, { path: "/version", timeoutMs: REACH_MS }).catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
    });
    user = await userOf(connection);
  } catch (error) {
    return [unreachable(error, isWorker), ...unreached("Restore access to the cluster, and run this again.")];
  }
  const inspected = openSubject(subject, { checkEndpoints: true }).then((read) => read());
  const proxies = inspected.then(async (inspected) => {
    const ofProxies = await checkProxies(connection, inspected, controllerName, now);
    // No route is served well by a proxy that is not.
    const areSound = ofProxies.every(({ status }) => status === "ok");
    const ofRoutes = checkRoutes(inspected).filter(({ status }) => areSound || status !== "ok");
    return [...ofProxies, ...checkAdoptions(inspected), ...ofRoutes];
  });
  const certificates = inspected.then((inspected) => checkListenerCertificates(inspected, now()));
  const areas = await Promise.all([
    attempt("crds", "the CRDs", checkCrds(connection, controllerName)),
    attempt(
      "cluster",
      "the manifests' version",
      checkInstalled(connection, user === SERVICE_ACCOUNT_USER ? [] : installs),
    ),
    attempt("rbac", "Wakegate's rights", checkRights(connection, isWorker || user === SERVICE_ACCOUNT_USER)),
    attempt("rbac", "the write policy", checkWritePolicy(connection, user, isWorker)),
    attempt("doorbell", "the webhook and its CA", checkWaking(connection, now(), isAgent)),
    attempt("proxies", "the proxies", proxies),
    attempt("certificates", "the listeners' certificates", certificates),
  ]);
  return [ok(`The API server answers${user ? ` to ${user}` : ""}.`), ...areas.flat()];
}

/** The checks that need the cluster. It changes nothing there. `installs` are compared, besides the CRDs. */
export async function doctor(
  subject: Subject,
  question: DoctorQuestion,
  installs: readonly KubeObject[] = [],
): Promise<Diagnosis> {
  if (!subject.connection) throw new QuestionError("doctor needs a cluster");
  return diagnosisOf(await checkCluster(subject, subject.connection, question, installs));
}
