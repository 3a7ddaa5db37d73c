import { expect, test } from "vitest";
import { createLogger } from "../../../cli/terminal/logger.ts";
import { addCluster, getCluster, removeCluster } from "../../../core/store/clusters.ts";
import { putReply } from "../../../core/store/inquiries.ts";
import { ring } from "../../../core/store/lock.ts";
import { inquire } from "../../../functions/api/inquire.ts";
import { work } from "../../../functions/worker.ts";
import { route } from "../../support/passes.ts";
import { itemsOf, useStore } from "../../support/store.ts";

const store = useStore();

async function registered() {
  const table = await store.newTable();
  const cluster = await addCluster(table, { id: "c", name: "c", resyncSeconds: 30 }, 0);
  const answer = ([{ job }]) => putReply(table, job.inquiry, { answer: "yes" });
  return {
    table,
    cluster,
    services: { table, queue: { send: answer }, logger: createLogger("silent"), now: Date.now },
  };
}

function failDeletes({ client }, isFailing) {
  const middleware =
    (next, { commandName }) =>
    (args) =>
      commandName === "DeleteItemCommand" && isFailing(args.input.Key) ? Promise.reject(new Error("down")) : next(args);
  client.middlewareStack.add(middleware, { step: "initialize" });
}

test("a removal that fails halfway can be run again, and then leaves nothing", async () => {
  const { table, cluster } = await registered();
  await ring(table, "c", 0);
  let isDown = true;
  failDeletes(table, ({ sk }) => isDown && sk.S === "lock");
  await expect(removeCluster(table, cluster)).rejects.toThrow("down");
  expect(await getCluster(table, "c")).toBeDefined();
  isDown = false;
  await removeCluster(table, cluster);
  expect(await itemsOf(table)).toEqual([]);
});

test("a ring that crossed with a removal is swept by its job", async () => {
  const { table, cluster, services } = await registered();
  await removeCluster(table, cluster);
  await ring(table, "c", 0);
  await work(services, { cluster: "c", trigger: "ring" });
  expect(await itemsOf(table)).toEqual([]);
});

test("a question leaves no item, even if its reply comes too late", async () => {
  const { table, cluster, services } = await registered();
  const before = await itemsOf(table);
  const late = [];
  let time = 0;
  const slow = { ...services, queue: { send: async (sent) => late.push(...sent) }, now: () => (time += 10_000) };
  await expect(inquire(slow, cluster, "topology")).rejects.toMatchObject({ status: 504 });
  await services.queue.send(late);
  expect(await itemsOf(table)).toEqual(before);
});

test("an answer is given though its item cannot be deleted", async () => {
  const { table, cluster, services } = await registered();
  failDeletes(table, () => true);
  expect(await inquire(services, cluster, "topology")).toBe("yes");
});

test("files that would stall a worker, or that hold a Secret, are refused", async () => {
  const { cluster, services } = await registered();
  const rules = [{ matches: [{ path: { type: "RegularExpression", value: "(?:abcdefgh){1,900}" } }] }];
  const routes = (length) => Array.from({ length }, (_, index) => route("shop", `r${index}`, "web", { rules }));
  const ask = (files) => inquire(services, cluster, "diff", { files });
  expect(await ask(routes(5))).toBe("yes");
  await expect(ask(routes(50))).rejects.toMatchObject({ status: 413 });
  await expect(ask([{ kind: "Secret" }])).rejects.toMatchObject({ status: 400 });
});
