import * as fc from "fast-check";
import { expect, test } from "vitest";
import { gateway, service, site, to, translated } from "../support/fixtures.ts";
import { policy } from "../support/policies.ts";
import { SEED, sized } from "../support/soak.ts";
import { accessFields, oddKeySet } from "./access.ts";
import { firstRefused } from "./validate.ts";
import { shape } from "./values.ts";

const RUNS = sized(200, 5_000);

test.each([
  ["key sets", oddKeySet.map((inline) => ({ jwt: { providers: [{ name: "a", keys: { inline } }] } })), "local_jwks"],
  ["rules", shape({ authorization: accessFields.authorization.filter(Boolean) }), "rbac.v3.RBAC"],
])("odd %s that are accepted suit Envoy", { timeout: 600_000 }, async (_name, spec, mark) => {
  const specs = JSON.parse(JSON.stringify(await fc.sample(spec, { seed: SEED, numRuns: RUNS })));
  const objects = specs.flatMap((each, at) => [site(`s${at}`, to("web")), policy(`p${at}`, `s${at}`, each)]);
  const { proxies, diagnostics } = translated([gateway(), service("web"), ...objects]);
  expect(diagnostics.length).toBeGreaterThan(0);
  expect(diagnostics.length).toBeLessThan(0.8 * RUNS);
  expect(JSON.stringify(proxies[0].envoy)).toContain(mark);
  expect((await firstRefused([proxies[0].envoy]))?.reason).toBeUndefined();
});
