import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { install } from "../../../cli/install/install.ts";
import { connect } from "../../../cli/options/connect.ts";
import { DEFAULT_SETTINGS } from "../../../core/common/settings.ts";
import { manifests } from "../../../infra/manifests/index.ts";
import { gatewayClass } from "../../support/fixtures.ts";
import { conditionOf, gateway, reply, usePasses } from "../../support/passes.ts";

const rig = usePasses();
const NAME = "gw-wakegate";
const profile = (namespace, spec) => ({
  apiVersion: "wakegate.dev/v1alpha1",
  kind: "ProxyProfile",
  metadata: { namespace, name: "own" },
  spec,
});
const withProfile = (namespace, name = "own") =>
  gateway(namespace, "gw", {
    infrastructure: { parametersRef: { group: "wakegate.dev", kind: "ProxyProfile", name } },
  });
const count = async (path) => (await rig.cluster.request("GET", path)).items.length;
const gatewayCondition = async (shop, type) =>
  conditionOf((await rig.get("gateways", shop, "gw")).status.conditions, type);

test("installing a newer Wakegate leaves the pinned image, and rolls no proxy", async () => {
  await rig.newShop();
  await rig.pass();
  const settings = { ...DEFAULT_SETTINGS, proxyImage: "envoyproxy/envoy:v9.0.0" };
  const warnings = await install(
    (await connect({ kubeconfig: rig.cluster.kubeconfigPath })).connection,
    manifests(settings),
  );
  expect(warnings).toEqual([expect.stringContaining(`pins the proxies to ${DEFAULT_SETTINGS.proxyImage}`)]);
  expect((await rig.pass({ settings })).writes).toEqual([]);
});

test("an autoscaler and a disruption budget come and go with the profile", async () => {
  const shop = await rig.newShop();
  const paths = [
    `/apis/autoscaling/v2/namespaces/${shop}/horizontalpodautoscalers`,
    `/apis/policy/v1/namespaces/${shop}/poddisruptionbudgets`,
  ];
  const resources = { requests: { cpu: "0.5", memory: "1024Mi" } };
  await rig.cluster.apply([
    profile(shop, {
      autoscaling: { minReplicas: 2, maxReplicas: 5 },
      disruptionBudget: { maxUnavailable: "25%" },
      resources,
    }),
    withProfile(shop),
  ]);
  expect((await rig.pass()).report.failures).toEqual([]);
  expect(await Promise.all(paths.map(count))).toEqual([1, 1]);
  expect((await rig.pass()).writes).toEqual([]);

  await rig.cluster.apply(profile(shop, { replicas: 3 }));
  expect((await rig.pass()).report.failures).toEqual([]);
  expect(await Promise.all(paths.map(count))).toEqual([0, 0]);
  expect((await rig.get("deployments", shop, NAME)).spec.replicas).toBe(3);
});

test("the CRD refuses what the schema does", async () => {
  await expect(rig.cluster.apply(profile("default", { replicas: -1 }))).rejects.toThrow("spec.replicas");
  await expect(rig.cluster.apply(profile("default", { replica: 1 }))).rejects.toThrow("replica");
});

test("a mistyped parametersRef keeps the Gateway's Service and pods", async () => {
  const shop = await rig.newShop();
  await rig.pass();
  await rig.cluster.apply(withProfile(shop, "typo"));
  const { writes } = await rig.pass();
  expect(writes.filter(({ path }) => /deployments|services/.test(path))).toEqual([]);
  expect(await gatewayCondition(shop, "Accepted")).toMatchObject({ status: "False", reason: "InvalidParameters" });
});

test("a refused write shows on the Gateway, and its status is written only once", async () => {
  const shop = await rig.newShop();
  const intercept = (request, send) =>
    request.method === "PATCH" && request.path.endsWith(`${shop}/services/${NAME}`)
      ? reply(403, { message: "exceeded quota" })
      : send();
  await rig.pass({ intercept });
  expect(await gatewayCondition(shop, "Programmed")).toMatchObject({
    status: "False",
    message: expect.stringContaining("exceeded quota"),
  });
  expect((await rig.pass({ intercept })).writes.filter(({ path }) => path.endsWith("/status"))).toEqual([]);
  await rig.pass();
  expect((await gatewayCondition(shop, "Programmed")).message).not.toContain("quota");
});

test("a patch keeps values of any type through the API server, and one that misses holds the revision", async () => {
  const shop = await rig.newShop();
  const patching = (name) =>
    profile(shop, {
      patches: [
        {
          type: "Listener",
          name,
          operations: [
            { op: "add", path: "/tcp_backlog_size", value: 77 },
            { op: "add", path: "/metadata", value: { filter_metadata: { own: { list: [true, "a"] } } } },
          ],
        },
      ],
    });
  const parametersRef = { group: "wakegate.dev", kind: "ProxyProfile", namespace: shop, name: "own" };
  await rig.cluster.apply([
    patching("port-80"),
    gatewayClass(shop, { parametersRef }),
    gateway(shop, "gw", { gatewayClassName: shop }),
  ]);
  await rig.pass();
  const stored = async () => (await rig.get("secrets", shop, NAME)).data["part-0"];
  const good = await stored();
  expect(gunzipSync(Buffer.from(good, "base64")).toString()).toContain(
    '"tcp_backlog_size":77,"metadata":{"filter_metadata":{"own":{"list":[true,"a"]}}}',
  );
  expect((await rig.pass()).writes).toEqual([]);

  await rig.cluster.apply([patching("port-81")]);
  await rig.pass();
  expect(await gatewayCondition(shop, "Programmed")).toMatchObject({ status: "False", reason: "PatchFailed" });
  expect(await stored()).toBe(good);
});
