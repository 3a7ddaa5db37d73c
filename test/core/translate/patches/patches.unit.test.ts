import { describe, expect, test } from "vitest";
import { DEFAULT_SETTINGS } from "../../../../core/common/settings.ts";
import { unpackVolume } from "../../../../core/delivery/bundle.ts";
import { diffFiles } from "../../../../core/inspect/diff/diff.ts";
import { readable } from "../../../../core/translate/index.ts";
import { keyPair, tlsSecret } from "../../../support/certificates.ts";
import { gateway, HTTP, https, NOW, site, statusOf, to, translated } from "../../../support/fixtures.ts";
import { askerOf } from "../../inspect/explain/ask.ts";
import { configMap, ingress, ingressClass } from "../inputs/ingress/fixtures.ts";
import { mounted } from "../proxy/fixtures.ts";
import { classWith, gatewayIn, gatewayWith, profile, run } from "../proxy/world.ts";
import { add, patchedWith, SHOP, stamp } from "./fixtures.ts";

const MISSING = stamp("VirtualHost", "absent.test", "x-a");
const TIMEOUT = { type: "Cluster", name: "shop/web/*", operations: [add("/connect_timeout", "9s")] };
const storedText = ({ live }) => Object.values(unpackVolume(mounted(live)).files).join("");
const [pair, renewed] = await Promise.all([keyPair("home.test"), keyPair("home.test")]);

describe("a patch that misses", () => {
  test.each([
    [MISSING, "patches[0] finds no VirtualHost named absent.test."],
    [
      { ...TIMEOUT, operations: [add("/absent/field", 1)] },
      "Cluster shop/web/8080: operations[0] (add /absent/field) finds nothing",
    ],
    [{ ...TIMEOUT, operations: [add("/name/field", 1)] }, "finds nothing at its path"],
    [{ ...TIMEOUT, operations: [{ op: "remove", path: "/toString" }] }, "finds nothing at its path"],
    [{ ...TIMEOUT, operations: [{ op: "test", path: "/name", value: "other" }] }, "finds another value"],
    [{ ...TIMEOUT, operations: [add("/name", "other")] }, "its name cannot be changed"],
    [{ ...TIMEOUT, operations: [add("/@type", "other")] }, "cannot be given an @type"],
    [{ ...TIMEOUT, operations: [{ op: "replace", path: "", value: 1 }] }, "no Envoy message"],
    [{ ...TIMEOUT, name: "shop/web/8080", operations: [add("", {})] }, "there is one already"],
    [{ type: "Listener", operations: [add("/address/socket_address/port_value", 1)] }, "its address cannot be changed"],
    [{ type: "Listener", operations: [add("/filter_chains/name=absent", {})] }, "finds nothing at its path"],
    [{ type: "RouteConfiguration", operations: [add("/metadata", {})] }, "its metadata must stay"],
    [
      { ...TIMEOUT, operations: Array.from({ length: 40 }, (_, at) => ({ op: "copy", from: "", path: `/copy${at}` })) },
      "too large",
    ],
  ])("shows in status and leaves the stored configuration: %#", (patch, message) => {
    const before = run(patchedWith());
    const after = run([...patchedWith(patch), site("new", to("web")), ...before.live]);
    expect(after.condition("Programmed")).toMatchObject({
      status: "False",
      reason: "PatchFailed",
      message: expect.stringContaining(message),
    });
    expect(storedText(after)).toBe(storedText(before));
  });

  test("leaves a new proxy without a configuration", () => {
    const { proxy, condition } = run(patchedWith(MISSING));
    expect(proxy.secrets.head).toBeUndefined();
    expect(condition("Programmed").message).toContain("it serves nothing");
  });

  test("does not hold back a renewed key", () => {
    const secure = (keys, ...patches) => [
      ...classWith({ patches }),
      gateway([https("home", undefined)]),
      tlsSecret("home", keys),
    ];
    const stored = storedText(run([...secure(renewed, MISSING), ...run(secure(pair)).live]));
    expect([pair, renewed].map(({ key }) => stored.includes(JSON.stringify(key)))).toEqual([false, true]);
  });

  test("is passed over, as a whole, where it is optional", () => {
    const halfFitting = { ...TIMEOUT, optional: true, operations: [...TIMEOUT.operations, add("/absent/field", 1)] };
    const { proxies, diagnostics } = translated(patchedWith({ ...MISSING, optional: true }, halfFitting));
    expect(proxies[0].revision).toBe(translated(patchedWith()).proxies[0].revision);
    expect(diagnostics.map(({ object, reason }) => `${object.kind} ${reason}`)).toEqual(
      Array(2).fill("ProxyProfile PatchUnused"),
    );
  });
});

