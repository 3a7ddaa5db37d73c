import { Command } from "commander";
import manifest from "../package.json" with { type: "json" };
import { examples } from "./terminal/output.ts";

type CommandModule = { register(program: Command): void };

// Loaded on demand, because the Kubernetes and AWS libraries take most of a second to import.
const COMMANDS: Record<string, () => Promise<CommandModule>> = {
  serve: () => import("./commands/serve.ts"),
  explain: () => import("./commands/explain.ts"),
  diff: () => import("./commands/diff.ts"),
  history: () => import("./commands/history.ts"),
  doctor: () => import("./commands/doctor.ts"),
  migrate: () => import("./commands/migrate.ts"),
  cluster: () => import("./commands/cluster.ts"),
  fleet: () => import("./commands/fleet.ts"),
  manifests: () => import("./commands/manifests.ts"),
  reconcile: () => import("./commands/reconcile.ts"),
  translate: () => import("./commands/translate.ts"),
  test: () => import("./commands/test.ts"),
  "pod-template": () => import("./commands/pod-template.ts"),
  local: () => import("./commands/local.ts"),
};

/** The `wakegate` command, with only the `requested` subcommand if there is one of that name. */
export async function buildProgram(requested = ""): Promise<Command> {
  const program = new Command("wakegate").description(manifest.description).version(manifest.version).exitOverride();
  program.addHelpText(
    "after",
    examples("wakegate local", "wakegate serve --kubeconfig ~/.kube/config", "wakegate cluster add --help"),
  );
  const one = Object.hasOwn(COMMANDS, requested) ? COMMANDS[requested] : undefined;
  for (const load of one ? [one] : Object.values(COMMANDS)) (await load()).register(program);
  return program;
}
