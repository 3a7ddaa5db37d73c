import { expect, test } from "vitest";
import { Meter } from "../../bench/lambda/meter.ts";
import { deleteItem, putItem, queryItems } from "../../core/store/table.ts";
import { emulatorClient } from "../../infra/local/embedded-store.ts";
import { useStore } from "../support/store.ts";

const store = useStore();

test("the bill's meter charges a query of keys and a delete by the size of the items", async () => {
  await using meter = new Meter();
  const { name } = await store.newTable();
  const table = { name, client: emulatorClient(await meter.beforeStore(store.endpoint())) };
  const key = { pk: "a", sk: "b" };
  const usageOf = async (work) => (await meter.measure(work))[1];
  const put = await usageOf(() => putItem(table, { ...key, data: new Uint8Array(40_000) }));
  const query = await usageOf(() => Array.fromAsync(queryItems(table, { pk: "a", keysOnly: true })));
  const removal = await usageOf(() => deleteItem(table, key));
  expect([put.writeUnits, query.readUnits, removal.writeUnits]).toEqual([40, 10, 40]);
});