describe("an IngressClass's Ingresses are told", () => {
  const parameters = { apiGroup: "wakegate.dev", kind: "ProxyProfile", name: "own", namespace: "infra" };
  const world = (patch) => [
    profile({ patches: [patch] }, "infra"),
    ingressClass("wakegate", { parameters }),
    ingress("home"),
    SHOP[1],
  ];
  const told = ({ translation }) =>
    translation.diagnostics.filter(({ object }) => object.kind === "Ingress").map(({ reason }) => reason);

  test("of a miss", () => {
    expect(told(run(world(MISSING)))).toEqual(["PatchFailed"]);
  });

  test("of Envoy's refusal", () => {
    const { proxy, live } = run(world(TIMEOUT));
    const pods = [
      { name: "pod", namespace: proxy.namespace, proxy: proxy.id, revision: proxy.revision, outcome: "rejected" },
    ];
    expect(told(run([...world(TIMEOUT), ...live], { pods }))).toEqual(["Rejected"]);
  });
});

test.each(["PerGateway", "Shared"])("under %s, a patch can be for one Gateway, and names a port alike", (mode) => {
  const patches = [stamp("RouteConfiguration", "port-80", "x-a", { gateway: "one/edge" })];
  const { proxies } = translated([...classWith({ mode, patches }), gatewayIn("one"), gatewayIn("two")]);
  expect(proxies.flatMap(({ envoy }) => envoy.routeTables.map((table) => "response_headers_to_add" in table))).toEqual([
    true,
    false,
  ]);
  expect(proxies.filter(({ problem }) => problem)).toEqual([]);
});

test.each([
  ["a", "c", "bac"],
  ["c", "a", "cab"],
  ["a", "b", "abc"],
  ["b", "b", "abc"],
])("a move of %s to the place of %s puts it before that", (moved, before, order) => {
  const list = [..."abc"].map((name) => ({ name }));
  const operations = [
    add("/filters", list),
    { op: "move", from: `/filters/name=${moved}`, path: `/filters/name=${before}` },
  ];
  const { clusters } = translated(patchedWith({ ...TIMEOUT, operations })).proxies[0].envoy;
  expect(clusters.flatMap(({ filters = [] }) => filters.map(({ name }) => name)).join("")).toBe(order);
});

describe("on a proxy with more ports than files", () => {
  const ports = Array.from({ length: 25 }, (_, at) => ({ ...HTTP, name: `p${at}`, port: 8000 + at }));
  const crowded = (...patches) => [
    ...classWith({ patches }),
    gateway([...ports, https("home", undefined)]),
    tlsSecret("home", pair),
  ];
  const CONTEXT = "/transport_socket/typed_config/common_tls_context";

  test("tables that are inline are patched too", () => {
    const { proxies } = translated(crowded(stamp("RouteConfiguration", undefined, "x-stamp")));
    expect(JSON.stringify(proxies[0].envoy).match(/x-stamp/g)).toHaveLength(26);
  });

  test.each([
    { op: "copy", from: `${CONTEXT}/tls_certificates/0/private_key/inline_string`, path: "/metadata" },
    { op: "move", from: `${CONTEXT}/tls_certificates/0/private_key`, path: "/metadata" },
    { op: "copy", from: CONTEXT, path: "/metadata" },
    { op: "test", path: `${CONTEXT}/tls_certificates/0/private_key/inline_string`, value: "guess" },
  ])("no patch reads an inline key: %j", (operation) => {
    const shown = JSON.stringify(
      readable(
        translated(
          crowded({
            type: "FilterChain",
            name: "*",
            operations: [{ op: "test", path: "/name", value: "*" }, operation],
            optional: true,
          }),
        ),
      ),
    );
    expect(shown).toContain("PatchUnused");
    expect(shown).not.toContain("PRIVATE KEY");
  });
});

