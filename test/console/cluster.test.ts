import { afterAll, beforeAll, expect, test } from "vitest";
import { addCluster } from "../../core/store/clusters.ts";
import { ring } from "../../core/store/lock.ts";
import { hashSecret, newSecret } from "../../functions/doorbell/secret.ts";
import { startNode } from "../../infra/local/node/index.ts";
import { startApp } from "../support/app.ts";
import { READ_TOKEN } from "../support/fleet.ts";
import { conditionOf, eventually, observed, reply, route, usePasses } from "../support/passes.ts";
import { focusedText, HOSTILE, screenshot, tabTo, textsOf, useConsole } from "./browser.ts";
import { cartRoute, shop } from "./shop.ts";

const NAME = "prod-eu-west";
const rig = usePasses({ crds: "standard" });
let app;
let node;
const open = useConsole(() => app.url);
const at = (tab, name = NAME) => `#/clusters/${name}/${tab}`;
const namesIn = (page, column) => page.getByRole("list", { name: column, exact: true }).locator(".node strong");
const nodeNamed = (page, name) => page.locator(".node", { hasText: name });

/** The same cluster with 5,000 routes in place of its own, which would take the API server minutes to store. */
function crowded(connection) {
  const parentRefs = [{ namespace: "edge", name: "public" }];
  const items = Array.from({ length: 5000 }, (_, index) =>
    route("shop", `site-${String(index).padStart(4, "0")}`, index % 100 === 99 ? "absent" : "storefront", {
      parentRefs,
    }),
  );
  return observed(connection, [], ({ path }, send) =>
    path.endsWith("/httproutes") ? reply(200, { metadata: { resourceVersion: "1" }, items }) : send(),
  );
}

async function pass() {
  const asked = Date.now();
  await app.api("POST", `/v1/clusters/${NAME}/resync`);
  await eventually(async () => expect(Date.parse((await app.api.statusOf(NAME)).lastPass?.at)).toBeGreaterThan(asked));
}

beforeAll(async () => {
  await rig.cluster.apply(await shop());
  const connections = { [NAME]: rig.connection, crowded: crowded(rig.connection) };
  app = await startApp(rig.table, ({ name }) => connections[name]);
  for (const name of [NAME, "crowded", "unreachable"]) {
    const doorbell = { doorbellHash: hashSecret(newSecret()), doorbellSetAt: 0 };
    const labels = { env: "prod", region: "eu-west-1" };
    await addCluster(rig.table, { id: name, name, labels, resyncSeconds: 30, ...doorbell }, Date.now());
  }
  await ring(rig.table, NAME, Date.now(), true);
  node = await startNode({ cluster: rig.cluster });
  await eventually(async () => {
    await pass();
    const { items } = await rig.get("gateways", "edge");
    expect(items.map(({ status }) => conditionOf(status.conditions, "Programmed").status)).toEqual(["True", "True"]);
  }, 120_000);
});
afterAll(async () => {
  await app?.stop();
  await node?.stop();
});

test("the topology is drawn from Gateways through routes to backends, with its problems marked", async () => {
  const page = await open({ place: at("topology"), viewport: { width: 1360, height: 800 } });
  await textsOf(namesIn(page, "Gateways")).toEqual(["edge/public", "edge/staff"]);
  await textsOf(namesIn(page, "Routes")).toEqual([
    "edge/to-https",
    "shop/cart",
    "shop/checkout",
    "shop/search",
    "shop/storefront",
    "ops/grafana",
  ]);
  await textsOf(namesIn(page, "Backends")).toEqual([
    "Redirect 301",
    "shop/cart-v1",
    "shop/cart-v2",
    "No backend",
    "shop/search",
    "shop/storefront",
    "ops/grafana",
  ]);
  await textsOf(page.locator(".lines span")).toEqual(["90%", "10%"]);
  await textsOf(page.locator(".node.error strong")).toEqual(["shop/checkout", "No backend"]);
  await textsOf(page.locator(".node.warning strong")).toEqual(["shop/search"]);
  await textsOf(page.getByRole("region", { name: "Problems" }).locator("li p")).toEqual([
    "Service shop/payments does not exist.",
    "Service/shop/search is a backend, and has no ready endpoint.",
  ]);

  const joined = await page.evaluate(() => {
    const nameAt = (path, length, offset) => {
      const { x, y } = path.getPointAtLength(length).matrixTransform(path.getScreenCTM());
      return document
        .elementFromPoint(x + offset, y)
        .closest(".node")
        ?.querySelector("strong").textContent;
    };
    const paths = [...document.querySelectorAll(".lines path")];
    return paths.map((path) => `${nameAt(path, 0, -5)} > ${nameAt(path, path.getTotalLength(), 5)}`);
  });
  expect(joined).toHaveLength(13);
  expect(joined).toEqual(
    expect.arrayContaining(["edge/staff > ops/grafana", "edge/public > shop/cart", "shop/cart > shop/cart-v2"]),
  );

  await nodeNamed(page, "shop/cart HTTPRoute").click();
  await expect.poll(() => page.locator("path.lit").count()).toBe(3);
  await screenshot(page, "console");
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  expect(await background()).not.toBe(light);
  await screenshot(page, "console-dark");
  await page.setViewportSize({ width: 400, height: 800 });
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(400);
  await screenshot(page, "console-narrow");
});

