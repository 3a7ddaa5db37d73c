import { expect, test } from "vitest";
import { createLogger } from "../../cli/terminal/logger.ts";
import { startFunctions } from "../../functions/node/entry.ts";
import { useStore } from "../support/store.ts";

const store = useStore();

test("stopping waits for a tick that is reading the table, so that the table can be closed next", async () => {
  const measured = [];
  const { startSchedule, stop } = startFunctions({
    table: await store.newTable(),
    now: Date.now,
    logger: createLogger("silent"),
    metrics: { fleet: (fleet) => measured.push(fleet) },
  });
  startSchedule();
  await stop();
  expect(measured).toEqual([{ clusters: 0, overdue: 0, rejecting: 0 }]);
});
