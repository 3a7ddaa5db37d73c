import type { ObjectMeta } from "../../core/translate/kube-object.ts";
import { MANAGED_BY, MANAGED_BY_LABEL, SERVICE_ACCOUNT, SYSTEM_NAMESPACE } from "../../core/translate/names.ts";

/** The name under which the API server knows Wakegate. */
export const WAKEGATE_USER = `system:serviceaccount:${SYSTEM_NAMESPACE}:${SERVICE_ACCOUNT}`;

/** Without the controller's label, which would make a pass delete the object as one it no longer wants. */
export function installedMetadata(name: string, namespace?: string): ObjectMeta {
  return { name, ...(namespace ? { namespace } : {}), labels: { [MANAGED_BY_LABEL]: MANAGED_BY } };
}
