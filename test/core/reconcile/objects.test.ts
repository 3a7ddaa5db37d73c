import { expect, test } from "vitest";
import { DEFAULT_SETTINGS } from "../../../core/common/settings.ts";
import { reconcileWithoutStore } from "../../../core/reconcile/pass/reconcile.ts";
import { conditionOf, gateway, namespaceNamed, pathTo, reply, service, usePasses } from "../../support/passes.ts";
import { storeWrites } from "../../support/store.ts";

const rig = usePasses();
const NAME = "gw-wakegate";
const patch = (plural, namespace, body, type) =>
  rig.cluster.request("PATCH", pathTo(plural, namespace, NAME), body, type);
const edit = (plural, namespace, operations) => patch(plural, namespace, operations, "application/json-patch+json");
const namesIn = async (plural, namespace) =>
  (await rig.get(plural, namespace)).items.map(({ metadata }) => metadata.name);

async function settledShop() {
  const shop = await rig.newShop();
  expect((await rig.pass()).report.failures).toEqual([]);
  return shop;
}

test("a Gateway gets its Secret, its account, then its Deployment and Service, then statuses, then Events", async () => {
  const shop = await rig.newShop();
  const { kind, writes } = await rig.pass();
  const order = writes.filter(({ path }) => path.includes(shop)).map(({ path }) => path.split(`${shop}/`)[1]);
  expect(kind).toBe("finished");
  expect(order[0]).toBe(`secrets/${NAME}`);
  expect(
    order
      .slice(1, 3)
      .map((path) => path.split("/")[0])
      .sort(),
  ).toEqual(["roles", "serviceaccounts"]);
  expect(order.slice(3, 6).sort()).toEqual([
    `deployments/${NAME}`,
    expect.stringMatching(/^rolebindings/),
    `services/${NAME}`,
  ]);
  expect(new Set(order.slice(6, -1))).toEqual(new Set(["gateways/gw/status", "httproutes/home/status"]));
  expect(order.at(-1)).toBe("events");
  const { status } = await rig.get("httproutes", shop, "home");
  expect(conditionOf(status.parents[0].conditions, "Accepted")).toMatchObject({
    status: "True",
    observedGeneration: 1,
  });
});

test("a settled cluster gets no write, and the store two", async () => {
  await settledShop();
  rig.table.commands.length = 0;
  // A slow pass would renew a shorter lock, which is one more write.
  expect((await rig.pass({ timing: { lockMs: 120_000 } })).writes).toEqual([]);
  expect(storeWrites(rig.table)).toHaveLength(2);
});

test("a settled cluster gets no write from a pass that has lost the store, or has none", async () => {
  await settledShop();
  expect((await rig.pass({ table: await rig.store.newTable() })).writes).toEqual([]);
  expect((await reconcileWithoutStore(rig.context())).changes).toEqual([]);
});

test("drift in our fields is repaired, and what others added stays", async () => {
  const shop = await settledShop();
  const { data } = await rig.get("secrets", shop, NAME);
  await edit("deployments", shop, [
    { op: "replace", path: "/spec/template/spec/containers/0/image", value: "other" },
    { op: "add", path: "/spec/template/spec/containers/0", value: { name: "sidecar", image: "agent" } },
    { op: "replace", path: "/spec/replicas", value: 7 },
  ]);
  await patch("services", shop, { metadata: { annotations: { team: "edge" } }, spec: { selector: { app: "other" } } });
  await patch("secrets", shop, { data: { "part-0": btoa("damaged") } });
  await rig.pass();

  const { spec } = await rig.get("deployments", shop, NAME);
  expect(spec.replicas).toBe(7);
  expect(spec.template.spec.containers.map(({ image }) => image)).toEqual(["agent", DEFAULT_SETTINGS.proxyImage]);
  const repaired = await rig.get("services", shop, NAME);
  expect(repaired.metadata.annotations.team).toBe("edge");
  expect(repaired.spec.selector).toEqual(spec.selector.matchLabels);
  expect((await rig.get("secrets", shop, NAME)).data).toEqual({ ...data, follows: expect.any(String) });
  expect((await rig.pass()).writes).toEqual([]);
});

