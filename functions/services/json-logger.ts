import * as z from "zod";
import type { Logger } from "../../core/reconcile/context.ts";
import { type Environment, setting } from "./environment.ts";

export type WriteLine = (line: string) => void;

const LEVELS = ["debug", "info", "warn", "error", "silent"] as const;
type Level = (typeof LEVELS)[number];

function jsonLogger(lowest: Level, write: WriteLine, bound: object): Logger {
  const at =
    (level: Level): Logger["info"] =>
    (fields, msg) => {
      if (LEVELS.indexOf(level) < LEVELS.indexOf(lowest)) return;
      write(JSON.stringify({ level, time: new Date().toISOString(), ...bound, ...fields, msg }));
    };
  return {
    debug: at("debug"),
    info: at("info"),
    warn: at("warn"),
    error: at("error"),
    child: (fields: object): Logger => jsonLogger(lowest, write, { ...bound, ...fields }),
  };
}

/** Writes the same lines as the command's logger, which needs Node's streams. */
export function loggerFrom(env: Environment, write: WriteLine): Logger {
  return jsonLogger(setting(env, "WAKEGATE_LOG_LEVEL", z.enum(LEVELS).default("info")), write, {});
}
