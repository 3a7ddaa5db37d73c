import type { ObjectMeta } from "../../core/translate/kube-object.ts";
import { MANAGED_BY, MANAGED_BY_LABEL } from "../../core/translate/names.ts";

/** The name under which the API server knows Wakegate. */

/** Without the controller's label, which would make a pass delete the object as one it no longer wants. */
export function installedMetadata(name: string, namespace?: string): ObjectMeta {
  return { name, ...(namespace ? { namespace } : {}), labels: { [MANAGED_BY_LABEL]: MANAGED_BY } };
}
