import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { addCluster } from "../../core/store/clusters.ts";
import { acquire, readLock, release, ring } from "../../core/store/lock.ts";
import { hashSecret, newSecret } from "../../functions/doorbell/secret.ts";
import { startNode } from "../../infra/local/node/index.ts";
import { startApp } from "../support/app.ts";
import { READ_TOKEN } from "../support/fleet.ts";
import { conditionOf, eventually, observed, pathTo, reply, route, usePasses } from "../support/passes.ts";
import { focusedText, HOSTILE, inSight, screenshot, tabTo, textsOf, useConsole } from "./browser.ts";
import { cartRoute, LONG_NAMESPACE, oddities, shop } from "./shop.ts";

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
    "shop/payments",
    "shop/search",
    "shop/storefront",
    "ops/grafana",
  ]);
  await textsOf(page.locator(".lines span")).toEqual(["90%", "10%"]);
  await textsOf(page.locator(".node.error strong")).toEqual(["shop/checkout", "shop/payments"]);
  await textsOf(page.locator(".node.warning strong")).toEqual(["shop/search"]);
  await textsOf(page.getByRole("region", { name: "Problems" }).locator("li p")).toEqual([
    "Service shop/payments does not exist.",
    "Service/shop/search is a backend, and has no ready endpoint. None of its pods is ready.",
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

test("the filter, the page and the selection are in the address, and survive Back and reload", async () => {
  const page = await open({ place: at("topology") });
  const selected = page.locator(".node[aria-pressed=true] strong");
  await page.getByRole("searchbox").fill("shop/");
  await page.getByLabel("Only problems").check();
  await nodeNamed(page, "shop/checkout").click();
  await nodeNamed(page, "shop/search HTTPRoute").click();
  await page.getByRole("link", { name: "history" }).click();
  await page.goBack();
  await page.reload();
  await textsOf(namesIn(page, "Routes")).toEqual(["shop/checkout", "shop/search"]);
  await textsOf(selected).toEqual(["shop/search"]);
  await page.goBack();
  await textsOf(selected).toEqual(["shop/checkout"]);
  const shared = await open({ place: new URL(page.url()).hash });
  await textsOf(shared.getByRole("region", { name: "Details" }).locator("h2")).toEqual(["HTTPRoute shop/checkout"]);
  expect(await shared.getByRole("searchbox").inputValue()).toBe("shop/");

  await shared.goto(`${app.url}/console${at("topology")}?page=-7e9&selected=HTTPRoute/shop/gone`);
  await shared.getByText("HTTPRoute/shop/gone is not in this cluster.").waitFor();
  expect(await namesIn(shared, "Routes").count()).toBe(6);
});

test("the explain question is in the address, without its credentials", async () => {
  const page = await open({ place: at("explain") });
  const taker = page.getByRole("region", { name: "Explanation" }).locator("dd > strong");
  const ask = async (url, route) => {
    await page.getByLabel("URL").fill(url);
    await page.keyboard.press("Enter");
    await textsOf(taker).toEqual([route]);
  };
  const headers = "Authorization: Bearer hunter2\nX-Canary: yes";
  await page.getByLabel("Headers").fill(headers);
  await ask("https://shop.example.com/cart?api_key=hunter2&size=2", "HTTPRoute/shop/cart");
  const first = page.url();
  await ask("https://shop.example.com/search", "HTTPRoute/shop/search");
  await page.goBack();
  await textsOf(taker).toEqual(["HTTPRoute/shop/cart"]);
  expect(await page.getByLabel("URL").inputValue()).toContain("/cart?api_key=hunter2");
  await page.reload();
  await textsOf(taker).toEqual(["HTTPRoute/shop/cart"]);
  expect(await page.getByLabel("Headers").inputValue()).toBe(headers);

  expect(first).not.toContain("hunter2");
  const shared = await open({ place: new URL(first).hash });
  await textsOf(shared.locator("dd > strong")).toEqual(["HTTPRoute/shop/cart"]);
  expect(await shared.getByLabel("Headers").inputValue()).toBe("Authorization: [redacted]\nX-Canary: yes");
});

test("in a narrow window, what a click brings is in sight", async () => {
  const page = await open({ place: at("topology"), viewport: { width: 1000, height: 500 } });
  const heading = page.getByRole("region", { name: "Details" }).locator("h2");
  await nodeNamed(page, "edge/to-https").click();
  await inSight(heading).toBe(true);
  await inSight(nodeNamed(page, "edge/to-https")).toBe(true);
  await screenshot(page, "details-1000px");
  await page.getByRole("button", { name: "Close" }).click();
  await textsOf(heading).toEqual([]);
  await page.getByRole("link", { name: "history" }).click();
  await page.locator(".bars button").first().click();
  await inSight(heading).toBe(true);
  await page.goto(`${app.url}/console${at("explain")}`);
  await page.getByLabel("URL").fill("https://shop.example.com/cart");
  await page.keyboard.press("Enter");
  await inSight(page.locator("article h2")).toBe(true);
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

  await page.getByLabel("URL").fill("https://shop.example.com/search");
  await page.keyboard.press("Enter");
  await explanation
    .getByText(/shop\/search.* has no ready pod/)
    .first()
    .waitFor();
  await screenshot(page, "explain-no-pod");
  await page.getByLabel("URL").fill("https://shop.example.com:8443/");
  await page.keyboard.press("Enter");
  await textsOf(page.getByRole("alert")).toEqual([
    "No Gateway listens on port 8443. Ports with a listener: 80, 443, 8080.",
  ]);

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
  await textsOf(page.locator("tbody small")).toEqual(["shop/search has no ready pod"]);
  await screenshot(page, "history");
  await page.locator(".bars button").first().click();
  await textsOf(details.locator("h2")).toEqual([expect.stringContaining(`Revision ${revisions.at(-1).revision} `)]);
  await page.getByRole("row", { name: "no ready pod" }).getByRole("button").click();
  await textsOf(details.getByRole("list", { name: "Backends" })).toEqual([expect.stringContaining("shop/search")]);
  await page.locator("tbody button").first().click();
  await page.getByLabel("Changes since").selectOption("1");
  await page.reload();
  expect(page.url()).toContain(`?revision=${revisions[0].revision}&from=1`);
  expect(await page.getByLabel("Changes since").inputValue()).toBe("1");
  await page.goto(`${app.url}/console${at("history")}?revision=999`);
  await page.getByText("Revision 999 is not in the history.").waitFor();
});

test("a pause shows as pausing until the pass has ended, and then the views list what waits", async () => {
  await eventually(async () => expect((await app.api.statusOf(NAME)).running).toBe(false));
  const seen = await readLock(rig.table, NAME);
  const holder = { clusterId: NAME, token: "test", fence: seen.fence + 1 };
  await acquire(rig.table, holder, seen, Date.now(), Date.now() + 600_000);
  const page = await open({ place: at("topology") });
  const waiting = page.getByRole("region", { name: "Waiting" });
  await page.getByRole("button", { name: "Pause" }).click();
  await textsOf(page.locator(".title .badge")).toEqual(["pausing"]);
  expect(await page.getByText("Paused").count()).toBe(0);
  await screenshot(page, "pausing");
  await release(rig.table, holder, { unsettled: 0 });
  await textsOf(waiting).toEqual([`${NAME} is paused. No change is waiting.`]);

  await rig.cluster.apply(cartRoute(70));
  await page.getByRole("button", { name: "Refresh" }).click();
  const lines = [expect.stringMatching(/shop\.example\.com\/cart .*70/), "HTTPRoute/shop/cart changed"];
  await textsOf(waiting.locator("li")).toEqual(lines);
  await textsOf(page.locator(".node:has(.tag) strong")).toEqual(["shop/cart"]);
  await screenshot(page, "waiting");
  await page.goto(`${app.url}/console${at("explain")}?url=https://shop.example.com/cart`);
  await page.locator("article").waitFor();
  await textsOf(waiting.locator("li")).toEqual(lines);
  await screenshot(page, "waiting-explain");
  await page.getByRole("button", { name: "Resume" }).click();
  await textsOf(waiting).toEqual([]);
});

test("a change of 1,000 lines is shown whole, and can be filtered", async () => {
  const parentRefs = [{ namespace: "edge", name: "staff" }];
  const hostnames = Array.from({ length: 16 }, (_, index) => `host-${index}.example.org`);
  const rules = Array.from({ length: 16 }, (_, rule) => ({
    matches: [0, 1, 2, 3].map((each) => ({ path: { type: "Exact", value: `/page-${rule}-${each}` } })),
    backendRefs: [{ name: "grafana", port: 80 }],
  }));
  await rig.cluster.apply(route("ops", "many", "", { parentRefs, hostnames, rules }));
  await pass();
  const page = await open({ place: at("history") });
  const lines = page.getByRole("list", { name: "Traffic" }).locator("li");
  await expect.poll(() => lines.count()).toBeGreaterThan(1000);
  await screenshot(page, "history-long");
  await page.getByLabel("Filter the changes").fill("host-7. page-12-3");
  await textsOf(lines).toEqual([expect.stringContaining("host-7.example.org/page-12-3")]);
  await rig.cluster.request("DELETE", pathTo("httproutes", "ops", "many"));
});

describe("with routes that are hard to find", () => {
  beforeAll(async () => {
    await rig.cluster.apply(oddities());
    await pass();
  });

  test("the filter takes what an operator knows", async () => {
    const page = await open({ place: at("topology") });
    const tenants = `${LONG_NAMESPACE}/tenants`;
    for (const [query, routes] of [
      ["blog.example.com", ["shop/blog"]],
      ["wiki.example.com", ["shop/wiki"]],
      ["edge/pubilc", ["shop/wiki"]],
      ["payments", ["shop/checkout"]],
      ["wordpress", ["shop/blog"]],
      ["Acme.Tenants.example.com", [tenants]],
      ["acme.tenants.example.com:8080/api/orders", [tenants]],
      ["https://shop.example.com/cart/7?size=2#top", ["edge/to-https", "shop/cart", "shop/storefront"]],
      ["https://shop.example.com/cartoons", ["edge/to-https", "shop/storefront"]],
      [" http://blog.example.com/posts/1 ", ["shop/blog"]],
      ["https://example.com/", []],
    ]) {
      await page.getByRole("searchbox").fill(query);
      await textsOf(namesIn(page, "Routes")).toEqual(routes);
    }
    await page.getByText("Nothing matches.").waitFor();
  });

  test("an unserved route's details show what it asked for", async () => {
    const page = await open({ place: `${at("topology")}?selected=HTTPRoute/shop/blog` });
    await textsOf(page.locator("details[open] :is(dd > ul > li:not(:has(p)), p)")).toEqual([
      "Gateway/edge/public, listener htps",
      "blog.example.com",
      "PathPrefix /posts",
      "shop/wordpress:80",
    ]);
    await screenshot(page, "unserved");
    const { problems } = (await app.api.statusOf(NAME)).counts;
    await textsOf(page.getByRole("region", { name: "Problems" }).locator("h2")).toEqual([`Problems ${problems}`]);
  });

  test("details pair paths with backends and their weights, and a long namespace gives way to the name", async () => {
    const page = await open({ place: `${at("topology")}?q=tenants` });
    const node = nodeNamed(page, "/tenants HTTPRoute");
    await node.click();
    await textsOf(page.locator(".rule p")).toEqual([
      "prefix /api",
      `${LONG_NAMESPACE}/blue:80, 90%`,
      `${LONG_NAMESPACE}/green:80, 10%`,
      "prefix /app",
      `${LONG_NAMESPACE}/blue:80, 50%`,
      `${LONG_NAMESPACE}/green:80, 50%`,
    ]);
    await textsOf(page.locator(".lines span")).toEqual(["50–90%", "10–50%"]);
    const isCut = (spans) => spans.map((span) => span.scrollWidth > span.clientWidth);
    expect(await node.locator(".short > span").evaluateAll(isCut)).toEqual([true, false]);
    await screenshot(page, "rules");
  });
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
