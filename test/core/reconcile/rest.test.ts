import { beforeAll, beforeEach, describe, expect, test, vi } from "vitest";
import { DEFAULT_SETTINGS } from "../../../core/common/settings.ts";
import { readLock, ring } from "../../../core/store/lock.ts";
import { clusterPartition, queryItems, updateItem } from "../../../core/store/table.ts";
import { renderEnvoy } from "../../../core/translate/envoy/render.ts";
import { Markers } from "../../leaks/search.ts";
import {
  eventually,
  gateway,
  namespaceNamed,
  pathTo,
  reply,
  route,
  service,
  slice,
  usePasses,
} from "../../support/passes.ts";
import { storeWrites } from "../../support/store.ts";
import { certificate, fill, foreignIngress, ingress } from "./busy-cluster.ts";

vi.mock("../../../core/translate/envoy/render.ts", { spy: true });

const rig = usePasses();
const markers = new Markers();
const apply = (object) => rig.cluster.apply(object);
const ingressPath = (name) => `/apis/networking.k8s.io/v1/namespaces/ours/ingresses/${name}`;
const proxySecrets = async () => (await rig.get("secrets", "wakegate-system")).items.filter(({ data }) => data?.head);
const later = (ms) => ({ now: () => Date.now() + ms });

async function resync(options = {}) {
  const before = renderEnvoy.mock.calls.length;
  const result = await rig.pass({ ...options, timing: { lockMs: 120_000 } });
  expect(result.kind).toBe("finished");
  return { ...result, hasTranslated: renderEnvoy.mock.calls.length > before };
}

beforeAll(async () => {
  for (const [index, { key }] of (await fill(rig.cluster)).entries()) markers.plant(`app-${index}`, key);
  await apply([namespaceNamed("shop"), service("shop", "web"), gateway("shop"), route("shop", "home")]);
});

// Each test starts at rest. The resync after one that wrote hears of those writes.
beforeEach(() => eventually(async () => expect((await resync()).hasTranslated).toBe(false)));

test("a resync that finds nothing changed translates nothing, and gets no key and nothing of others", async () => {
  const replies = [];
  async function intercept({ query }, send) {
    const answer = await send();
    if (query.has("watch")) return answer;
    replies.push(await answer.text());
    return new Response(replies.at(-1), { status: answer.status });
  }
  const before = await readLock(rig.table, "test");
  rig.table.commands.length = 0;
  const { requests, writes, hasTranslated } = await resync({ intercept });
  expect([hasTranslated, writes, storeWrites(rig.table).length]).toEqual([false, [], 2]);
  expect(requests.length).toBeLessThanOrEqual(45);
  expect(requests.filter(({ path }) => path.includes("/secrets/"))).toEqual([]);
  expect([markers.foundIn(replies), replies.join().match(/other-\d|empty-\d/)]).toEqual([[], null]);

  const after = await readLock(rig.table, "test");
  expect([after.counts, after.versions]).toEqual([before.counts, before.versions]);
  expect(after.lastSuccessAt).toBeGreaterThan(before.lastSuccessAt);
  const items = await Array.fromAsync(queryItems(rig.table, { pk: clusterPartition("test") }));
  expect([markers.foundIn(items), markers.foundIn(await proxySecrets()).length]).toEqual([[], 30]);
});

