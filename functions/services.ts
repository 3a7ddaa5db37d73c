import type { Logger } from "../core/reconcile/context.ts";
import type { Table } from "../core/store/table.ts";
import type { Metrics } from "./metrics.ts";
import type { Queue } from "./queue.ts";

/** What every function gets from its runtime's entry file. */
export interface Services {
  table: Table;
  queue: Queue;
  logger: Logger;
  metrics?: Metrics | undefined;
  now(): number;
}
