import type { Command } from "commander";
import * as z from "zod";
import { namedClassOf } from "../../core/common/ingress-class.ts";
import type { KubeObject } from "../../core/common/kube-object.ts";
import { NETWORKING_GROUP } from "../../core/common/names.ts";
import { list } from "../../core/kube/list.ts";
import { readObjects } from "../input/read-objects.ts";
import { addKubeconfigOptions, connect } from "../options/connect.ts";
import { parsedBy } from "../options/parsed-by.ts";
import { UsageError } from "../terminal/errors.ts";
import { exitingAsDiff } from "../terminal/exit.ts";
import {
  examples,
  exitCodes,
  type OutputOptions,
  outputOption,
  print,
  warn,
  withProgress,
} from "../terminal/output.ts";
import { ADDRESS_FORMS, type Address, endpointOf, parseAddress, SCHEMES, type Scheme } from "./address.ts";
import { presentVerification } from "./present.ts";
import { verify } from "./verify.ts";

interface Flags extends OutputOptions {
  old: string;
  new: string;
  kubeconfig?: string | undefined;
  context?: string | undefined;
  filename?: string[] | undefined;
  class: string[];
  concurrency: number;
  timeout: number;
}

const INGRESSES = { apiVersion: `${NETWORKING_GROUP}/v1`, kind: "Ingress", plural: "ingresses" };
const AS_DIFF = { same: "same", different: "differs", incomplete: "failed" } as const;

export function registerVerify(migrate: Command): void {
  // Or `migrate` would take the flags that both have for its own.
  for (const each of [migrate.parent, migrate]) each?.enablePositionalOptions();
  const command = migrate
    .command("verify")
    .description("send a safe request for every host and path to two addresses, and list the differences")
    .requiredOption("--old <address>", `ingress-nginx's address: ${ADDRESS_FORMS}`)
    .requiredOption("--new <address>", "Wakegate's address, in the same forms");
  addKubeconfigOptions(command, { required: false })
    .option("-f, --filename <paths...>", "files, folders or - that hold the Ingresses, in place of a cluster")
    .option("--class <names...>", "the classes to ask about, beside Ingresses that name none", ["nginx"])
    .option(
      "--concurrency <count>",
      "requests at a time to each address",
      parsedBy(z.coerce.number().int().min(1).max(256)),
      8,
    )
    .option("--timeout <seconds>", "how long a request may take", parsedBy(z.coerce.number().min(0.1).max(600)), 10)
    .addOption(outputOption())
    .addHelpText(
      "after",
      examples(
        "wakegate migrate verify --kubeconfig ~/.kube/config --old 203.0.113.10 --new 203.0.113.20",
        "wakegate migrate verify -f ingresses/ --old node.example:30080,30443 --new lb.example -o json",
      ),
    )
    .addHelpText(
      "after",
      exitCodes("no difference", "there are differences", "something could not be compared, or an error of any kind"),
    )
    .action(run);
}

function run(flags: Flags): Promise<void> {
  return exitingAsDiff(async () => {
    const sides = { old: parseAddress("--old", flags.old), new: parseAddress("--new", flags.new) };
    const schemes = sharedSchemes(sides.old, sides.new);
    const options = { ...sides, schemes, concurrency: flags.concurrency, timeoutMs: Math.round(flags.timeout * 1000) };
    const result = await withProgress("Asking both addresses", verify(await readIngresses(flags), options));
    print(flags, result, presentVerification(result));
    return AS_DIFF[result.verdict];
  });
}

function sharedSchemes(old: Address, now: Address): Scheme[] {
  const schemes = SCHEMES.filter((scheme) => old.ports[scheme] && now.ports[scheme]);
  if (schemes.length === 0) throw new UsageError("--old and --new have no scheme in common");
  if (schemes.some((scheme) => endpointOf(old, scheme) === endpointOf(now, scheme))) {
    throw new UsageError("--old and --new are the same address");
  }
  if (schemes.length === 1) warn(`only ${schemes[0]?.toUpperCase()} is compared`);
  return schemes;
}

async function readIngresses({ kubeconfig, context, filename, class: classes }: Flags): Promise<KubeObject[]> {
  if (!kubeconfig === !filename) throw new UsageError("give the Ingresses with either --kubeconfig or -f");
  const objects = kubeconfig
    ? (await list<KubeObject>((await connect({ kubeconfig, context })).connection, INGRESSES)).items
    : await readObjects(filename ?? []);
  const all = objects.filter(({ kind, metadata }) => kind === INGRESSES.kind && !metadata.deletionTimestamp);
  const isOther = (ingress: KubeObject): boolean => ![undefined, ...classes].includes(namedClassOf(ingress));
  const others = [...new Set(all.filter(isOther).map(namedClassOf))].sort().join(", ");
  const chosen = all.filter((ingress) => !isOther(ingress));
  if (chosen.length === 0) {
    throw new UsageError(`found no Ingress of the class ${classes.join(" or ")}${others && `; try --class ${others}`}`);
  }
  if (others) warn(`Ingresses of these classes are left out, unless --class names them: ${others}`);
  return chosen;
}
