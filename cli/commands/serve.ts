import { once } from "node:events";
import { type Command, Option } from "commander";
import * as z from "zod";
import type { TranslateSettings } from "../../core/common/settings.ts";
import { DEFAULT_RESYNC_SECONDS } from "../../functions/api/schemas.ts";
import { httpsUrlSchema } from "../input/urls.ts";
import { addKubeconfigOptions } from "../options/connect.ts";
import { SEARCH_ORDER } from "../options/find-cluster.ts";
import { parsedBy } from "../options/parsed-by.ts";
import { addStoreOptions } from "../options/store.ts";
import { addTranslateOptions, translateSettingsOf } from "../options/translate.ts";
import { isFleetOnly, type ServeOptions, startServe } from "../serve/start.ts";
import { createLogger } from "../terminal/logger.ts";
import { examples, exitCodes } from "../terminal/output.ts";
import { stopSignal } from "../terminal/signals.ts";

type Flags = Omit<ServeOptions, "settings" | "logger"> & TranslateSettings;

/** Registered clusters keep calling the address they were given, so a fleet's ports must not change. */
const FLEET_PORTS = { port: 9443, apiPort: 9080 };

const wholeNumber = (least: number, most: number): z.ZodType<number> =>
  z.coerce.number(`It must be a whole number from ${least} to ${most}.`).int().min(least).max(most);

async function serve(flags: Flags): Promise<void> {
  const logger = createLogger();
  const serving = await startServe({
    ...(isFleetOnly({ ...flags, env: process.env }) && FLEET_PORTS),
    ...flags,
    env: process.env,
    settings: translateSettingsOf(flags),
    logger,
  });
  await once(stopSignal(), "abort");
  await serving.stop();
  logger.info({}, "stopped; the proxies keep serving");
}

export function register(program: Command): void {
  const command = program
    .command("serve")
    .description("run all functions in this process: for one cluster, or for a fleet");
  addKubeconfigOptions(command, { required: false })
    .addOption(
      new Option("--state-dir <folder>", "where the embedded store is kept (default: in memory)").env(
        "WAKEGATE_STATE_DIR",
      ),
    )
    .addOption(
      new Option("--host <address>", "the address that the doorbell listens on")
        .env("WAKEGATE_HOST")
        .default("127.0.0.1"),
    )
    .addOption(
      new Option("--port <port>", `the doorbell's port (default: ${FLEET_PORTS.port}, or any free one for one cluster)`)
        .env("WAKEGATE_PORT")
        .argParser(parsedBy(wholeNumber(0, 65535))),
    )
    .addOption(
      new Option("--doorbell-url <url>", "where the API server reaches the doorbell, if not at --host")
        .env("WAKEGATE_DOORBELL_URL")
        .argParser(parsedBy(httpsUrlSchema)),
    )
    .option("--sealing-key-lost", "replace the doorbell's stored certificate if no sealing key opens it")
    .addOption(
      new Option("--api-host <address>", "where the admin API and /metrics listen, without TLS")
        .env("WAKEGATE_API_HOST")
        .default("127.0.0.1"),
    )
    .addOption(
      new Option(
        "--api-port <port>",
        `the admin API's port (default: ${FLEET_PORTS.apiPort}, or any free one for one cluster)`,
      )
        .env("WAKEGATE_API_PORT")
        .argParser(parsedBy(wholeNumber(0, 65535))),
    )
    .addOption(
      new Option("--resync-seconds <seconds>", "the time between scheduled passes over the one cluster")
        .env("WAKEGATE_RESYNC_SECONDS")
        .argParser(parsedBy(wholeNumber(1, 86_400)))
        .default(DEFAULT_RESYNC_SECONDS),
    );
  addTranslateOptions(addStoreOptions(command))
    .addHelpText(
      "after",
      `\nWithout --kubeconfig it takes ${SEARCH_ORDER}.\n` +
        "With a state folder, a table or WAKEGATE_SEALING_KEYS it is a fleet's server, and looks for none of them.",
    )
    .addHelpText(
      "after",
      examples(
        "wakegate serve",
        "wakegate serve --kubeconfig prod.yaml --host 0.0.0.0 --port 9443 --doorbell-url https://ops.example.com:9443",
        "WAKEGATE_SEALING_KEYS=... WAKEGATE_ADMIN_TOKENS=... wakegate serve --state-dir .wakegate",
      ),
    )
    .addHelpText(
      "after",
      exitCodes("it was stopped by a signal", "it could not start", "a mistake in a flag or the kubeconfig"),
    )
    .action(serve);
}
