import * as fc from "fast-check";
import { expect, test } from "vitest";
import { ingress, ingressClass } from "../core/translate/inputs/ingress/fixtures.ts";
import { service, translated } from "../support/fixtures.ts";
import { SEED, sized } from "../support/soak.ts";
import { oddSnippet } from "./snippet-flows.ts";
import { firstRefused } from "./validate.ts";

test("Envoy takes whatever a snippet's patterns and values become", async () => {
  const snippets = await fc.sample(oddSnippet, { seed: SEED, numRuns: sized(600, 6_000) });
  const ingresses = snippets.map((text, at) => ingress(`app-${at}`, { nginx: { "server-snippet": text } }));
  const { proxies, diagnostics } = translated([ingressClass(), service("web"), ...ingresses]);
  expect(diagnostics.filter(({ reason }) => reason === "NotServed").length).toBeLessThan(snippets.length * 0.75);
  expect((await firstRefused([proxies[0].envoy]))?.reason).toBeUndefined();
});
