import { BatchWriteItemCommand } from "@aws-sdk/client-dynamodb";
import { expect, test } from "vitest";
import { addCluster } from "../../core/store/clusters.ts";
import { schedule } from "../../functions/schedule.ts";
import { itemsOf, liftDeadlines, useStore } from "../support/store.ts";

const store = useStore();

/** Registers one cluster and copies its item in batches, since registering each takes three requests. */
async function tableWithFleet(size, resyncSeconds) {
  const table = await store.newTable();
  await addCluster(table, { id: "c0", name: "c0", resyncSeconds }, 0);
  const items = await itemsOf(table);
  const first = items.find((item) => item.resyncSeconds);
  const copies = Array.from({ length: size - 1 }, (_, i) => {
    const id = { S: `c${i + 1}` };
    return { PutRequest: { Item: { ...first, sk: id, id, name: id } } };
  });
  while (copies.length > 0)
    await table.client.send(new BatchWriteItemCommand({ RequestItems: { [table.name]: copies.splice(0, 25) } }));
  return table;
}

async function resyncTimes(table, minutes) {
  const times = new Map();
  for (let from = 0; from < minutes * 60_000; from += 60_000) {
    const send = async (messages) => {
      for (const { job, delayMs } of messages)
        times.set(job.cluster, [...(times.get(job.cluster) ?? []), from + delayMs]);
    };
    await schedule({ table, queue: { send }, now: () => from }, { from, to: from + 60_000 });
  }
  return times;
}

test.each([7, 30, 150])("consecutive ticks resync a cluster exactly every %i s", async (resyncSeconds) => {
  const table = await store.newTable();
  await addCluster(table, { id: "c", name: "c", resyncSeconds, doorbellHash: "" }, 0);
  const times = (await resyncTimes(table, 10)).get("c");
  expect(times[0]).toBeLessThan(resyncSeconds * 1000);
  expect(new Set(times.slice(1).map((time, i) => time - times[i]))).toEqual(new Set([resyncSeconds * 1000]));
});

test("a tick over 1,000 clusters queues them all, with a query for them and one for policies, one read for each, and no write", async () => {
  liftDeadlines();
  const table = await tableWithFleet(1000, 60);
  table.commands.length = 0;
  const queued = [];
  const services = {
    table,
    queue: { send: async (all) => queued.push(...all) },
    metrics: { fleet() {} },
    now: () => 0,
  };
  await schedule(services, { from: 0, to: 60_000 });
  expect(new Set(queued.map(({ job }) => job.cluster)).size).toBe(1000);
  expect(table.commands).toEqual(["Query", "Query", ...queued.map(() => "GetItem")]);
});

test("a fleet's resyncs are spread over the period", async () => {
  const table = await tableWithFleet(120, 30);
  const firsts = [...(await resyncTimes(table, 1)).values()].map(([first]) => first);
  const perFiveSeconds = [...Map.groupBy(firsts, (time) => Math.floor(time / 5000)).values()].map(
    ({ length }) => length,
  );
  expect(perFiveSeconds).toHaveLength(6);
  expect(Math.max(...perFiveSeconds)).toBeLessThan(40);
});
