import { SYSTEM_NAMESPACE, WRITE_POLICY } from "../../common/names.ts";
import { ADMISSION_BINDINGS, ADMISSION_POLICIES, SECRETS } from "../../kube/builtin.ts";
import { describeError, hasStatus } from "../../kube/errors.ts";
import { type Connection, send } from "../../kube/http.ts";
import { get } from "../../kube/objects.ts";
import { pathOf } from "../../kube/resource.ts";
import { AS_ADMINISTRATOR, checksOf, REINSTALL } from "./checks.ts";
import type { Check } from "./schema.ts";

const { ok, failed, unknown } = checksOf("rbac");

const unconfined = (why: string): Check =>
  failed(`${why}, so only RBAC limits what Wakegate may write.`, `${REINSTALL} It needs Kubernetes 1.30 or later.`);

/** The service account may not read the policy, so it asks for a dry run of a write that the policy forbids. */
export async function tryWritePolicy(connection: Connection): Promise<Check[]> {
  try {
    await send(connection, {
      method: "POST",
      path: pathOf(SECRETS, { namespace: SYSTEM_NAMESPACE }),
      query: { dryRun: "All" },
      body: { apiVersion: "v1", kind: "Secret", metadata: { generateName: "wakegate-doctor-" } },
    });
    return [unconfined("The write policy did not refuse a dry run of an unlabelled Secret")];
  } catch (error) {
    if (!hasStatus(error, 403, 404, 422)) throw error;
    if (error.message.includes(WRITE_POLICY)) return [ok("The write policy confines Wakegate to its own objects.")];
    return [unknown(`A dry run did not get as far as the write policy: ${describeError(error)}`, AS_ADMINISTRATOR)];
  }
}

export async function readWritePolicy(connection: Connection): Promise<Check[]> {
  const [policy, binding] = await Promise.all([
    get(connection, ADMISSION_POLICIES, { name: WRITE_POLICY }),
    get<{ spec: { policyName?: string; validationActions?: string[] } }>(connection, ADMISSION_BINDINGS, {
      name: WRITE_POLICY,
    }),
  ]);
  if (!policy) return [unconfined(`The ValidatingAdmissionPolicy ${WRITE_POLICY} is missing`)];
  if (binding?.spec.policyName !== WRITE_POLICY || !binding.spec.validationActions?.includes("Deny")) {
    return [unconfined(`The binding ${WRITE_POLICY} is missing or does not deny`)];
  }
  return [ok("The write policy is installed and bound.")];
}
