import pLimit from "p-limit";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { MANIFEST_VERSION } from "../../core/common/manifest-version.ts";
import { addCluster } from "../../core/store/clusters.ts";
import { acquire, readLock, release } from "../../core/store/lock.ts";
import { putStanding } from "../../core/store/standings.ts";
import { LIMITED, startApp } from "../support/app.ts";
import { ADMIN_TOKEN, READ_TOKEN } from "../support/fleet.ts";
import { useStore } from "../support/store.ts";
import { focusedText, HOSTILE, screenshot, tabTo, textsOf, useConsole } from "./browser.ts";

const store = useStore();
let app;
let table;
const open = useConsole(() => app.url);

const ONLY_INGRESSES = { gateways: 0, routes: 0, ingresses: 30, proxies: 1 };

async function register(index) {
  const [id, now] = [crypto.randomUUID(), Date.now()];
  const labels = { region: ["eu", "us", "ap", "sa"][index % 4] };
  await addCluster(
    table,
    { id, name: `edge-${index}`, labels, paused: index === 9, resyncSeconds: 3600, doorbellSetAt: now },
    now,
  );
  if (index > 12) return;
  const holder = { clusterId: id, token: "test", fence: 1 };
  await acquire(table, holder, await readLock(table, id), now, now + 1000);
  await release(table, holder, {
    lastPass: { at: now - index * 7000, durationMs: 100 + index * 30, writes: 0, succeeded: index !== 7 },
    lastError: index === 7 ? { at: now, message: HOSTILE } : undefined,
    counts: {
      gateways: 2,
      routes: index * 100,
      ...(index === 5 && ONLY_INGRESSES),
      problems: index % 3,
      rejections: 0,
    },
    versions: index === 4 ? { manifests: 1, envoy: ["v1.39.2"] } : { manifests: MANIFEST_VERSION, envoy: ["v1.40.0"] },
    awaitsUpgrade: index === 4 ? ["The pods of 2 proxies stay at version 1."] : [],
  });
}

beforeAll(async () => {
  table = await store.newTable();
  app = await startApp(table, () => undefined);
});
afterAll(() => app.stop());

describe("signing in", () => {
  test("a wrong token is refused, and a right one lasts until signing out", async () => {
    const page = await open({ token: "" });
    const submit = async (token) => {
      await tabTo(page, page.getByLabel("Token"));
      await page.keyboard.type(`${token}\n`);
    };
    await submit("wrong");
    await textsOf(page.getByRole("alert")).toEqual(["The token was refused: a valid bearer token is needed."]);
    await screenshot(page, "sign-in");
    await submit("pässword");
    await textsOf(page.getByRole("alert")).toEqual(["A token has only visible ASCII characters."]);
    await page.reload();
    await submit(READ_TOKEN);
    await page.getByText("No cluster is registered").waitFor();

    await page.reload();
    await page.getByText("Read-only").waitFor();
    expect(await page.evaluate(() => [localStorage.length, document.cookie])).toEqual([0, ""]);
    await page.getByRole("button", { name: "Sign out" }).click();
    await page.getByLabel("Token").waitFor();
    expect(await page.evaluate(() => sessionStorage.length)).toBe(0);
  });

  test("a token in the address signs in and is removed, also in a page that is open", async () => {
    const page = await open({ token: READ_TOKEN });
    await page.getByText("Read-only").waitFor();
    expect(page.url()).toBe(`${app.url}/console#/`);
    await page.goto(`${app.url}/console#token=${ADMIN_TOKEN}`);
    await page.getByText("Admin", { exact: true }).waitFor();
    expect(page.url()).toBe(`${app.url}/console#/`);
  });
});

test("the browser refuses markup from a string, and inline style", async () => {
  const page = await open({ expectedFaults: ["require-trusted-types-for", "style-src-attr"] });
  const markup = page.evaluate(() => {
    document.body.innerHTML = "<b>bold</b>";
  });
  await expect(markup).rejects.toThrow("TrustedHTML");
  await page.evaluate(() => document.body.setAttribute("style", "display: none"));
  await page.getByText("No cluster is registered").waitFor();
});

test("an unknown cluster, and an API that cannot be reached, are said to be so", async () => {
  const page = await open({ place: "#/clusters/absent/history" });
  await textsOf(page.getByRole("alert")).toEqual(["no cluster is named absent"]);
  await page.context().setOffline(true);
  await page.getByRole("link", { name: "Fleet" }).click();
  await textsOf(page.getByRole("alert")).toEqual(["The admin API cannot be reached."]);
  await textsOf(page.locator(".tile strong")).toEqual(Array(6).fill("–"));
  await page.context().setOffline(false);
  await page.getByRole("button", { name: "Refresh" }).click();
  await page.getByText("No cluster is registered").waitFor();
  await textsOf(page.getByRole("alert")).toEqual([]);
});