test("the arrow keys follow the topology's lines", async () => {
  const page = await open({ place: at("topology") });
  await tabTo(page, nodeNamed(page, "edge/public"));
  for (const [key, reached] of [
    ["ArrowRight", "edge/to-https"],
    ["ArrowDown", "shop/cart HTTPRoute"],
    ["ArrowRight", "shop/cart-v1"],
    ["End", "ops/grafana Service"],
    ["ArrowLeft", "ops/grafana HTTPRoute"],
    ["ArrowLeft", "edge/staff"],
  ]) {
    await page.keyboard.press(key);
    await focusedText(page).toContain(reached);
  }
  await page.keyboard.press("Enter");
  const details = page.getByRole("region", { name: "Details" });
  await textsOf(details).toEqual([expect.stringContaining("http: HTTP *:8080")]);
  await page.keyboard.press("Escape");
  await textsOf(details).toEqual([]);
  await page.keyboard.press("Tab");
  await focusedText(page).toBe("HTTPRoute shop/checkout");
});

test("5,000 routes are paged and filtered, and a problem leads to its route", async () => {
  const page = await open({ place: at("topology", "crowded") });
  const pager = page.getByRole("navigation", { name: "Pages of routes" });
  // The last row is the Gateway that has no route.
  await textsOf(pager.getByRole("status")).toEqual(["1–25 of 5,001"]);
  await pager.getByRole("button", { name: "Next page" }).click();
  await textsOf(namesIn(page, "Routes").first()).toEqual(["shop/site-0025"]);
  expect(await page.locator(".node").count()).toBe(27);
  await screenshot(page, "crowded");

  await page.getByLabel("Only problems").check();
  await textsOf(pager.getByRole("status")).toEqual(["1–25 of 50"]);
  await page.getByLabel("Only problems").uncheck();
  await page.keyboard.press("/");
  await page.keyboard.type("SITE-4321.example");
  await textsOf(namesIn(page, "Routes")).toEqual(["shop/site-4321"]);
  await page.getByRole("button", { name: "HTTPRoute shop/site-0299" }).click();
  await textsOf(page.locator(".node[aria-pressed=true] strong")).toEqual(["shop/site-0299"]);
});

test("the explain form tells where a request goes, for a read-only token too, which gets no controls", async () => {
  const page = await open({ token: READ_TOKEN, place: at("explain") });
  const explanation = page.getByRole("region", { name: "Explanation" });
  await tabTo(page, page.getByLabel("URL"));
  await page.keyboard.type("https://shop.example.com/cart/7\n");
  await textsOf(explanation.locator("dd > strong")).toEqual(["HTTPRoute/shop/cart"]);
  await textsOf(explanation.locator(".outcome > p:first-child")).toEqual([
    expect.stringMatching(/^90% .*cart-v1/),
    expect.stringMatching(/^10% .*cart-v2/),
  ]);
  await page.getByRole("region", { name: "Near misses" }).getByText("HTTPRoute/shop/storefront").first().waitFor();
  await screenshot(page, "explain");
  expect(await page.getByRole("button", { name: /Pause|Resync/ }).count()).toBe(0);

  await page.getByLabel("Client address").fill("nowhere");
  await page.keyboard.press("Enter");
  await textsOf(page.getByRole("alert")).toEqual(["clientAddress: Must be an IP address"]);
  await page.getByLabel("Headers").fill(HOSTILE);
  await page.getByRole("button", { name: "Explain" }).click();
  await textsOf(page.getByRole("alert")).toEqual([`Write a header as "Name: value", not as "${HOSTILE}".`]);
});

