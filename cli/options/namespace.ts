import { Option } from "commander";

/** For a command that reads manifests. */
export function namespaceOption(): Option {
  return new Option("-n, --namespace <name>", "the namespace of objects that name none").default("default");
}