test("others' changes cost no translation and no stored state, and a Secret's event holds none of it", async () => {
  const { pair, secret } = await certificate("theirs", "private");
  markers.plant("private", pair.key);
  await apply([secret, foreignIngress("legacy", 1), service("theirs", "new"), namespaceNamed("empty-0", { a: "b" })]);
  await apply([gateway("theirs", "gw", { gatewayClassName: "istio" }), route("theirs", "home")]);
  let heard = "";
  async function* noting(body) {
    for await (const chunk of body) {
      heard += Buffer.from(chunk);
      yield chunk;
    }
  }
  const intercept = async ({ query }, send) => {
    const answer = await send();
    return query.has("watch") ? { ...answer, body: noting(answer.body) } : answer;
  };
  const before = (await readLock(rig.table, "test")).rest.positions;
  rig.table.commands.length = 0;
  expect([(await resync({ intercept })).hasTranslated, storeWrites(rig.table).length]).toEqual([false, 2]);
  expect([heard.includes('"private"'), markers.foundIn(heard)]).toEqual([true, []]);
  const { positions } = (await readLock(rig.table, "test")).rest;
  for (const kind of ["Secret", "Service", "Ingress", "Namespace"])
    expect(Number(positions[kind])).toBeGreaterThan(Number(before[kind]));
});

test("a rotated certificate arrives with the next resync, and so does one that was missing", async () => {
  await apply([service("ours", "late"), ingress("ours", "late")]);
  await eventually(async () => expect((await resync()).hasTranslated).toBe(false));
  expect((await resync()).report.waitingFor).toEqual(["Secret/ours/late"]);
  for (const name of ["late", "app-3"]) {
    const { pair, secret } = await certificate("ours", name);
    markers.plant(`new ${name}`, pair.key);
    await apply(secret);
    await resync();
    expect(markers.foundIn(await proxySecrets())).toContain(`new ${name}`);
  }
  expect(markers.foundIn(await proxySecrets())).not.toContain("app-3");
});

describe("the next resync acts on", () => {
  const patch = (path, body) => rig.cluster.request("PATCH", path, body);
  const remove = (path) => rig.cluster.request("DELETE", path);
  test.each([
    ["a new Ingress", () => apply(ingress("ours", "added"))],
    [
      "an Ingress that turns to another class",
      () => patch(ingressPath("app-1"), { spec: { ingressClassName: "nginx" } }),
    ],
    ["a deleted Ingress", () => remove(ingressPath("app-2"))],
    ["a deleted backend", () => remove(pathTo("services", "ours", "app-4"))],
    ["a backend that was missing", () => apply(service("ours", "added"))],
    ["a deleted certificate", () => remove(pathTo("secrets", "ours", "app-5"))],
    ["a route among few", () => apply(route("shop", "more"))],
    [
      "a status that was wiped",
      () => patch(`${pathTo("httproutes", "shop", "home")}/status`, { status: { parents: [] } }),
    ],
    ["a proxy's edited Secret", () => patch(pathTo("secrets", "shop", "gw-wakegate"), { data: { head: "eA==" } })],
    ["a proxy's deleted Deployment", () => remove(pathTo("deployments", "shop", "gw-wakegate"))],
    ["a proxy's deleted roles", () => remove(pathTo("roles", "shop"))],
    [
      "a proxy's Service without its labels",
      () => patch(pathTo("services", "shop", "gw-wakegate"), { metadata: { labels: { "wakegate.dev/proxy": null } } }),
    ],
    ["the labels of a proxy's namespace", () => apply(namespaceNamed("shop", { "istio-injection": "enabled" }))],
  ])("%s", async (_name, change) => {
    await change();
    expect((await resync()).writes).not.toEqual([]);
    expect((await resync({ isThorough: true })).writes).toEqual([]);
  });
});

test.each([0, 30])(
  "among %i more routes, a resync counts one whose Gateway does not exist, and writes nothing",
  async (more) => {
    const atRest = () => eventually(async () => expect((await resync()).hasTranslated).toBe(false));
    await apply(Array.from({ length: more }, (_, at) => route("theirs", `many-${at}`)));
    await resync({ isThorough: true });
    await atRest();
    const { problems } = (await resync()).report.counts;
    const lost = (hostnames) => route("shop", "lost", "web", { parentRefs: [{ name: "typo" }], hostnames });
    await apply(lost(["a.example.com"]));
    expect(await resync()).toMatchObject({ writes: [], report: { counts: { problems: problems + 1 } } });
    await apply(lost(["b.example.com"]));
    expect((await resync()).hasTranslated).toBe(false);
    await rig.cluster.request("DELETE", pathTo("httproutes", "shop", "lost"));
    expect((await resync()).report.counts.problems).toBe(problems);
  },
);

