import * as fc from "fast-check";
import { expect, test } from "vitest";
import { ingress, ingressClass } from "../core/translate/inputs/ingress/fixtures.ts";
import { service, translated } from "../support/fixtures.ts";
import { SEED, sized } from "../support/soak.ts";
import { HEADER_ANNOTATIONS } from "./snippet-headers.ts";
import { firstRefused } from "./validate.ts";
import { shape } from "./values.ts";

const RUNS = sized(200, 3_000);

test("odd header directives and annotations that are accepted suit Envoy", { timeout: 600_000 }, async () => {
  const [snippets, ...others] = HEADER_ANNOTATIONS.map(shape);
  const drawn = await fc.sample(fc.oneof(snippets, fc.oneof(...others)), { seed: SEED, numRuns: RUNS });
  const paths = { "ImplementationSpecific /(a|b)": "web" };
  const ingresses = JSON.parse(JSON.stringify(drawn)).map((nginx, at) => ingress(`i${at}`, { nginx, paths }));
  const { proxies, diagnostics } = translated([ingressClass(), service("web"), ...ingresses]);
  expect(diagnostics.length).toBeGreaterThan(0);
  expect(diagnostics.length).toBeLessThan(0.6 * RUNS);
  expect(JSON.stringify(proxies[0].envoy.routeTables)).toMatch(/set-groups.*substitute|substitute.*set-groups/);
  expect((await firstRefused([proxies[0].envoy]))?.reason).toBeUndefined();
});
