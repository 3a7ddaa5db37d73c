import * as fc from "fast-check";
import { expect, test } from "vitest";
import { classWith } from "../core/translate/proxy/world.ts";
import { translated } from "../support/fixtures.ts";
import { SEED, sized } from "../support/soak.ts";
import { SURROUNDINGS } from "./snapshots.ts";
import { firstRefused } from "./validate.ts";
import { shape } from "./values.ts";
import { policyFields } from "./wakegate-kinds.ts";

const RUNS = sized(25, 500);

// Each field of a class's policy stands by itself, so here far more of them meet than in a RoutePolicy.
test("odd defaults and enforced fields, all at once, suit Envoy", { timeout: 1_200_000 }, async () => {
  const levels = shape({ defaults: shape(policyFields), enforced: shape(policyFields) });
  const policies = JSON.parse(JSON.stringify(await fc.sample(levels, { seed: SEED, numRuns: RUNS })));
  const configs = policies.flatMap((policy) => {
    const [, profile] = classWith({ policy, allowHostUpstreams: true });
    const objects = [...SURROUNDINGS, { ...profile, metadata: { namespace: "infra", name: "class" } }];
    const translation = translated(objects);
    expect(JSON.stringify(translated(objects.toReversed()))).toBe(JSON.stringify(translation));
    return translation.proxies.map(({ envoy }) => envoy);
  });
  const tables = JSON.stringify(configs.map(({ routeTables }) => routeTables));
  for (const mark of ['"enforced-access"', '"enforced-body"', '"access"', '"closed"']) expect(tables).toContain(mark);
  expect((await firstRefused(configs))?.reason).toBeUndefined();
});