describe("a resync works in full", () => {
  const tooOld = () => new Response(`${JSON.stringify({ type: "ERROR", object: { code: 410 } })}\n`);
  const onWatch = (answer) => ({
    intercept: ({ query }, send) => (query.has("watch") && query.has("includeObject") ? answer() : send()),
  });
  const order = { kind: "remove", name: "gone", issuedAt: 1 };
  test.each([
    ["where the API server no longer has the changes", onWatch(tooOld)],
    ["where it may not watch Secrets", onWatch(() => reply(403, { message: "forbidden" }))],
    ["under other settings", { settings: { ...DEFAULT_SETTINGS, proxyReplicas: 2 } }],
    ["with a new order", { fleet: { orders: async () => [order], report: async () => undefined } }],
    ["after an hour", later(3_600_001)],
  ])("%s", async (_name, options) => {
    expect((await resync(options)).hasTranslated).toBe(true);
  });

  const editLock = (set, values) =>
    updateItem(rig.table, { pk: clusterPartition("test"), sk: "lock" }, { set: [set], values });

  test("after a pass that left no mark, as an earlier release's does", async () => {
    await editLock("#fence = #fence + :one", { one: 1 });
    expect((await resync()).hasTranslated).toBe(true);
  });

  test("in a cluster that is behind the mark, as a restored one is", async () => {
    const { rest } = await readLock(rig.table, "test");
    await editLock("#rest = :rest", { rest: { ...rest, positions: { ...rest.positions, Secret: "99999999" } } });
    expect((await resync()).hasTranslated).toBe(true);
  });

  test("if it is rung meanwhile", async () => {
    let rung;
    const intercept = async (_request, send) => {
      rung ??= ring(rig.table, "test", Date.now());
      await rung;
      return send();
    };
    expect((await resync({ intercept })).hasTranslated).toBe(true);
  });
});

test("backends are checked without a translation, until one gains or loses its last ready pod", async () => {
  const check = () => rig.pass({ timing: { endpointCheckMs: 0 } });
  await check();
  const before = renderEnvoy.mock.calls.length;
  const { requests } = await check();
  const selectors = requests
    .filter(({ path }) => path.endsWith("/endpointslices"))
    .map(({ query }) => query.get("labelSelector"));
  expect([renderEnvoy.mock.calls.length, selectors]).toEqual([before, [expect.stringContaining("app-7")]]);
  expect(selectors[0]).not.toContain("other-");

  for (const ready of [true, false]) {
    await apply(slice("ours", "app-7", ready));
    const unready = (await check()).report.diagnostics.filter(({ reason }) => reason === "NoReadyEndpoints");
    expect([unready.length > 0, unready.some(({ object }) => object.name === "app-7")]).toEqual([true, !ready]);
  }
});

test("a lingering pass rereads only the Secret that has changed", async () => {
  const [requests, done] = [[], new AbortController()];
  await ring(rig.table, "test", Date.now());
  const passing = rig.pass({ trigger: "ring", requests, handOver: done.signal, timing: { quietMs: 120_000 } });
  const readsOf = (name) => requests.filter(({ path }) => path === pathTo("secrets", "ours", name)).length;
  try {
    await eventually(() => expect(readsOf("app-9")).toBe(1));
    for (const round of [1, 2]) {
      const { pair, secret } = await certificate("ours", "app-8");
      markers.plant(`round ${round}`, pair.key);
      await apply(secret);
      await eventually(async () => expect(markers.foundIn(await proxySecrets())).toContain(`round ${round}`));
    }
  } finally {
    done.abort();
    await passing;
  }
  expect([readsOf("app-8"), readsOf("app-9")]).toEqual([3, 1]);
});
