import { once } from "node:events";
import { join, relative } from "node:path";
import { type Command, Option } from "commander";
import * as z from "zod";
import { DEFAULT_SETTINGS } from "../../core/common/settings.ts";
import { addSignIn, applyExamples, DEMO_GATEWAY, EXAMPLES, waitForDemo } from "../../infra/local/node/demo.ts";
import { startListener } from "../../infra/local/sockets.ts";
import { defaultSearch, findOnPath } from "../../infra/programs/search.ts";
import { type Emulation, withEmulation } from "../local/emulation.ts";
import { parsedBy } from "../options/parsed-by.ts";
import type { Serving } from "../serve/start.ts";
import { UsageError } from "../terminal/errors.ts";
import { createLogger } from "../terminal/logger.ts";
import { examples, exitCodes, note } from "../terminal/output.ts";
import { interruption } from "../terminal/signals.ts";

const PORT_RULE = "It must be a number from 0 to 65535.";
const portSchema = z.string().regex(/^\d+$/, PORT_RULE).transform(Number).pipe(z.number().max(65535, PORT_RULE));

export function register(program: Command): void {
  program
    .command("local")
    .description("run a throwaway cluster, the functions and Envoy on this machine, and serve the examples")
    .addOption(
      new Option("--port <port>", "where the demo is served on 127.0.0.1, or 0 for any free port")
        .env("WAKEGATE_LOCAL_PORT")
        .argParser(parsedBy(portSchema))
        .default(8080),
    )
    .addHelpText("after", examples("wakegate local", "wakegate local --port 0"))
    .addHelpText(
      "after",
      exitCodes(
        "it was stopped by a signal",
        "a program was not found, or ended",
        "a mistake in a flag, a busy port, or a system other than Linux",
      ),
    )
    .action(({ port }: { port: number }) => local(port));
}

async function local(port: number): Promise<void> {
  if (process.platform !== "linux") throw new UsageError("`local` needs Linux, which a virtual machine can provide.");
  await checkPort(port);
  const interrupted = interruption();
  const logger = createLogger(process.env.WAKEGATE_LOG_LEVEL ?? "warn");
  const node = { report: note, makesSlices: true, pin: { ...DEMO_GATEWAY, localPort: port } };
  try {
    await withEmulation({ settings: DEFAULT_SETTINGS, logger, interrupted, progress: note, node }, serveDemo);
  } catch (error) {
    if (!interrupted.aborted) throw error;
  }
}

/** It ends only by throwing. */
async function serveDemo({ cluster, node, serving, token, signal }: Emulation): Promise<void> {
  await applyExamples(cluster);
  const url = await waitForDemo(node, signal);
  const signIn = await addSignIn(cluster, url, signal);
  signal.throwIfAborted();
  console.log(await instructions({ url, signIn }, cluster.kubeconfigPath, serving, token));
  if (!signal.aborted) await once(signal, "abort");
  throw signal.reason;
}

async function checkPort(port: number): Promise<void> {
  try {
    await (await startListener("127.0.0.1", port, (socket) => socket.destroy())).close();
  } catch (cause) {
    const problem = (cause as NodeJS.ErrnoException).code === "EADDRINUSE" ? "is in use" : `is unusable (${cause})`;
    throw new UsageError(
      `Port ${port} ${problem}. Choose another, as in \`npm start -- --port 0\` or \`wakegate local --port 0\`.`,
      { cause },
    );
  }
}

async function instructions(
  { url, signIn }: Record<"url" | "signIn", string>,
  kubeconfig: string,
  serving: Serving,
  token: string,
): Promise<string> {
  const route = relative(process.cwd(), join(EXAMPLES, "route.yaml"));
  // npm puts the command on PATH only for its own script.
  const command = process.env.npm_command ? "npx wakegate" : "wakegate";
  const hasKubectl = await findOnPath("kubectl", defaultSearch);
  return `
Wakegate is serving the demo:

  curl -i ${url}

Sign in with a browser, under any name:

  ${signIn}

Open the console:

  ${serving.consoleUrl}#token=${token}

Ask about the cluster, which is named ${serving.cluster}, with explain, diff, history or doctor:

  export WAKEGATE_URL=${serving.apiUrl} WAKEGATE_TOKEN=${token}
  ${command} explain --cluster ${serving.cluster} ${url}shop/cart

Edit ${route} and see the change live:

  export KUBECONFIG=${kubeconfig}
  kubectl apply -f ${route}
${hasKubectl ? "" : "\nkubectl is not on PATH. Get it at https://kubernetes.io/docs/tasks/tools/\n"}
Ctrl-C stops everything and deletes the cluster.
`;
}
