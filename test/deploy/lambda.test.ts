import { readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { SendMessageCommand } from "@aws-sdk/client-sqs";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { readLock, ring } from "../../core/store/lock.ts";
import { logsOf, testServesBothClusters, untilAsleep, useSurroundings, variablesFor } from "../support/deployment.ts";
import { sqsEvent, startFunctionUrl, startLambda, startPoller } from "../support/lambda.ts";
import { eventually } from "../support/passes.ts";

const world = useSurroundings();

/** The text of a module and of all that it imports before it runs. */
async function eagerCode(file) {
  const code = await readFile(file, "utf8");
  const imports = [...code.matchAll(/(?:from|import)"(\.\/[^"]+)"/g)].map(([, path]) => join(dirname(file), path));
  return [code, ...(await Promise.all(imports.map(eagerCode)))].join("\n");
}

describe("on Lambda", () => {
  let http, worker, schedule, front, queue, poller, variables;
  const deployment = {
    namespace: "shop",
    tick: (dueAt) => schedule.invoke({ scheduledTime: new Date(dueAt).toISOString() }),
    lines: () => [http, worker, schedule].flatMap(({ lines }) => lines),
  };
  const batchOf = (bodies) => sqsEvent(Object.entries(bodies).map(([MessageId, Body]) => ({ MessageId, Body })));
  const job = ({ id }, trigger) => JSON.stringify({ cluster: id, trigger });

  beforeAll(async () => {
    queue = await world.sqs.newQueue();
    deployment.table = await world.store.newTable();
    variables = variablesFor(world, deployment.table, queue);
    [http, worker, schedule] = await Promise.all(
      ["http", "worker", "schedule"].map((name) => startLambda(name, world.folder, variables)),
    );
    front = await startFunctionUrl(http, world.tls);
    deployment.url = front.url;
    poller = startPoller(worker, queue);
  });
  afterAll(async () => {
    front.stop();
    await poller.stop().finally(() => Promise.all([http, worker, schedule].map((lambda) => lambda.stop())));
  });

  testServesBothClusters(world, deployment);

  test("the schedule and the passes emit metrics", () => {
    const fleet = { Deployment: "test", OverdueClusters: 0, RejectingClusters: 0, clusters: 2 };
    expect(logsOf(schedule.lines)).toEqual([expect.objectContaining(fleet)]);
    expect(logsOf(worker.lines)).toContainEqual(expect.objectContaining({ cluster: "west", FailedPasses: 0 }));
  });

  test("near its deadline a pass frees the lock, and another goes on", async () => {
    const [cluster] = world.clusters;
    // A delayed message from earlier could otherwise take the ring first.
    await poller.stop();
    await ring(deployment.table, cluster.id, Date.now());
    const { fence } = await readLock(deployment.table, cluster.id);
    // A rung pass lingers for longer than this invocation lasts.
    expect(await worker.invoke(batchOf({ a: job(cluster, "ring") }), 3_000)).toEqual({ batchItemFailures: [] });
    expect((await readLock(deployment.table, cluster.id)).holder).toBeUndefined();
    poller = startPoller(worker, queue);
    await untilAsleep(deployment, cluster);
    expect(logsOf(worker.lines)).toContainEqual(expect.objectContaining({ msg: "pass ended", result: "handed-over" }));
    expect((await readLock(deployment.table, cluster.id)).fence).toBeGreaterThanOrEqual(fence + 2);
  });

  test("a batch's jobs run side by side, and only the messages that are no job fail", async () => {
    const [east, west] = world.clusters;
    for (const { id } of world.clusters) await ring(deployment.table, id, Date.now());
    const response = worker.invoke(batchOf({ a: job(east, "ring"), b: "{", c: job(west, "ring"), d: "{}" }));
    await eventually(async () => {
      const locks = await Promise.all(world.clusters.map(({ id }) => readLock(deployment.table, id)));
      expect(locks.map(({ holder }) => typeof holder)).toEqual(["string", "string"]);
    });
    expect(await response).toEqual({ batchItemFailures: [{ itemIdentifier: "b" }, { itemIdentifier: "d" }] });
  });

  test("a message that is no job is logged, and ends in the dead-letter queue", async () => {
    const dead = await world.sqs.newQueue();
    const RedrivePolicy = JSON.stringify({ deadLetterTargetArn: dead.arn, maxReceiveCount: 2 });
    const queue = await world.sqs.newQueue({ VisibilityTimeout: "1", RedrivePolicy });
    onTestFinished(startPoller(worker, queue).stop);
    const { MessageId } = await queue.client.send(new SendMessageCommand({ QueueUrl: queue.url, MessageBody: "hi" }));
    await eventually(async () => expect(await dead.receive()).toMatchObject([{ Body: "hi" }]));
    const complaint = { level: "error", messageId: MessageId, msg: "the message is not a job" };
    await eventually(() => expect(logsOf(worker.lines)).toContainEqual(expect.objectContaining(complaint)));
  });

  test("a job that the store fails is reported for another delivery", async () => {
    const lost = await startLambda("worker", join(world.folder, "lost"), { ...variables, WAKEGATE_TABLE: "missing" });
    onTestFinished(lost.stop);
    const response = await lost.invoke(batchOf({ a: job(world.clusters[0], "schedule") }));
    expect(response).toEqual({ batchItemFailures: [{ itemIdentifier: "a" }] });
    await eventually(() => expect(logsOf(lost.lines)).toMatchObject([{ level: "error", msg: "job failed" }]));
  });

  test("a missing variable is named", async () => {
    const broken = await startLambda("schedule", join(world.folder, "broken"), { ...variables, WAKEGATE_TABLE: "" });
    await expect(broken.invoke({})).rejects.toThrow("WAKEGATE_TABLE is not set");
  });

  test("the doorbell's cold start loads neither translate, undici nor the admin API", async () => {
    const [doorbell, passes] = await Promise.all([eagerCode(http.file), eagerCode(worker.file)]);
    expect(doorbell).toContain("AdmissionReview");
    for (const marker of ["type.googleapis.com", "UND_ERR_HEADERS_TIMEOUT"]) {
      expect([doorbell.includes(marker), passes.includes(marker)]).toEqual([false, true]);
    }
    expect(doorbell).not.toContain("/v1/openapi.json");
  });
});