test("1,000 clusters are counted, paged, sorted and filtered by keyboard", { timeout: 180_000 }, async () => {
  await pLimit(16).map(
    Array.from({ length: 1000 }, (_, index) => index + 1),
    register,
  );
  const page = await open();
  const names = page.locator("tbody a");
  const position = page.getByRole("navigation", { name: "Pages of clusters" }).getByRole("status");
  await textsOf(page.locator(".tile")).toEqual([
    "1,000 in all",
    "1 failing",
    "0 stale",
    "988 pending",
    "1 paused",
    "10 healthy",
  ]);
  expect(await names.count()).toBe(50);
  expect(await names.first().textContent()).toBe("edge-7");
  await textsOf(page.locator("tbody small")).toEqual([HOSTILE]);

  await tabTo(page, page.getByLabel("Sort by"));
  await page.keyboard.press("n");
  await textsOf(names.first()).toEqual(["edge-1"]);
  await screenshot(page, "fleet");
  await page.emulateMedia({ colorScheme: "dark" });
  await screenshot(page, "fleet-dark");
  await tabTo(page, page.getByRole("button", { name: "Next page" }));
  await page.keyboard.press("Enter");
  await textsOf(position).toEqual(["51–100 of 1,000"]);
  await textsOf(names.first()).toEqual(["edge-51"]);

  await page.keyboard.press("/");
  await page.keyboard.type("region=eu");
  await textsOf(position).toEqual(["1–50 of 250"]);
  await page.getByRole("button", { name: "healthy" }).press("Space");
  await textsOf(names).toEqual(["edge-4", "edge-8", "edge-12"]);
  await textsOf(page.getByRole("row", { name: "1, behind v1.39.2" }).getByRole("link")).toEqual(["edge-4"]);
  await tabTo(page, names.first());
  await page.keyboard.press("Enter");
  await focusedText(page).toBe("edge-4");
  await page.getByText("Envoy v1.39.2").waitFor();
  await textsOf(page.getByRole("note")).toEqual([
    "The pods of 2 proxies stay at version 1. Run wakegate cluster upgrade edge-4.",
  ]);
  await screenshot(page, "cluster-behind");
  await page.getByText("2 Gateways, 400 routes").waitFor();
  await page.goBack();
  await expect.poll(() => page.getByRole("searchbox").inputValue()).toBe("region=eu");
  expect(page.url()).toBe(`${app.url}/console#/?sort=name&q=region%3Deu&health=healthy`);
  await page.reload();
  await textsOf(names).toEqual(["edge-4", "edge-8", "edge-12"]);
  await names.first().click();
  await page.getByRole("link", { name: "Fleet" }).click();
  await textsOf(names).toEqual(["edge-4", "edge-8", "edge-12"]);
});

test("Ingresses and their proxies are counted", async () => {
  const page = await open({ place: "#/?q=edge-5&health=healthy" });
  await page
    .getByRole("row", { name: / 0 0 30 1 / })
    .getByRole("link", { name: "edge-5" })
    .click();
  await page.getByText("30 Ingresses, 1 proxy", { exact: true }).waitFor();
});

test("a fleet that was loaded only in part is not counted", async () => {
  const page = await open({ place: "#/policies" });
  await page.route(/cursor=/, (route) => route.fulfill({ status: 502, body: "Bad Gateway" }));
  await page.getByRole("link", { name: "Fleet" }).click();
  await textsOf(page.getByRole("alert")).toEqual([expect.stringMatching(/answered 502.*What is shown is incomplete/)]);
  await textsOf(page.locator(".tile strong")).toEqual(Array(6).fill("–"));
  await screenshot(page, "fleet-failed");
});

test("an API that hangs is given up on, and the health is unknown until it answers again", async () => {
  const page = await open({ place: "#/clusters/edge-1/history", hasClock: true });
  const health = page.locator(".title .badge");
  await textsOf(health).toEqual(["healthy"]);
  await page.route(/\/v1\//, () => {});
  await expect.poll(() => page.clock.runFor(5000).then(() => health.textContent())).toBe("unknown");
  await textsOf(page.getByRole("alert")).toEqual([
    expect.stringMatching(/^The admin API did not answer within 15 s\.What is shown was loaded \w+ ago\.$/),
  ]);
  await screenshot(page, "cluster-hung");
  await page.unrouteAll();
  await expect.poll(() => page.clock.runFor(2000).then(() => health.textContent())).toBe("healthy");
  await textsOf(page.getByRole("alert")).toEqual([]);
});

test("what an action says clears by itself, also when it failed", async () => {
  const page = await open({ place: "#/clusters/edge-2/history", hasClock: true });
  const message = page.locator(".actions").getByRole("status");
  for (const text of ["A pass is queued.", "The admin API cannot be reached."]) {
    await page.getByRole("button", { name: "Resync" }).click();
    await textsOf(message).toEqual([text]);
    await expect.poll(() => page.clock.runFor(10_000).then(() => message.textContent()), { timeout: 4000 }).toBe("");
    await page.route(/resync$/, (route) => route.abort());
  }
});

test("a limited token sees its own clusters, acts on them, and is led to nothing that refuses it", async () => {
  const renewal = { dueAt: Date.now() + 3_600_000, expiresAt: Date.UTC(2040, 0), error: "no signer" };
  const access = { server: "https://127.0.0.1:1", auth: { kind: "certificate", sealed: "" }, renewal };
  await addCluster(table, { id: "ours", name: "ours", labels: { team: "a" }, resyncSeconds: 3600, access }, Date.now());
  await putStanding(table, "ours", {
    at: 0,
    heardAt: 0,
    policies: [{ name: "baseline", obeyed: 0, holds: { revision: 1, id: "r" } }],
  });
  const page = await open({ token: LIMITED.token });
  await page.getByText("Admin of team=a").waitFor();
  await textsOf(page.getByRole("main").getByRole("link")).toEqual(["ours"]);
  await page.getByRole("link", { name: "ours" }).click();
  await page.getByText("policy baseline, revision 1").waitFor();
  expect(await page.getByRole("link", { name: "baseline" }).count()).toBe(0);
  await textsOf(page.getByRole("note")).toEqual([
    "The certificate cannot be renewed: no signer. It is valid until 2040-01-01T00:00:00.000Z. wakegate cluster rotate ours replaces it.",
  ]);
  await page.getByRole("button", { name: "Pause" }).click();
  await page.getByText("Paused. The proxies keep serving").waitFor();
  await screenshot(page, "cluster-limited");
});
