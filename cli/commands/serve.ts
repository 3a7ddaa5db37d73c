import { once } from "node:events";
import { type Command, Option } from "commander";
import * as z from "zod";
import type { TranslateSettings } from "../../core/translate/settings.ts";
import { addKubeconfigOptions } from "../connect.ts";
import { createLogger } from "../logger.ts";
import { parsedBy } from "../parsed-by.ts";
import { DEFAULT_RESYNC_SECONDS, type ServeOptions, startServe } from "../serve/start.ts";
import { stopSignal } from "../signals.ts";
import { addStoreOptions } from "../store.ts";
import { addTranslateOptions, translateSettingsOf } from "../translate-options.ts";

type Flags = Omit<ServeOptions, "settings" | "logger"> & TranslateSettings;

const wholeNumber = (least: number, most: number): z.ZodType<number> =>
  z.coerce.number(`It must be a whole number from ${least} to ${most}.`).int().min(least).max(most);

async function serve(flags: Flags): Promise<void> {
  const logger = createLogger();
  const serving = await startServe({ ...flags, settings: translateSettingsOf(flags), logger });
  await once(stopSignal(), "abort");
  await serving.stop();
  logger.info({}, "stopped; the proxies keep serving");
}

export function register(program: Command): void {
  const command = program
    .command("serve")
    .description("install Wakegate in a cluster and run all its functions in this process");
  addKubeconfigOptions(command)
    .addOption(
      new Option("--state-dir <folder>", "where the embedded store is kept (default: in memory)").env(
        "WAKEGATE_STATE_DIR",
      ),
    )
    .addOption(new Option("--host <address>", "the address to listen on").env("WAKEGATE_HOST").default("127.0.0.1"))
    .addOption(
      new Option("--port <port>", "the doorbell's port (default: any free one)")
        .env("WAKEGATE_PORT")
        .argParser(parsedBy(wholeNumber(0, 65535))),
    )
    .addOption(
      new Option("--doorbell-url <url>", "where the API server reaches that port, if not at --host")
        .env("WAKEGATE_DOORBELL_URL")
        .argParser(parsedBy(z.url({ protocol: /^https$/, error: "It must be an https URL." }))),
    )
    .addOption(
      new Option("--resync-seconds <seconds>", "the time between scheduled passes")
        .env("WAKEGATE_RESYNC_SECONDS")
        .argParser(parsedBy(wholeNumber(1, 86_400)))
        .default(DEFAULT_RESYNC_SECONDS),
    );
  addTranslateOptions(addStoreOptions(command)).action(serve);
}
