import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { objectKey, refOf } from "../../../core/common/kube-object.ts";
import { StatusQueue } from "../../../core/reconcile/apply/status-queue.ts";
import { DEFAULT_TIMING } from "../../../core/reconcile/context.ts";
import { parseLastApplied } from "../../../core/reconcile/plan/last-applied.ts";

const [ROUTES, WRITE_MS] = [1_000, 25];

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** A queue of statuses, each of which takes the same time to write. */
function queueIn(burst: () => string, length = ROUTES) {
  const routes = Array.from({ length }, (_, index) => ({
    kind: "HTTPRoute",
    metadata: { namespace: "shop", name: `route-${index}` },
  }));
  const seen = new Map(routes.map((route) => [objectKey(route), route]));
  const written = new Set();
  const attempt = async ({ ref }) => {
    await new Promise((resolve) => setTimeout(resolve, WRITE_MS));
    written.add(ref.name);
  };
  new StatusQueue({
    context: { timing: DEFAULT_TIMING, connection: {} },
    view: { get: ({ name }) => seen.get(`HTTPRoute/shop/${name}`) },
    lastApplied: parseLastApplied(undefined),
    writes: { attempt },
    burst,
    background: () => undefined,
  }).replace(
    routes.map((route) => ({ object: refOf(route), status: { parents: [{}] } })),
    seen,
    new Set(),
  );
  return written;
}

test.each([
  ["none", 480],
  ["short", 8],
  ["long", 80],
])("with the burst %s, a second has room for %i statuses", async (burst, count) => {
  const written = queueIn(() => burst);
  await vi.advanceTimersByTimeAsync(1_000);
  expect(written.size).toBe(count);
});

test("the statuses of a small apply do not wait for its end", async () => {
  const written = queueIn(() => "short", 20);
  await vi.advanceTimersByTimeAsync(10 * WRITE_MS);
  expect(written.size).toBe(20);
});

test("statuses catch up once a burst ends, without another round", async () => {
  let burst = "short";
  const written = queueIn(() => burst);
  await vi.advanceTimersByTimeAsync(1_000);
  burst = "none";
  await vi.advanceTimersByTimeAsync(2_300);
  expect(written.size).toBe(ROUTES);
});
