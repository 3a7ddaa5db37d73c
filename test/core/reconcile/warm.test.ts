import { beforeAll, expect, test } from "vitest";
import { KeptViews } from "../../../core/snapshot/kept-views.ts";
import { ring } from "../../../core/store/lock.ts";
import { gateway, namespaceNamed, pathTo, route, service, usePasses } from "../../support/passes.ts";
import { policy } from "../../support/policies.ts";
import { randomFrom } from "../../support/random.ts";
import { SEED, sized } from "../../support/soak.ts";
import { certificate, fill, ingress, MANY, times } from "./busy-cluster.ts";

const rig = usePasses();
const timing = { quietMs: 150, batchMs: 10, lockMs: 120_000 };
const apply = (object) => rig.cluster.apply(object);
const remove = (path) => rig.cluster.request("DELETE", path).catch(({ status }) => expect(status).toBe(404));
const listed = ({ requests }, plural) =>
  requests.some(({ path, query }) => path.endsWith(`/${plural}`) && !query.has("watch"));

async function rung(views, options = {}) {
  await ring(rig.table, "test", Date.now());
  const result = await rig.pass({ trigger: "ring", views, timing, ...options });
  expect([result.kind, result.report.failures]).toEqual(["finished", []]);
  return result;
}

/** What a pass that has neither memory nor stored state still finds to do. It names each Event by its content. */
async function coldWrites() {
  const { writes } = await rig.pass({ table: await rig.store.newTable(), timing });
  return writes.map(({ method, path }) => `${method} ${path}`).filter((write) => !write.endsWith("/events"));
}

beforeAll(async () => {
  await fill(rig.cluster);
  const listeners = [
    {
      name: "http",
      protocol: "HTTP",
      port: 80,
      allowedRoutes: { namespaces: { from: "Selector", selector: { matchLabels: { open: "yes" } } } },
    },
  ];
  await apply([
    namespaceNamed("shop", { open: "yes" }),
    gateway("shop", "gw", { listeners }),
    ...times(4, (index) => service("shop", `web-${index}`)),
  ]);
  await apply(times(MANY + 10, (index) => route("shop", `route-${index}`, `web-${index % 4}`)));
});

test("a warm pass lists no large kind, and reads only the Secret that has changed", async () => {
  const views = new KeptViews();
  await rung(views);
  await apply([route("shop", "late", "web-0"), (await certificate("ours", "app-1")).secret]);
  const warm = await rung(views);
  expect(["httproutes", "ingresses", "services", "namespaces"].filter((plural) => listed(warm, plural))).toEqual([]);
  const reads = warm.requests.filter(({ method, path }) => method === "GET" && path.includes("/secrets/"));
  expect(reads.map(({ path }) => path)).toEqual([pathTo("secrets", "ours", "app-1")]);
  expect(await coldWrites()).toEqual([]);
});

test("a warm pass undoes nothing of another worker's, even if no replay delivers", async () => {
  const views = new KeptViews();
  await rung(views);
  await apply(route("shop", "theirs", "web-0"));
  await rung(undefined);
  const intercept = async ({ query }, send) => {
    const answer = await send();
    const swallowed = async function* () {
      for await (const _ of answer.body) yield new Uint8Array();
    };
    return query.has("watch") ? { ...answer, body: swallowed() } : answer;
  };
  expect((await rung(views, { intercept })).writes).toEqual([]);
});

test("a warm pass lists a kind whose changes the API server no longer has", async () => {
  const views = new KeptViews();
  await rung(views);
  await apply(route("shop", "missed", "web-0"));
  let isExpired = true;
  const intercept = ({ path, query }, send) => {
    if (!path.endsWith("/httproutes")) return send();
    isExpired &&= query.has("watch");
    return isExpired ? new Response(`${JSON.stringify({ type: "ERROR", object: { code: 410 } })}\n`) : send();
  };
  expect(listed(await rung(views, { intercept }), "httproutes")).toBe(true);
  expect(await coldWrites()).toEqual([]);
});

const STEPS = sized(14, 300);

test(`warm passes and resyncs leave what a cold pass would, over ${STEPS} seeded steps with other workers between`, {
  timeout: sized(300_000, 3_600_000),
}, async () => {
  const random = randomFrom(SEED);
  const below = (count) => Math.floor(random() * count);
  const pick = (all) => all[below(all.length)];
  const [routeName, web, app] = [() => `route-${below(6)}`, () => `web-${below(5)}`, () => `app-${below(4)}`];
  const changes = [
    () => apply(route("shop", routeName(), web())),
    () => apply(route("shop", routeName(), web(), { parentRefs: [{ name: "other" }] })),
    () => remove(pathTo("httproutes", "shop", routeName())),
    () => apply(service("shop", web())),
    () => remove(pathTo("services", "shop", web())),
    () => apply(namespaceNamed("shop", { open: pick(["yes", "yes", "no"]) })),
    () =>
      apply(policy("guard", pick([routeName(), "Gateway/gw"]), { addresses: { allow: [`10.${below(9)}.0.0/16`] } })),
    () => apply(ingress("ours", app(), { ingressClassName: pick(["wakegate", "nginx"]) })),
    async () => apply((await certificate("ours", app())).secret),
    () => remove(pathTo("secrets", "ours", app())),
    () => remove(pathTo(pick(["secrets", "services", "deployments"]), "shop", "gw-wakegate")),
  ];
  const workers = [new KeptViews(), new KeptViews()];
  const passes = [
    () => rung(workers[0]),
    () => rung(workers[0]),
    () => rung(workers[0]),
    () => rung(workers[1]),
    () => rig.pass({ views: pick(workers), timing }),
  ];
  let resumed = 0;
  for (let step = 0; step < STEPS; step++) {
    for (let count = below(4); count >= 0; count--) await pick(changes)();
    const result = await pick(passes)();
    if (!listed(result, "httproutes") && result.writes.length > 0) resumed++;
    expect([step, await coldWrites()]).toEqual([step, []]);
  }
  expect(resumed).toBeGreaterThan(0);
});
