import pLimit from "p-limit";
import { afterAll, beforeAll, expect, test } from "vitest";
import { addCluster } from "../../core/store/clusters.ts";
import { fleetOf } from "../../functions/rollout/fleet.ts";
import { moveRollouts } from "../../functions/rollout/step.ts";
import { startApp } from "../support/app.ts";
import { READ_TOKEN } from "../support/fleet.ts";
import { useStore } from "../support/store.ts";
import { focusedText, HOSTILE, screenshot, tabTo, textsOf, useConsole } from "./browser.ts";

const store = useStore();
let app;
const open = useConsole(() => app.url);

const POLICY = {
  apiVersion: "wakegate.dev/v1alpha1",
  kind: "FleetPolicy",
  metadata: { name: "baseline" },
  spec: {
    selector: "env=prod",
    waves: [{ selector: "tier=canary", soakSeconds: 300 }, { percent: 25 }],
    profile: { image: "envoyproxy/envoy:v1.40.0" },
    defaults: { compression: { algorithms: ["Gzip"] } },
  },
};

function register(index) {
  const labels = { env: "prod", ...(index <= 3 && { tier: "canary" }) };
  const cluster = { id: `id-${index}`, name: `edge-${index}`, labels, paused: index === 9, resyncSeconds: 3600 };
  return addCluster(app.services.table, { ...cluster, doorbellSetAt: 0 }, Date.now());
}

/** What a cluster's pass does with its order, as the table sees it. */
async function report(index, findings) {
  const fleet = fleetOf(app.services, `id-${index}`);
  await expect.poll(() => fleet.orders()).toHaveLength(1);
  const [{ name, issuedAt, policy }] = await fleet.orders();
  const position = { name, obeyed: issuedAt, holds: { revision: policy.revision, id: policy.id }, findings };
  await fleet.report({ at: Date.now(), policies: [position] }, () => undefined);
}

beforeAll(async () => {
  app = await startApp(await store.newTable(), () => undefined);
});
afterAll(() => app.stop());

test("a fleet without policies, and an unknown policy, are said to be so", async () => {
  const page = await open({ place: "#/policies/absent" });
  await textsOf(page.getByRole("alert")).toEqual(["no fleet policy is named absent"]);
  await page.getByRole("link", { name: "Policies" }).click();
  await page.getByText("There is no fleet policy.").waitFor();
});

test("a rollout over 1,000 clusters is followed until it halts", { timeout: 240_000 }, async () => {
  await pLimit(16).map(
    Array.from({ length: 1000 }, (_, index) => index + 1),
    register,
  );
  expect((await app.api("PUT", "/v1/fleet/policies/baseline", POLICY)).status).toBe(200);
  await report(1, { faults: [] });
  await report(2, { faults: [], waitingFor: "Deployment/edge/public has 1 of 2 new pods" });

  const page = await open({ token: READ_TOKEN, place: "#/clusters/edge-1/history" });
  await page.getByText("policy baseline, revision 1").getByRole("link").click();
  await focusedText(page).toBe("baseline");
  const waves = page.getByRole("list", { name: "Waves" }).locator("small");
  await textsOf(waves).toEqual(["1 loading, 1 soaking, 1 pending", "250 queued", "1 paused, 746 queued"]);
  const names = page.locator("tbody th");
  await textsOf(names.first()).toEqual(["edge-2Deployment/edge/public has 1 of 2 new pods"]);
  expect(await names.count()).toBe(50);
  await screenshot(page, "rollout");

  // Nobody presses Refresh.
  await report(3, { faults: [`${HOSTILE} cannot start.`] });
  await moveRollouts(app.services);
  await textsOf(page.getByRole("alert")).toEqual([
    `Revision 1 halted in wave 1. edge-3 failed. ${HOSTILE} cannot start.`,
  ]);
  await textsOf(page.getByRole("list", { name: "revisions" }).locator("h3, .badge, code")).toEqual([
    "Revision 1",
    "halted",
    "profile.image",
    "defaults.compression",
  ]);
  await screenshot(page, "rollout-halted");

  await page.keyboard.press("/");
  await page.keyboard.type("edge-100");
  await textsOf(names).toEqual(["edge-100", "edge-1000"]);
  await tabTo(page, page.getByLabel("State"));
  await page.keyboard.press("f");
  await expect.poll(() => page.url()).toBe(`${app.url}/console#/policies/baseline/failed?q=edge-100`);
  await page.getByRole("searchbox").clear();
  await page.setViewportSize({ width: 375, height: 1300 });
  await page.reload();
  await textsOf(names.getByRole("link")).toEqual(["edge-3"]);
  const overflows = (element) => element.scrollWidth > element.clientWidth;
  expect([await page.locator("html").evaluate(overflows), await page.locator(".scroll").evaluate(overflows)]).toEqual([
    false,
    false,
  ]);

  await page.setViewportSize({ width: 1360, height: 860 });
  await page.getByRole("link", { name: "Fleet" }).click();
  await page.getByRole("link", { name: "policies" }).click();
  await page.getByRole("region", { name: "baseline" }).getByText("1 failed").waitFor();
  await screenshot(page, "policies");
  await page.context().setOffline(true);
  await page.getByRole("button", { name: "Refresh" }).click();
  await textsOf(page.locator(".title .badge")).toEqual(["unknown"]);
});
