import { type Command, Option } from "commander";
import * as z from "zod";
import type { KubeObject } from "../../core/common/kube-object.ts";
import { DEFAULT_SETTINGS, translateSettingsSchema } from "../../core/common/settings.ts";
import type { Installation } from "../../functions/api/schemas.ts";
import { CREDENTIAL_KINDS, type CredentialKind, type ManifestOptions, manifests } from "../../infra/manifests/index.ts";
import { AdminClient, type ApiOptions, addApiOptions } from "../cluster/admin-client.ts";
import { doorbellAt, SECRET_SOURCES, suppliedSecret } from "../cluster/doorbell.ts";
import { httpsUrlSchema } from "../input/urls.ts";
import { manifestsAsInstalled } from "../install/as-installed.ts";
import { readAuthority } from "../install/certificate.ts";
import { type AgentFlags, addAgentOptions, agentOptionsOf } from "../options/agent.ts";
import { addKubeconfigOptions, connect, type KubeconfigOptions } from "../options/connect.ts";
import { parsedBy } from "../options/parsed-by.ts";
import { UsageError } from "../terminal/errors.ts";
import { examples, exitCodes, note, warn } from "../terminal/output.ts";
import { toYaml } from "../terminal/yaml.ts";

interface Flags extends ApiOptions, AgentFlags, Partial<KubeconfigOptions> {
  credentials?: CredentialKind;
  proxyImage?: string;
  crds?: boolean;
  controllerName?: string;
  doorbell?: boolean;
  clusterId?: string;
  doorbellUrl?: string;
  doorbellCa?: string;
  doorbellSecretFile?: string;
}

const APPLYING_AGAIN = `
Applying the output over an installation sets the proxies' image, and rolls them if it differs. To keep the image,
give it with --proxy-image. Or give --kubeconfig, which keeps all the cluster's settings that no flag names: its
profile, classes, kind of credentials and agent, and with --doorbell its webhook's address and secret.`;

async function installationOf(flags: Flags): Promise<Installation> {
  const { doorbellUrl, doorbellCa } = flags;
  if (!doorbellUrl) return (await AdminClient.open(flags)).installation();
  const ca = doorbellCa && (await readAuthority(doorbellCa));
  return { ...DEFAULT_SETTINGS, doorbell: { url: doorbellUrl, ca } };
}

async function optionsOf(flags: Flags): Promise<ManifestOptions> {
  const { clusterId, credentials, controllerName, proxyImage } = flags;
  if (flags.doorbellCa && !flags.doorbellUrl) throw new UsageError("--doorbell-ca goes with --doorbell-url");
  if (!flags.doorbell) {
    if (clusterId || flags.doorbellSecretFile)
      throw new UsageError("--cluster-id and --doorbell-secret-file go with --doorbell");
    return { credentials, proxyImage, controllerName: controllerName ?? DEFAULT_SETTINGS.controllerName };
  }
  if (!clusterId) {
    throw new UsageError(
      "the doorbell needs --cluster-id, from: kubectl get namespace kube-system -o jsonpath={.metadata.uid}",
    );
  }
  const secret = await suppliedSecret(flags.doorbellSecretFile);
  if (!secret)
    throw new UsageError(`give the doorbell's secret ${SECRET_SOURCES}; make one with: openssl rand -hex 32`);
  const installation = await installationOf(flags);
  return {
    credentials,
    controllerName: controllerName ?? installation.controllerName,
    proxyImage: proxyImage ?? installation.proxyImage,
    doorbell: doorbellAt(installation.doorbell, clusterId, secret),
  };
}

async function fromCluster(flags: Flags, kubeconfig: string): Promise<KubeObject[]> {
  const { context, controllerName, proxyImage, doorbell = false } = flags;
  const agent = agentOptionsOf(flags);
  // Without a word on a new webhook, `--doorbell` means the one that the cluster has.
  const isNewDoorbell = doorbell && Boolean(flags.clusterId || flags.doorbellUrl || flags.doorbellSecretFile);
  const chosen = { ...(await optionsOf({ ...flags, doorbell: isNewDoorbell })), controllerName, proxyImage, agent };
  const { connection } = await connect({ kubeconfig, context });
  const { objects, omissions } = await manifestsAsInstalled(connection, { ...chosen, withDoorbell: doorbell });
  for (const omission of omissions) warn(`${omission}. Do not let an apply prune it`);
  return objects;
}

