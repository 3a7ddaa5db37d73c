import { type Command, Option } from "commander";
import { isReadByTranslate } from "../../core/common/kinds.ts";
import { groupOf } from "../../core/common/kube-object.ts";
import type { TranslateSettings } from "../../core/common/settings.ts";
import { migrate } from "../../core/migrate/migrate.ts";
import { readCluster } from "../../core/migrate/read/cluster.ts";
import { type Inventory, inventoryOf } from "../../core/migrate/read/inventory.ts";
import type { Wanted } from "../input/manifests.ts";
import { readObjects } from "../input/read-objects.ts";
import { addKubeconfigOptions, connect, type KubeconfigOptions } from "../options/connect.ts";
import { namespaceOption } from "../options/namespace.ts";
import { addTranslateOptions, translateSettingsOf } from "../options/translate.ts";
import { UsageError } from "../terminal/errors.ts";
import { failWith } from "../terminal/exit.ts";
import { examples, exitCodes, note, withProgress } from "../terminal/output.ts";
import { toYaml } from "../terminal/yaml.ts";
import { presentMigration } from "./present.ts";

interface Options extends Partial<KubeconfigOptions>, TranslateSettings {
  filename?: string[] | undefined;
  namespace: string;
  output: "table" | "yaml" | "json";
  takeOver?: boolean;
  accept?: string[];
}

const OF_A_CONTROLLER = [
  "apps/Deployment",
  "apps/DaemonSet",
  "autoscaling/HorizontalPodAutoscaler",
  "networking.k8s.io/NetworkPolicy",
];

/** Makes the command plan a migration, where no subcommand is named. */
export function addPlanning(command: Command): Command {
  const files = new Option(
    "-f, --filename <paths...>",
    "files, folders, or - for standard input, in place of a cluster",
  );
  const output = new Option(
    "-o, --output <format>",
    "with yaml, the manifests alone, and the report on standard error",
  );
  addKubeconfigOptions(command, { required: false })
    .addOption(files.conflicts("kubeconfig"))
    .addOption(namespaceOption())
    .addOption(output.choices(["table", "yaml", "json"]).default("table"))
    .option("--take-over", "have the manifests take the class over, and not serve it in the shadow")
    .option(
      "--accept <settings>",
      "guards that you have replaced or can do without, with commas",
      (text, earlier: string[] = []) => [...earlier, ...text.split(",")],
    );
  return addTranslateOptions(command)
    .addHelpText(
      "after",
      examples(
        "wakegate migrate --kubeconfig ~/.kube/config",
        "wakegate migrate --kubeconfig ~/.kube/config -o yaml > wakegate.yaml",
        "helm template ingress-nginx ./chart -n ingress-nginx | wakegate migrate -f - apps/",
      ),
    )
    .addHelpText(
      "after",
      exitCodes(
        "no guard would be lost",
        "a guard would be lost, an Ingress would be refused or exposed, or the cluster could not be read",
        "a mistake in a flag or a file",
      ),
    )
    .action(run);
}

async function openInventory({ kubeconfig, context, filename, namespace }: Options): Promise<Inventory> {
  if (kubeconfig) return readCluster((await connect({ kubeconfig, context })).connection);
  if (!filename) throw new UsageError("give --kubeconfig or -f");
  const isWanted: Wanted = (type) =>
    isReadByTranslate(type) || OF_A_CONTROLLER.includes(`${groupOf(type.apiVersion)}/${type.kind}`);
  return inventoryOf(await readObjects(filename, namespace, isWanted));
}

async function run(options: Options): Promise<void> {
  const { output, takeOver, accept: accepted } = options;
  const planning = openInventory(options).then((inventory) =>
    migrate(inventory, { settings: translateSettingsOf(options), now: new Date(), takeOver, accepted }),
  );
  const migration = await (options.kubeconfig ? withProgress("Reading the cluster", planning) : planning);
  if (!migration.isSafe) failWith(1);
  const manifests = toYaml(...migration.manifests).trimEnd();
  if (output === "json") console.log(JSON.stringify(migration, undefined, 2));
  else if (output === "yaml") {
    note(presentMigration(migration));
    console.log(manifests);
  } else
    console.log(
      `# Manifests. With -o yaml they come alone, for kubectl apply.\n${manifests}\n\n${presentMigration(migration)}`,
    );
}
