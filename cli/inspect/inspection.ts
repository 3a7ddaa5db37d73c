import { type Command, Option } from "commander";
import type { KubeObject } from "../../core/common/kube-object.ts";
import type { TranslateSettings } from "../../core/common/settings.ts";
import type { Subject } from "../../core/inspect/subject/subject.ts";
import { clusterNameSchema } from "../../functions/api/schemas.ts";
import { AdminClient, type ApiOptions, addApiOptions, Refusal } from "../cluster/admin-client.ts";
import { readObjects } from "../input/read-objects.ts";
import { addKubeconfigOptions, connect, type KubeconfigOptions } from "../options/connect.ts";
import { namespaceOption } from "../options/namespace.ts";
import { parsedBy } from "../options/parsed-by.ts";
import { addTranslateOptions, translateSettingsOf } from "../options/translate.ts";
import { UsageError } from "../terminal/errors.ts";
import { type OutputOptions, outputOption, warn } from "../terminal/output.ts";

export interface InspectionFlags extends Partial<KubeconfigOptions>, ApiOptions, OutputOptions, TranslateSettings {
  cluster?: string | undefined;
  filename?: string[] | undefined;
  namespace?: string | undefined;
}

export type Api = Pick<AdminClient, "call">;

/** What a command inspects: files, and a cluster that either the admin API or this process reads. */
export type Inspection = { files: KubeObject[] } & ({ api: Api; cluster: string } | { subject: Subject });

const MISTAKES = [400, 404, 413, 422];
/** With --cluster, the deployment's own settings apply. */
const LOCAL_ONLY = [
  "context",
  "controllerName",
  "proxyImage",
  "proxyReplicas",
  "table",
  "dynamodbEndpoint",
  "stateDir",
];

/** A mistake in a question has the same exit code wherever it is found. */
function askingThrough(client: AdminClient): Api {
  return {
    call: (...args) =>
      client.call(...args).catch((error: unknown) => {
        throw error instanceof Refusal && MISTAKES.includes(error.status) ? new UsageError(error.message) : error;
      }),
  };
}

function refuseIgnoredFlags(command: Command): void {
  const ignored = command.options.find(
    (option) =>
      LOCAL_ONLY.includes(option.attributeName()) && command.getOptionValueSource(option.attributeName()) === "cli",
  );
  if (command.opts().cluster && ignored) throw new UsageError(`${ignored.long} has no effect with --cluster`);
}

export function addInspectionOptions(command: Command, { files = false } = {}): Command {
  command.addOption(
    new Option("--cluster <name>", "a registered cluster, asked through the admin API")
      .argParser(parsedBy(clusterNameSchema))
      .conflicts("kubeconfig"),
  );
  addKubeconfigOptions(addApiOptions(command), { required: false });
  if (files) {
    command
      .option("-f, --filename <paths...>", "files, folders, or - for standard input, taken as applied")
      .addOption(namespaceOption());
  }
  return addTranslateOptions(command.addOption(outputOption())).hook("preAction", refuseIgnoredFlags);
}

export async function openInspection(flags: InspectionFlags): Promise<Inspection> {
  const { cluster, kubeconfig, context, filename, namespace } = flags;
  if (!cluster && !kubeconfig && !filename) {
    throw new UsageError(namespace ? "give --cluster, --kubeconfig or -f" : "give --cluster or --kubeconfig");
  }
  const files = filename ? await readObjects(filename, namespace) : [];
  if (cluster) {
    const sent = files.filter(({ kind }) => kind !== "Secret");
    if (sent.length < files.length) warn("Secrets in the files are not sent, so the cluster's own are used");
    return { files: sent, cluster, api: askingThrough(await AdminClient.open(flags)) };
  }
  const connection = kubeconfig ? (await connect({ kubeconfig, context })).connection : undefined;
  return { files, subject: { connection, settings: translateSettingsOf(flags), now: Date.now } };
}