test("an admin pauses, resumes and resyncs", async () => {
  const page = await open({ place: at("explain") });
  await tabTo(page, page.getByRole("button", { name: "Pause" }));
  await page.keyboard.press("Enter");
  await focusedText(page).toBe("Resume");
  expect((await app.api.statusOf(NAME)).health).toBe("paused");
  expect(await page.getByRole("button", { name: "Resync" }).isDisabled()).toBe(true);
  const resumed = Date.now();
  await page.keyboard.press("Enter");
  await textsOf(page.locator(".title .badge")).toEqual(["healthy"]);
  const lastPassAt = async () => Date.parse((await app.api.statusOf(NAME)).lastPass.at);
  await expect.poll(lastPassAt).toBeGreaterThan(resumed);

  const shown = () => page.locator(".summary time").getAttribute("datetime").then(Date.parse);
  const asked = Date.now();
  await page.getByRole("button", { name: "Resync" }).click();
  await page.getByText("A pass is queued.").waitFor();
  await expect.poll(shown).toBeGreaterThan(asked);
});

test("the history has a bar for each pass, as high as it was long, and compares revisions", async () => {
  await rig.cluster.apply(cartRoute(50));
  await pass();
  const { revisions } = (await app.api("GET", `/v1/clusters/${NAME}/history`)).body;
  const page = await open({ place: at("history") });
  await textsOf(page.locator("tbody th")).toEqual(revisions.map(({ revision }) => String(revision)));
  const heights = await page
    .locator(".bars span")
    .evaluateAll((bars) => bars.map((bar) => bar.getBoundingClientRect().height));
  const durations = revisions.map(({ durationMs }) => durationMs).reverse();
  expect(heights.map((height) => height / Math.max(...heights))).toEqual(
    durations.map((ms) => expect.closeTo(ms / Math.max(...durations), 1)),
  );

  const details = page.getByRole("region", { name: "Details" });
  await details.getByText("HTTPRoute/shop/cart changed, generation 1 → 2").waitFor();
  await textsOf(page.getByRole("list", { name: "Traffic" }).locator("li")).toEqual([
    expect.stringMatching(/shop\.example\.com\/cart .*50/),
  ]);
  await screenshot(page, "history");
  await page.locator(".bars button").first().click();
  await textsOf(details.locator("h2")).toEqual([expect.stringContaining(`Revision ${revisions.at(-1).revision} `)]);
});

test("markup in a cluster's objects stays text in every view", async () => {
  const rules = [
    {
      matches: [{ path: { type: "RegularExpression", value: `/${HOSTILE}` } }],
      backendRefs: [{ name: HOSTILE, port: 80 }],
    },
    { matches: [{ headers: [{ name: "x-note", value: HOSTILE }] }], backendRefs: [{ name: "grafana", port: 80 }] },
  ];
  await rig.cluster.apply(route("ops", "odd", "", { parentRefs: [{ namespace: "edge", name: "staff" }], rules }));
  await pass();
  const page = await open({ place: at("topology") });
  const expectAsText = async (region) => {
    await textsOf(page.getByRole("region", { name: region })).toEqual([expect.stringContaining(HOSTILE)]);
    expect(await page.locator("main :is(img, b, script)").count()).toBe(0);
  };
  await nodeNamed(page, "ops/odd").click();
  for (const region of ["Topology", "Details", "Problems"]) await expectAsText(region);
  await page.getByRole("link", { name: "history" }).click();
  await expectAsText("Difference");
  await page.getByRole("link", { name: "explain" }).click();
  await page.getByLabel("URL").fill("http://odd.example.com:8080/");
  await page.getByLabel("Headers").fill(`x-note: ${HOSTILE}`);
  await page.getByRole("button", { name: "Explain" }).click();
  await page.getByText("HTTPRoute/ops/odd").first().waitFor();
  await expectAsText("Explanation");
});

test("a cluster that the worker cannot read says why", async () => {
  const page = await open({ place: at("topology", "unreachable") });
  await textsOf(page.getByRole("alert")).toEqual([expect.stringContaining("the worker cannot read unreachable")]);
});