async function fromFlags(flags: Flags): Promise<KubeObject[]> {
  if (flags.context) throw new UsageError("--context goes with --kubeconfig");
  const options = { agent: agentOptionsOf(flags), ...(await optionsOf(flags)) };
  if (!flags.proxyImage && !flags.crds) {
    note(
      `These manifests pin the proxies to ${options.proxyImage ?? DEFAULT_SETTINGS.proxyImage}. Over an installation, keep its own image with --proxy-image or --kubeconfig.`,
    );
  }
  return manifests(options);
}

async function run(flags: Flags, command: Command): Promise<void> {
  const { kubeconfig } = flags;
  // The variable is a default, and must not move a pin that the cluster has.
  const proxyImage = command.getOptionValueSource("proxyImage") === "env" ? undefined : flags.proxyImage;
  const objects = kubeconfig ? await fromCluster({ ...flags, proxyImage }, kubeconfig) : await fromFlags(flags);
  process.stdout.write(toYaml(...objects.filter(({ kind }) => !flags.crds || kind === "CustomResourceDefinition")));
}

export function register(program: Command): void {
  const command = program
    .command("manifests")
    .description("print what `cluster add` installs, as YAML for GitOps")
    .addOption(new Option("--credentials <kind>", "how the worker signs in (default: token)").choices(CREDENTIAL_KINDS))
    .addOption(
      new Option("--proxy-image <image>", "the Envoy image that the default class is pinned to")
        .env("WAKEGATE_PROXY_IMAGE")
        .argParser(parsedBy(translateSettingsSchema.shape.proxyImage)),
    )
    .addOption(
      new Option(
        "--controller-name <name>",
        `the deployment's controller name, if not ${DEFAULT_SETTINGS.controllerName}`,
      )
        .env("WAKEGATE_CONTROLLER_NAME")
        .argParser(parsedBy(translateSettingsSchema.shape.controllerName)),
    )
    .option("--doorbell", "add the webhook, whose URL holds the secret; its address comes from the admin API")
    .addOption(
      new Option("--doorbell-url <url>", "the same at this address, without asking the admin API")
        .argParser(parsedBy(httpsUrlSchema))
        .implies({ doorbell: true }),
    )
    .option("--doorbell-ca <file>", "the CA of that address (default: the API server's system roots)")
    .option("--doorbell-secret-file <file>", "holds the secret (default: the variable WAKEGATE_DOORBELL_SECRET)")
    .option(
      "--cluster-id <uid>",
      "the uid of the cluster's kube-system namespace",
      parsedBy(z.guid("It must be a uid.")),
    )
    .option("--crds", "print only the CRDs, which `kubectl apply` needs in a new cluster before it takes the rest")
    .addOption(
      new Option("--agent", "add an agent that serves this one cluster from inside, with no fleet").conflicts([
        "credentials",
        "doorbell",
        "doorbellUrl",
      ]),
    );
  addApiOptions(addKubeconfigOptions(addAgentOptions(command), { required: false }))
    .addHelpText("after", APPLYING_AGAIN)
    .addHelpText(
      "after",
      examples(
        "wakegate manifests --proxy-image envoyproxy/envoy:v1.40.0 > wakegate.yaml",
        "wakegate manifests --kubeconfig prod.yaml | kubectl --kubeconfig prod.yaml apply -f -",
        "wakegate manifests --agent --stay | kubectl apply -f -",
        "wakegate manifests --doorbell --cluster-id UID --doorbell-secret-file prod.secret",
      ),
    )
    .addHelpText(
      "after",
      exitCodes(
        "the manifests were printed",
        "the admin API or the cluster refused or did not answer",
        "a mistake in a flag or a file",
      ),
    )
    .action(run);
}
