import { readFile } from "node:fs/promises";
import { describe, expect, test } from "vitest";
import { OLDEST_RELEASE } from "../../../infra/programs/gateway-api-crds.ts";
import { findGatewayApiCrds } from "../../../infra/programs/index.ts";
import { ISSUER_CERTIFICATE } from "../../support/certificates.ts";
import { conditionOf, eventually, gateway, route, usePasses } from "../../support/passes.ts";
import { configMap } from "../translate/inputs/ingress/fixtures.ts";

const GROUP = "gateway.networking.k8s.io";
const object = (version, kind, namespace, spec) => ({
  apiVersion: `${GROUP}/${version}`,
  kind,
  metadata: { namespace, name: "it" },
  spec,
});
const rules = [{ backendRefs: [{ name: "web", port: 80 }] }];

async function acceptedOf(rig, version, plural, namespace) {
  const { status } = await rig.cluster.request("GET", `/apis/${GROUP}/${version}/namespaces/${namespace}/${plural}/it`);
  return conditionOf((status.parents ?? status.ancestors)[0].conditions, "Accepted").status;
}

async function expectSettled(rig) {
  expect((await rig.pass()).report.failures).toEqual([]);
  expect((await rig.pass()).writes).toEqual([]);
}

describe("a cluster without any Gateway API CRD", () => {
  const rig = usePasses({ crds: "none" });

  test("is empty, and is served once some kinds come, though the class is missing", async () => {
    expect(await rig.pass()).toMatchObject({ kind: "finished", writes: [] });

    const files = (await findGatewayApiCrds("standard")).filter((path) => /_(gateways|httproutes)\.yaml$/.test(path));
    for (const path of files) await rig.cluster.apply(await readFile(path, "utf8"));
    const shop = await eventually(() => rig.newShop());
    await expectSettled(rig);
    expect((await rig.get("httproutes", shop, "home")).status.parents).toHaveLength(1);
  });
});

describe.each([
  ["the standard channel", { crds: "standard" }, { stream: "v1", policy: "v1" }],
  ["the oldest release", { crds: "experimental", release: OLDEST_RELEASE }, { stream: "v1alpha2", policy: "v1alpha3" }],
])("%s", (_name, options, versions) => {
  const rig = usePasses(options);

  test("every kind is found at its version, and fields that the CRDs prune cause no write on every pass", async () => {
    const shop = await rig.newShop();
    const listeners = [
      { name: "http", protocol: "HTTP", port: 80 },
      { name: "tcp", protocol: "TCP", port: 9000 },
    ];
    const validation = { hostname: "web.internal", caCertificateRefs: [{ group: "", kind: "ConfigMap", name: "ca" }] };
    await rig.cluster.apply([
      gateway(shop, "gw", { listeners }),
      object("v1", "GRPCRoute", shop, { parentRefs: [{ name: "gw" }], hostnames: ["rpc.example.com"], rules }),
      object(versions.stream, "TCPRoute", shop, { parentRefs: [{ name: "gw" }], rules }),
      object(versions.policy, "BackendTLSPolicy", shop, {
        targetRefs: [{ group: "", kind: "Service", name: "web" }],
        validation,
      }),
      configMap("ca", { "ca.crt": ISSUER_CERTIFICATE }, shop),
    ]);
    const ingress = [{ ip: "192.0.2.1" }];
    await rig.pass();
    await rig.cluster.request("PATCH", `/api/v1/namespaces/${shop}/services/gw-wakegate/status`, {
      status: { loadBalancer: { ingress } },
    });
    await expectSettled(rig);

    const kinds = [
      ["v1", "grpcroutes"],
      [versions.stream, "tcproutes"],
      [versions.policy, "backendtlspolicies"],
    ];
    expect(await Promise.all(kinds.map(([version, plural]) => acceptedOf(rig, version, plural, shop)))).toEqual([
      "True",
      "True",
      "True",
    ]);

    await rig.cluster.apply(route(shop, "more"));
    await expectSettled(rig);
    expect((await rig.get("gateways", shop, "gw")).status.listeners[0].attachedRoutes).toBe(3);
  });
});

describe("the oldest release's standard channel", () => {
  const rig = usePasses({ crds: "standard", release: OLDEST_RELEASE });

  test("a status field that it lacks is written once", async () => {
    await rig.newShop();
    await expectSettled(rig);
    const { status } = await rig.get("gatewayclasses", "", "wakegate");
    expect([conditionOf(status.conditions, "Accepted").status, status.supportedFeatures]).toEqual(["True", undefined]);
  });
});
