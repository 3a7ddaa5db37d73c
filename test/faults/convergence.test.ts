import * as fc from "fast-check";
import { beforeAll, expect, test } from "vitest";
import { usePasses } from "../support/passes.ts";
import { SEED, sized } from "../support/soak.ts";
import { CLUSTER_FAULTS, STORE_FAULTS } from "./faulty-worker.ts";
import { startWorld } from "./world.ts";

const rig = usePasses({ crds: "standard" });
const ENDINGS = ["kill before", "kill after", "freeze", "wiped table"];
const KINDS = [...ENDINGS, ...Object.keys(CLUSTER_FAULTS), ...Object.keys(STORE_FAULTS)];
const LONG = 3_600_000;
let run;
let requestsInPass;

const striking = (fault) => run((delivery) => (delivery === 0 ? { fault } : {}));

beforeAll(async () => {
  run = await startWorld(rig);
  [requestsInPass] = await run();
});

test.each(ENDINGS)("%s, at each request in turn", { timeout: LONG }, async (kind) => {
  const step = sized(11, 1);
  expect(requestsInPass).toBeGreaterThan(40);
  for (let at = requestsInPass - 1 - ENDINGS.indexOf(kind) * sized(2, 0); at >= 0; at -= step)
    await striking({ kind, at });
});

test.each(KINDS.slice(ENDINGS.length))("%s, all through a pass", async (kind) => {
  await striking({ kind, at: 0, times: 1000 });
});

const delivery = fc.record(
  {
    fault: fc.record({
      kind: fc.constantFrom(...KINDS),
      at: fc.noBias(fc.nat(80)),
      times: fc.constantFrom(1, 1, 4, 30),
    }),
    skewMs: fc.constantFrom(-20_000, -2_000, 2_000, 20_000),
    duplicate: fc.boolean(),
    last: fc.boolean(),
  },
  { requiredKeys: ["fault"] },
);

test(`${sized(12, 1000)} seeded schedules of faults, skew, and duplicated and reordered messages`, {
  timeout: LONG,
}, async () => {
  const property = fc.asyncProperty(fc.array(delivery, { minLength: 1, maxLength: 3 }), async (plan) => {
    await run((position) => plan[position] ?? {});
  });
  await fc.assert(property, { seed: SEED, numRuns: sized(12, 1000), endOnFailure: true });
});
