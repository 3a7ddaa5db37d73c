import { afterAll, beforeAll } from "vitest";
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
