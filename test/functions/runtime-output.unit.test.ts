import { expect, test } from "vitest";
import { emfMetrics } from "../../functions/lambda/services.ts";
import { loggerFrom } from "../../functions/services/json-logger.ts";
import { queueFrom } from "../../functions/workers/queue.ts";

function collect() {
  const lines = [];
  return { lines, write: (line) => lines.push(JSON.parse(line)) };
}

test("a log line has its level, its time and its parents' fields, from info up", () => {
  const { lines, write } = collect();
  const logger = loggerFrom({}, write).child({ cluster: "east" }).child({ pass: "p" });
  logger.debug({}, "hidden");
  logger.info({ writes: 1 }, "shown");
  const time = expect.stringMatching(/^\d{4}-.*Z$/);
  expect(lines).toEqual([{ level: "info", time, cluster: "east", pass: "p", writes: 1, msg: "shown" }]);
});

test("an unknown log level is refused", () => {
  expect(() => loggerFrom({ WAKEGATE_LOG_LEVEL: "loud" }, () => {})).toThrow("WAKEGATE_LOG_LEVEL is invalid");
});

test("metrics have the deployment as their only dimension", () => {
  const { lines, write } = collect();
  const metrics = emfMetrics("production", write, () => 7);
  metrics.pass({ cluster: "east", result: "failed", durationMs: 12, writes: 3, failed: true });
  metrics.fleet({ clusters: 9, overdue: 2, rejecting: 1 });
  const line = (values, fields) => {
    const Metrics = Object.keys(values).map((Name) => ({ Name }));
    const CloudWatchMetrics = [{ Namespace: "Wakegate", Dimensions: [["Deployment"]], Metrics }];
    return { _aws: { Timestamp: 7, CloudWatchMetrics }, Deployment: "production", ...values, ...fields };
  };
  expect(lines).toEqual([
    line({ PassMilliseconds: 12, Writes: 3, FailedPasses: 1 }, { cluster: "east", result: "failed" }),
    line({ OverdueClusters: 2, RejectingClusters: 1 }, { clusters: 9 }),
  ]);
});

test("a Worker's queue gets batches of a hundred, with delays in whole seconds", async () => {
  const batches = [];
  const queue = queueFrom({ QUEUE: { sendBatch: async (batch) => batches.push(batch) } });
  await queue.send(Array.from({ length: 101 }, () => ({ job: { inquiry: "p" }, delayMs: 1_500 })));
  expect([batches[0].length, batches[1]]).toEqual([100, [{ body: { inquiry: "p" }, delaySeconds: 2 }]]);
});

test.each([{}, { QUEUE: {}, WAKEGATE_QUEUE_URL: "http://127.0.0.1/0/jobs" }])(
  "a Worker needs exactly one queue: %j",
  (bindings) => expect(() => queueFrom(bindings)).toThrow("either the queue binding QUEUE or WAKEGATE_QUEUE_URL"),
);
