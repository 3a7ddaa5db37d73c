import { beforeAll, expect, test } from "vitest";
import { OPTIONAL_KINDS } from "../../../core/common/kinds.ts";
import { readLock } from "../../../core/store/lock.ts";
import { ISSUER_CERTIFICATE } from "../../support/certificates.ts";
import { conditionOf, GATEWAY_API, gateway, pathTo, reply, route, service, usePasses } from "../../support/passes.ts";
import { configMap } from "../translate/inputs/ingress/fixtures.ts";

const rig = usePasses();
let shop, table;

/** These run on a table that has never seen a pass with all rights, as after its loss. */
function passWithout(...plurals) {
  const isList = ({ method, path }) =>
    method === "GET" && !path.includes("/namespaces/") && plurals.some((plural) => path.endsWith(`/${plural}`));
  const intercept = (request, send) => (isList(request) ? reply(403, { message: "forbidden" }) : send());
  return rig.pass({ intercept, table });
}

const object = (apiVersion, kind, name, spec, namespace = shop) => ({
  apiVersion,
  kind,
  metadata: { namespace, name },
  spec,
});
const ours = (...args) => object("wakegate.dev/v1alpha1", ...args);
const stored = async () => (await rig.get("secrets", shop, "gw-wakegate")).data;
const programmed = async () => conditionOf((await rig.get("gateways", shop, "gw")).status.conditions, "Programmed");

const UNUSED = ["listenersets", "grpcroutes", "tlsroutes", "tcproutes", "udproutes", "referencegrants"].concat([
  "staticroutes",
  "exposures",
  "exposurelinks",
  "ingresses",
  "ingressclasses",
]);
const POLICIES = ["routepolicies", "backendtlspolicies"];

beforeAll(async () => {
  [shop, table] = await Promise.all([rig.newShop(), rig.store.newTable()]);
  await rig.pass();
});

test("without the rights to all that a cluster does not use, its changes are served, and the record says so", async () => {
  const before = await stored();
  await rig.cluster.apply(route(shop, "more"));
  const missing = [
    ...UNUSED,
    "backendtlspolicies",
    "horizontalpodautoscalers",
    "poddisruptionbudgets",
    "endpointslices",
  ];
  const { kind, report } = await passWithout(...missing);
  expect([kind, report.failures]).toEqual(["finished", []]);
  expect(await stored()).not.toEqual(before);
  const { lastPass, awaitsUpgrade } = await readLock(table, "test");
  expect(lastPass.succeeded).toBe(true);
  for (const plural of missing) expect(awaitsUpgrade[0]).toContain(plural);
});

test("without the right to list policies, a proxy takes no new route, since it may have a guard", async () => {
  expect((await passWithout(...POLICIES)).report.failures).toEqual([]);
  const before = await stored();
  await rig.cluster.apply([
    route(shop, "private"),
    ours("RoutePolicy", "private", {
      targetRefs: [{ kind: "HTTPRoute", name: "private" }],
      addresses: { allow: ["192.0.2.0/24"] },
    }),
  ]);
  expect((await passWithout("routepolicies")).report.failures).toHaveLength(1);
  expect(await stored()).toEqual(before);
  expect(await programmed()).toMatchObject({
    reason: "RightMissing",
    message: expect.stringContaining("routepolicies"),
  });

  await rig.pass();
  const guarded = await stored();
  expect(guarded).not.toEqual(before);
  await passWithout("routepolicies");
  expect(await stored()).toEqual(guarded);
});

test("nor does it reach a new backend, or one that had TLS, without the right to list their policies", async () => {
  const before = await stored();
  await rig.cluster.apply([
    service(shop, "vault"),
    route(shop, "vault", "vault"),
    configMap("ca", { "ca.crt": ISSUER_CERTIFICATE }, shop),
    object(GATEWAY_API, "BackendTLSPolicy", "vault", {
      targetRefs: [{ group: "", kind: "Service", name: "vault" }],
      validation: { hostname: "vault.internal", caCertificateRefs: [{ group: "", kind: "ConfigMap", name: "ca" }] },
    }),
  ]);
  await passWithout("backendtlspolicies");
  expect(await stored()).toEqual(before);

  await rig.pass();
  const verified = await stored();
  expect(verified).not.toEqual(before);
  await passWithout("backendtlspolicies");
  expect(await stored()).toEqual(verified);
});

test("a kind that is in use and may not be listed is never read as deletions", async () => {
  const other = await rig.newShop();
  const parentRefs = [{ name: "gw" }];
  const rules = [{ backendRefs: [{ name: "web", port: 80 }] }];
  const listeners = [
    { name: "http", protocol: "HTTP", port: 80 },
    { name: "tls", protocol: "TLS", port: 443, tls: { mode: "Passthrough" } },
    { name: "tcp", protocol: "TCP", port: 9000 },
    { name: "udp", protocol: "UDP", port: 53 },
  ];
  const web = { name: "web", port: 80 };
  await rig.cluster.apply([
    gateway(shop, "gw", { listeners, allowedListeners: { namespaces: { from: "Same" } } }),
    object(GATEWAY_API, "GRPCRoute", "rpc", { parentRefs, hostnames: ["rpc.example.com"], rules }),
    route(shop, "abroad", "web", { rules: [{ backendRefs: [{ ...web, namespace: other }] }] }),
    ours("StaticRoute", "store", { fleet: { name: "gw" }, hosts: ["store.example.com"], upstream: { service: web } }),
    ours("Exposure", "web", { serviceRef: web, mode: "local" }),
    object("networking.k8s.io/v1", "Ingress", "blog", {
      ingressClassName: "wakegate",
      defaultBackend: { service: { name: "web", port: { number: 80 } } },
    }),
  ]);
  await rig.pass();

  for (const { plural } of OPTIONAL_KINDS.filter(({ plural }) => !POLICIES.includes(plural))) {
    const { kind, error, writes } = await passWithout(plural);
    expect([plural, kind, writes]).toEqual([plural, "failed", []]);
    expect(error).toMatch(new RegExp(`^the cluster may be using ${plural}, .*403 forbidden$`));
  }
});

test("a kind that discovery leaves out, and whose CRD may not be read, counts as one that may not be listed", async () => {
  const hiding = (plural) => async (request, send) => {
    if (request.path.includes("customresourcedefinitions")) return reply(403, { message: "forbidden" });
    const response = await send();
    if (!/^\/apis\/gateway\.networking\.k8s\.io\/\w+$/.test(request.path) || response.status !== 200) return response;
    const { resources } = JSON.parse(await response.text());
    return reply(200, { resources: resources.filter(({ name }) => name !== plural) });
  };
  expect(await rig.pass({ intercept: hiding("grpcroutes") })).toMatchObject({
    kind: "failed",
    writes: [],
    error: expect.stringMatching(/^the cluster may be using grpcroutes/),
  });

  await rig.cluster.request("DELETE", pathTo("grpcroutes", shop, "rpc"));
  await rig.pass();
  const { kind, report, error } = await rig.pass({ intercept: hiding("grpcroutes") });
  expect([kind, report.awaitsUpgrade], error).toEqual(["finished", ["Wakegate may not list grpcroutes."]]);
});
