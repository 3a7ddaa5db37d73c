import { gunzipSync } from "node:zlib";
import { GetItemCommand, PutItemCommand, UpdateItemCommand } from "@aws-sdk/client-dynamodb";
import { unmarshall } from "@aws-sdk/util-dynamodb";
import { describe, expect, test } from "vitest";
import { createLogger } from "../../../cli/terminal/logger.ts";
import { DEFAULT_SETTINGS } from "../../../core/common/settings.ts";
import { addCluster } from "../../../core/store/clusters.ts";
import { getInquiry, getReply, putInquiry } from "../../../core/store/inquiries.ts";
import { Keyring } from "../../../core/store/sealing.ts";
import { identify } from "../../../functions/api/inquire.ts";
import { runBatch } from "../../../functions/batch.ts";
import { sealAccess } from "../../../functions/fleet/access.ts";
import { storedAccessConnector } from "../../../functions/fleet/connector.ts";
import { itemsOf, useStore } from "../../support/store.ts";

const store = useStore();
const keyring = new Keyring([Buffer.alloc(32, 1).toString("base64")]);
const SERVER = "https://127.0.0.1:6443";
const accessWith = (token) => ({ server: SERVER, auth: { kind: "token", token } });

/** An empty cluster without CRDs, which takes one token. */
const transport = ({ server }, credentials) => ({
  server,
  async fetch(url) {
    const { headers } = await credentials();
    const { pathname } = new URL(url);
    if (headers.authorization !== "Bearer good-token") return Response.json({}, { status: 401 });
    if (/^\/apis\/[^/]+\/[^/]+$/.test(pathname)) return Response.json({}, { status: 404 });
    return Response.json(
      pathname.endsWith("/kube-system")
        ? { metadata: { uid: "c" } }
        : { metadata: { resourceVersion: "1" }, items: [] },
    );
  },
});

/** An admin API and a worker. `onJob` sees each job before the worker does. */
async function deployment(onJob = async (_job) => {}) {
  const services = {
    table: await store.newTable(),
    keyring,
    logger: createLogger("silent"),
    now: Date.now,
    settings: DEFAULT_SETTINGS,
    connect: storedAccessConnector({ transport, keyring, now: Date.now }),
    queue: { send: ([{ job }]) => onJob(job).then(() => services.receive(JSON.stringify(job))) },
    receive: async (body) => expect(await runBatch(services, [{ id: "m", body }], 60_000)).toEqual([]),
  };
  return services;
}

describe("trying credentials", () => {
  test("gives the cluster's id, and the table holds them only sealed, and only meanwhile", async () => {
    let stored;
    const services = await deployment(async (job) => {
      stored = await getInquiry(services.table, job.inquiry);
    });
    expect(await identify(services, accessWith("good-token"))).toBe("c");
    expect(stored.question).toEqual({
      server: SERVER,
      auth: { kind: "token", sealed: expect.any(String) },
      renewal: {},
    });
    expect(JSON.stringify(stored)).not.toContain("good-token");
    expect(await itemsOf(services.table)).toEqual([]);
  });

  test("passes on the cluster's refusal", async () => {
    await expect(identify(await deployment(), accessWith("wrong"))).rejects.toMatchObject({
      status: 422,
      message: `the worker cannot use ${SERVER}: GET /api/v1/namespaces/kube-system: 401 Unauthorized`,
    });
  });

  test("says so if no worker answers", async () => {
    let time = 0;
    const services = { ...(await deployment()), queue: { send: async () => {} }, now: () => (time += 10_000) };
    await expect(identify(services, accessWith("good-token"))).rejects.toMatchObject({
      status: 422,
      message: expect.stringContaining("no worker answered within 25 s"),
    });
    expect(await itemsOf(services.table)).toEqual([]);
  });

  test.each([
    ["for a registered cluster", "c", SERVER],
    ["for another server", "i", "https://127.0.0.1:6444"],
  ])("opens none that were sealed %s", async (_, sealedUnder, server) => {
    const { table, receive } = await deployment();
    const question = { ...sealAccess(keyring, sealedUnder, accessWith("good-token")), server };
    await putInquiry(table, "i", { cluster: sealedUnder, topic: "credentials", question }, 0);
    await receive('{"inquiry":"i"}');
    expect((await getReply(table, "i")).error).toContain("belong to another cluster or server");
  });
});

