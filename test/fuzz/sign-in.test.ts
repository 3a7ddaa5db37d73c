import * as fc from "fast-check";
import { expect, test } from "vitest";
import { gateway, route, service, to, translated } from "../support/fixtures.ts";
import { policy } from "../support/policies.ts";
import { SEED, sized } from "../support/soak.ts";
import { CLIENT, signIn } from "./sign-in.ts";
import { firstRefused } from "./validate.ts";
import { path, shape } from "./values.ts";

const RUNS = sized(100, 3_000);
const ODD = { namespace: "odd" };

test("odd sign-ins that are accepted suit Envoy", { timeout: 600_000 }, async () => {
  const cases = JSON.parse(JSON.stringify(await fc.sample(shape({ signIn, path }), { seed: SEED, numRuns: RUNS })));
  const objects = cases.flatMap((each, at) => [
    route(`s${at}`, { hostnames: [`s${at}.test`], rules: [to("web", each.path)] }, ODD),
    policy(`p${at}`, `s${at}`, { oidc: each.signIn }, ODD),
  ]);
  const [{ envoy }] = translated([gateway(undefined, {}, ODD), service("web", {}, ODD), CLIENT, ...objects]).proxies;
  expect(envoy.secrets.length).toBeGreaterThan(0.2 * RUNS);
  expect((await firstRefused([envoy]))?.reason).toBeUndefined();
});
