import type { Command } from "commander";
import { namespaceName } from "../../core/common/names.ts";
import type { TranslateSettings } from "../../core/common/settings.ts";
import { PRIVATE_STATUS_PORT } from "../../core/delivery/status-port.ts";
import { type Profile, preciseHostname, RESTRICTED_POD, selfManagedTemplate } from "../../core/translate/index.ts";
import { parsedBy } from "../options/parsed-by.ts";
import { addTranslateOptions, translateSettingsOf } from "../options/translate.ts";
import { examples, exitCodes } from "../terminal/output.ts";
import { printDocument, type YamlOutputOptions, yamlOutputOption } from "../terminal/yaml.ts";

interface Options extends TranslateSettings, YamlOutputOptions {
  namespace: string;
  metrics?: boolean;
  istio?: boolean;
  openshift?: boolean;
}

export function register(program: Command): void {
  const command = program
    .command("pod-template")
    .description("print the pod template for a self-managed Gateway")
    .argument("<gateway>", "the Gateway's name", parsedBy(preciseHostname))
    .option("-n, --namespace <name>", "the Gateway's namespace", parsedBy(namespaceName), "default")
    .addOption(yamlOutputOption())
    .option("--metrics", "serve Envoy's metrics on the status port")
    .option("--istio", "for pods that get Istio's sidecar: scrapers use port 61021, and clients bypass the sidecar")
    .option("--openshift", "leave the pod's user to OpenShift");
  addTranslateOptions(command)
    .addHelpText(
      "after",
      examples("wakegate pod-template edge -n shop", "wakegate pod-template edge -n shop --metrics -o json"),
    )
    .addHelpText(
      "after",
      exitCodes("the template was printed", "it could not be written", "a mistake in a flag or the name"),
    )
    .action(run);
}

function run(name: string, options: Options): void {
  const profile: Profile = {
    metrics: { enabled: options.metrics ?? false },
    ...(options.istio && { statusPort: PRIVATE_STATUS_PORT }),
    ...(options.openshift && { podSecurityContext: RESTRICTED_POD }),
  };
  const template = selfManagedTemplate({ name, namespace: options.namespace }, profile, translateSettingsOf(options));
  printDocument(options, template);
}