// The items and the reply are what the last release with probes wrote.
describe("halfway through an upgrade", () => {
  const SEALED = "72cd6e84.dhQBJDdRvA8a15Di.f_cW2HgpkP0n5iBBYUgyRxJImURbxjrb9ehOKJ0izzxyV4z9BA.u4UCH6ZKzS9jAAvRAoX5Jg";
  const bytes = (base64) => ({ B: Buffer.from(base64, "base64") });
  const PROBE = {
    pk: { S: "probe#p" },
    sk: { S: "probe" },
    access: { M: { server: { S: SERVER }, auth: { M: { kind: { S: "token" }, sealed: { S: SEALED } } } } },
    ttl: { N: "3600" },
    format: { N: "1" },
  };
  const TOPOLOGY_INQUIRY = {
    pk: { S: "inquiry#i" },
    sk: { S: "inquiry" },
    question: bytes("H4sIAAAAAAAAA6tWSs4pLS5JLVKyUkpW0lEqyS/ITFayAtH5OfnplUo6SoWlqcUlmfl5SlbVtbUA9ZyrBjAAAAA="),
    ttl: { N: "3600" },
    format: { N: "1" },
  };
  const REPLY_TO_CREDENTIALS = bytes(
    "H4sIAAAAAAAAAwXB0QmAMAwFwFUe+XaC7uAQQVMaWhp4Cfgh7u7dK0YGpUkNTzzBacTQxA5ctNt2ua5ED8JLDvE8PUunSeu60r4fYqJKx0MAAAA=",
  );

  /** Stores an item, has the worker take a message, and gives the item as it is then. */
  async function answered({ table: { client, name }, receive }, item, message) {
    await client.send(new PutItemCommand({ TableName: name, Item: item }));
    await receive(message);
    const { Item } = await client.send(new GetItemCommand({ TableName: name, Key: { pk: item.pk, sk: item.sk } }));
    return unmarshall(Item);
  }

  test("the earlier admin API's probe gets its result", async () => {
    const item = await answered(await deployment(), PROBE, '{"probe":"p"}');
    expect(item).toEqual({ ...unmarshall(PROBE), result: { clusterId: "c" } });
  });

  test("or its error", async () => {
    const { result } = await answered(await deployment(), { ...PROBE, pk: { S: "probe#q" } }, '{"probe":"q"}');
    expect(result).toEqual({ error: expect.stringContaining("belong to another cluster or server") });
  });

  test("a probe that nobody waits for any longer leaves no item", async () => {
    const { table, receive } = await deployment();
    await receive('{"probe":"p"}');
    expect(await itemsOf(table)).toEqual([]);
  });

  test("the earlier admin API's inquiry gets its reply", async () => {
    const services = await deployment();
    const access = sealAccess(keyring, "c", accessWith("good-token"));
    await addCluster(services.table, { id: "c", name: "c", resyncSeconds: 30, access }, 0);
    const { reply } = await answered(services, TOPOLOGY_INQUIRY, '{"inquiry":"i"}');
    expect(JSON.parse(gunzipSync(reply))).toMatchObject({ answer: { gateways: [], routes: [] } });
  });

  test("the earlier worker's reply to credentials becomes the advice to upgrade it", async () => {
    const services = await deployment();
    const { client, name } = services.table;
    async function send([{ job }]) {
      // It gives this reply for a `cluster` that is a key, and that is not registered.
      expect((await getInquiry(services.table, job.inquiry)).cluster).toBe(job.inquiry);
      const command = new UpdateItemCommand({
        TableName: name,
        Key: { pk: { S: `inquiry#${job.inquiry}` }, sk: { S: "inquiry" } },
        UpdateExpression: "SET reply = :reply REMOVE question",
        ExpressionAttributeValues: { ":reply": REPLY_TO_CREDENTIALS },
      });
      await client.send(command);
    }
    await expect(identify({ ...services, queue: { send } }, accessWith("good-token"))).rejects.toMatchObject({
      status: 502,
      message: "the worker is too old to try credentials for this admin API; upgrade it",
    });
  });
});
