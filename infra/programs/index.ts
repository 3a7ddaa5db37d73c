import { messageOf } from "../../core/common/error-message.ts";
import { findProgram } from "./executables.ts";
import { findGatewayApiCrds } from "./gateway-api-crds.ts";
import { defaultSearch, type Search } from "./search.ts";

export { findGatewayApiCrds, findProgram };

/** Finds everything that a local cluster needs, and names all that is missing in one error. */
export async function findEverything(search: Search = defaultSearch): Promise<void> {
  const failures: string[] = [];
  const note = (error: unknown): void => void failures.push(messageOf(error));
  await Promise.all([
    findProgram("envoy", search).catch(note),
    findGatewayApiCrds("experimental", search).catch(note),
    // One after the other, because conda's package cache does not take two installs at once.
    findProgram("etcd", search)
      .catch(note)
      .then(() => findProgram("kube-apiserver", search).catch(note)),
  ]);
  if (failures.length > 0) throw new Error(failures.sort().join("\n\n"));
}
