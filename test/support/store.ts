import { ScanCommand } from "@aws-sdk/client-dynamodb";
import { afterAll, beforeAll, onTestFinished, vi } from "vitest";
import { ensureTable } from "../../core/store/create-table.ts";
import { emulatorClient, startEmbeddedStore } from "../../infra/local/embedded-store.ts";

/** dynalite for one test file. Each table has a client of its own, which notes the commands that it sends. */
export function useStore() {
  let store;
  beforeAll(async () => {
    store = await startEmbeddedStore();
  });
  afterAll(() => store.stop());

  return {
    endpoint: () => store.endpoint,
    async newTable(name = `table-${crypto.randomUUID()}`) {
      const table = { client: emulatorClient(store.endpoint), name, commands: [] };
      await ensureTable(table);
      table.client.middlewareStack.add(
        (next, { commandName }) =>
          (args) => {
            table.commands.push(commandName.replace("Command", ""));
            return next(args);
          },
        { step: "initialize" },
      );
      return table;
    },
  };
}

/**
 * Lifts the deadline of each command until the test ends. dynalite shares the test's thread and takes some 20 ms over a
 * lock's condition, so on a busy machine the last of a burst would miss it.
 */
export function liftDeadlines() {
  const timeout = vi.spyOn(AbortSignal, "timeout").mockImplementation(() => new AbortController().signal);
  onTestFinished(() => timeout.mockRestore());
}

export const itemsOf = async ({ client, name }) => (await client.send(new ScanCommand({ TableName: name }))).Items;

export const storeWrites = (table) => table.commands.filter((command) => /^(Put|Update|Delete)/.test(command));

/** Sends every command twice and answers with the second reply, as the SDK does when the first is lost. */
export function repeatEveryCommand(table) {
  table.client.middlewareStack.add(
    (next) => async (args) => {
      await next(args).catch(() => undefined);
      return next(args);
    },
    { step: "initialize" },
  );
}
