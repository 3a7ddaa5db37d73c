import { inspect } from "node:util";

/** A logger that keeps all that it is given, at every level and depth, in `logs`. */
export function keepingLogger() {
  const logs = [];
  const log = (...entry) => logs.push(inspect(entry, { depth: null, maxStringLength: null }));
  const logger = { debug: log, info: log, warn: log, error: log, child: (fields) => log(fields) && logger };
  return { logger, logs };
}