test("an edited port number is repaired, and the port can still be withdrawn later", async () => {
  const shop = await settledShop();
  const ports = async () => (await rig.get("services", shop, NAME)).spec.ports.map(({ port }) => port);
  await edit("services", shop, [{ op: "replace", path: "/spec/ports/0/port", value: 81 }]);
  expect((await rig.pass()).report.failures).toEqual([]);
  expect(await ports()).toEqual([80]);

  await rig.cluster.apply(gateway(shop, "gw", { listeners: [{ name: "http", protocol: "HTTP", port: 8080 }] }));
  await rig.pass();
  expect(await ports()).toEqual([8080]);
});

test.each([
  [
    "a probe of another kind",
    [
      {
        op: "replace",
        path: "/spec/template/spec/containers/0/readinessProbe",
        value: { exec: { command: ["true"] } },
      },
    ],
  ],
  [
    "a volume of another kind",
    [{ op: "replace", path: "/spec/template/spec/volumes/0", value: { name: "config", emptyDir: {} } }],
  ],
  ["a renamed container", [{ op: "replace", path: "/spec/template/spec/containers/0/name", value: "other" }]],
  [
    "added arguments to the command",
    [{ op: "add", path: "/spec/template/spec/containers/0/command/-", value: "more" }],
  ],
  ["another strategy", [{ op: "replace", path: "/spec/strategy", value: { type: "Recreate" } }]],
])("a Deployment with %s is repaired", async (_name, operations) => {
  const shop = await settledShop();
  const before = await rig.get("deployments", shop, NAME);
  await edit("deployments", shop, operations);
  expect((await rig.pass()).report.failures).toEqual([]);
  expect((await rig.get("deployments", shop, NAME)).spec).toEqual(before.spec);
});

test("a field that admission rewrites is not sent again on every pass", async () => {
  const shop = await rig.newShop();
  const mirrorImages = async (request, send) => {
    const answer = await send();
    if (request.method !== "PATCH" || request.path !== pathTo("deployments", shop, NAME)) return answer;
    await answer.text();
    const value = "mirror.example.com/envoy";
    return reply(
      200,
      await edit("deployments", shop, [{ op: "replace", path: "/spec/template/spec/containers/0/image", value }]),
    );
  };
  await rig.pass({ intercept: mirrorImages });
  expect((await rig.pass({ intercept: mirrorImages })).writes).toEqual([]);
});

test("objects that sit on our names are left alone, and ours keep the other names", async () => {
  const shop = await rig.newShop();
  await rig.cluster.apply([
    service(shop, NAME),
    { apiVersion: "v1", kind: "Secret", metadata: { namespace: shop, name: NAME } },
  ]);
  const squatters = () => Promise.all([rig.get("services", shop, NAME), rig.get("secrets", shop, NAME)]);
  const before = await squatters();
  expect((await rig.pass()).report.failures).toEqual([]);

  expect(await squatters()).toEqual(before);
  const ours = (await namesIn("secrets", shop)).filter((name) => name !== NAME);
  expect(ours).toHaveLength(1);
  expect(JSON.stringify((await rig.get("deployments", shop, NAME)).spec)).toContain(`"${ours[0]}"`);
  expect((await rig.pass()).writes).toEqual([]);
});

test.each([
  ["is deleted", (shop) => rig.cluster.request("DELETE", pathTo("gateways", shop, "gw"))],
  ["changes class", (shop) => rig.cluster.apply(gateway(shop, "gw", { gatewayClassName: "other" }))],
])("a Gateway that %s loses its objects and its routes' entries", async (_name, change) => {
  const shop = await settledShop();
  await change(shop);
  const { writes } = await rig.pass();
  expect(await Promise.all(["deployments", "secrets", "services"].map((plural) => namesIn(plural, shop)))).toEqual([
    [],
    [],
    ["web"],
  ]);
  expect((await rig.get("httproutes", shop, "home")).status.parents).toEqual([]);
  expect(writes.filter(({ method, body }) => method === "DELETE" && body.preconditions.uid)).toHaveLength(6);
});

test("an installation with another controller name leaves our objects alone", async () => {
  await settledShop();
  const settings = { ...DEFAULT_SETTINGS, controllerName: "example.com/second" };
  expect((await rig.pass({ settings, table: await rig.store.newTable() })).writes).toEqual([]);
});

test("a namespace that is being deleted is no failure", async () => {
  await rig.cluster.apply([namespaceNamed("leaving"), gateway("leaving")]);
  await rig.cluster.request("DELETE", "/api/v1/namespaces/leaving");
  const { report, retryInMs } = await rig.pass();
  expect([report.failures, retryInMs]).toEqual([[], undefined]);
});
