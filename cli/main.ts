import { Command, CommanderError } from "commander";
import manifest from "../package.json" with { type: "json" };
import { UsageError } from "./errors.ts";

type CommandModule = { register(program: Command): void };

// Loaded on demand, because the Kubernetes and AWS libraries take most of a second to import.
const COMMANDS: Record<string, () => Promise<CommandModule>> = {
  serve: () => import("./commands/serve.ts"),
  cluster: () => import("./commands/cluster.ts"),
  manifests: () => import("./commands/manifests.ts"),
  reconcile: () => import("./commands/reconcile.ts"),
  translate: () => import("./commands/translate.ts"),
  "pod-template": () => import("./commands/pod-template.ts"),
  local: () => import("./commands/local.ts"),
};

async function buildProgram(requested: string): Promise<Command> {
  const program = new Command("wakegate").description(manifest.description).version(manifest.version).exitOverride();
  const one = Object.hasOwn(COMMANDS, requested) ? COMMANDS[requested] : undefined;
  for (const load of one ? [one] : Object.values(COMMANDS)) (await load()).register(program);
  return program;
}

/** A key that is pasted where a file's name belongs comes back in the error, as PEM or as PEM in base64. */
function withoutPem(text: string): string {
  return text.replace(/-----BEGIN [\s\S]*?(-----END [^-]*-----|$)|LS0tLS1CRUdJTi[\w+/=\s]*/g, "[redacted]");
}

function report(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  console.error(`wakegate: ${withoutPem(error instanceof Error ? error.message : String(error))}`);
  // Not the whole error: its fields and causes may hold what its message was careful to leave out.
  if (process.env.WAKEGATE_LOG_LEVEL === "debug" && error instanceof Error)
    console.error(withoutPem(error.stack ?? ""));
  return error instanceof UsageError ? 2 : 1;
}

// A reader such as `head` may close the pipe early.
process.stdout.on("error", (error: NodeJS.ErrnoException) => process.exit(error.code === "EPIPE" ? 0 : report(error)));

try {
  await (await buildProgram(process.argv[2] ?? "")).parseAsync();
} catch (error) {
  process.exitCode = report(error);
}