test.each([
  { ...TIMEOUT, operations: [add("/__proto__/polluted", 1)] },
  { ...TIMEOUT, operations: [add("/metadata", JSON.parse('{"__proto__": {"polluted": 1}}'))] },
  { ...TIMEOUT, operations: [add("/eds_cluster_config", { eds_config: { path_config_source: {} } })] },
  { ...TIMEOUT, operations: [add("/metadata", "x".repeat(40_000))] },
  { ...TIMEOUT, operations: [add("connect_timeout", "1s")] },
  { ...TIMEOUT, operations: [{ op: "add", path: "/connect_timeout" }] },
  { ...TIMEOUT, operations: [{ op: "remove", path: "" }] },
  { type: "Cluster", name: "_admin", operations: [add("", {})] },
  { type: "Route", name: "new", operations: [add("", {})] },
])("a malformed patch makes its profile invalid: %#", (patch) => {
  const [accepted] = statusOf(translated(patchedWith(patch)), "GatewayClass/wakegate").conditions;
  expect(accepted).toMatchObject({ reason: "InvalidParameters", message: expect.stringContaining("spec.patches") });
});

test("a Gateway's own profile may not patch", () => {
  expect(run(gatewayWith({ patches: [TIMEOUT] })).condition("Accepted").message).toContain(
    "Only the GatewayClass's ProxyProfile may set patches",
  );
});

test("patching leaves nothing behind for the next translation", () => {
  const plain = JSON.stringify(translated(SHOP).proxies[0].envoy);
  translated(
    patchedWith({
      type: "HttpConnectionManager",
      operations: [add("/http2_protocol_options/max_concurrent_streams", 1)],
    }),
  );
  expect(JSON.stringify(translated(SHOP).proxies[0].envoy)).toBe(plain);
});

test("patches and revocation lists outlast their profile, and routes stay current", () => {
  const [ofClass, own] = classWith({ patches: [TIMEOUT], tls: { revocationLists: [{ name: "absent" }] } });
  const validation = { caCertificateRefs: [{ group: "", kind: "ConfigMap", name: "ca" }] };
  const edge = gateway([https("home", undefined)], { tls: { frontend: { default: { validation } } } });
  const authority = configMap("ca", { "ca.crt": pair.chain });
  const rest = [ofClass, authority, tlsSecret("home", pair), ...SHOP.slice(1)];
  let last = run([own, edge, ...rest]);
  for (const name of ["second", "third"]) {
    last = run([{ ...edge, status: last.status() }, ...rest, site(name, to("web")), ...last.live]);
    expect(last.condition("Accepted").status).toBe("False");
    for (const text of ['"connect_timeout":"9s"', "X509 CRL", `${name}.test`]) expect(storedText(last)).toContain(text);
  }
});

test("explain says that a patch may change its answer", () => {
  const [{ notes }] = askerOf(patchedWith(TIMEOUT))("http://home.test").answers;
  expect(notes).toEqual([
    "The class patches Envoy's configuration, which may change this answer: Cluster shop/web/* (add /connect_timeout).",
  ]);
});

test("diff shows the fields that a patch changes", async () => {
  const subject = { settings: DEFAULT_SETTINGS, now: () => NOW };
  const { traffic, writes } = await diffFiles(subject, patchedWith(), patchedWith(TIMEOUT));
  expect(traffic.map(({ text }) => text).join()).toContain("Cluster shop/web/* (add /connect_timeout)");
  expect(writes.flatMap(({ fields }) => fields)).toContainEqual({
    path: "envoy.clusters[shop/web/8080].connect_timeout",
    before: "5s",
    after: "9s",
  });
});
