import { describe, expect, test } from "vitest";
import { DEFAULT_SETTINGS } from "../../../../core/common/settings.ts";
import { trafficTable } from "../../../../core/traffic/table.ts";
import { render, resolve } from "../../../../core/translate/index.ts";
import { gateway, grant, HTTP, service, site, to } from "../../../support/fixtures.ts";
import { policy } from "../../../support/policies.ts";
import { tokenIssuer } from "../../../support/tokens.ts";
import { policyVerdicts } from "../features/fixtures.ts";
import { secret } from "../inputs/ingress/fixtures.ts";
import { classWith, gatewayWith, profile, run, settled } from "../proxy/world.ts";

const CONDITION = "wakegate.dev/ClassPolicy";
const ROUTES = [service("web"), site("web", to("web"))];
const BASE = [gateway(), ...ROUTES];
const corp = tokenIssuer("corp");
const STAMP = { responseHeaders: { set: [{ name: "x-a", value: "1" }] } };

/** What guards the listener, and the settings of its rule. */
function inForce(objects) {
  const [listener] = trafficTable(render(resolve({ objects }, DEFAULT_SETTINGS))).gateways[0].listeners;
  return [listener.settings.access, ...Object.keys(listener.hosts[0][1][0].settings ?? {})];
}
const CLOSED = ["refuse all with 500", "access"];

test("a Gateway tells of its class's policy only if there is one", () => {
  expect(run([...classWith({}), ...BASE]).condition(CONDITION)).toBeUndefined();
  const objects = [...classWith({ policy: { defaults: STAMP } }), ...BASE, policy("team", "web", STAMP)];
  expect(run(objects).condition(CONDITION)).toMatchObject({
    status: "True",
    message: "The policy of ProxyProfile infra/own applies. RoutePolicy/shop/team overrides responseHeaders.",
  });
});

test.each([
  [{ webSockets: "no" }, /spec\.policy\.enforced\.webSockets.*no effect/, [undefined, "response headers"]],
  [
    { rateLimit: { limits: [], status: 499 } },
    /spec\.policy\.enforced\.rateLimit\.status/,
    [undefined, "response headers"],
  ],
  [{ addresses: { allow: ["office"] } }, /spec\.policy\.enforced\.addresses\.allow.*nobody is served/, CLOSED],
  [{ adresses: { allow: [] } }, /adresses.*nobody is served/, CLOSED],
])("with the mistake %j, a guard closes the class and any other field stands alone", (mistake, message, left) => {
  const objects = [...classWith({ policy: { enforced: { ...STAMP, ...mistake } } }), ...BASE];
  const { condition, translation } = run(objects);
  expect(condition(CONDITION)).toMatchObject({ status: "False", message: expect.stringMatching(message) });
  expect(translation.diagnostics).toMatchObject([{ severity: "error", object: { kind: "ProxyProfile", name: "own" } }]);
  expect(inForce(objects)).toEqual(left);
});

test("a Gateway's own profile may not have a policy", () => {
  const { condition } = run([...classWith({}), ...gatewayWith({ policy: { enforced: {} } })]);
  expect(condition("Accepted")).toMatchObject({ status: "False", message: expect.stringContaining("may set policy") });
});

test.each([
  ["clientAddress.trustedHops", { clientAddress: { trustedHops: 1 } }],
  ["service.externalTrafficPolicy", { service: { externalTrafficPolicy: "Cluster" } }],
])("a Gateway's own profile may not change clients' addresses by %s under an enforced list", (field, own) => {
  const ofClass = { service: { externalTrafficPolicy: "Local" } };
  const accepted = (more: object) =>
    run([...classWith({ ...ofClass, ...more }), ...gatewayWith(own)]).condition("Accepted");
  expect(accepted({}).status).toBe("True");
  expect(accepted({ policy: { enforced: { addresses: { allow: ["10.0.0.0/8"] } } } })).toMatchObject({
    status: "False",
    message: expect.stringContaining(field),
  });
});

test("a Gateway whose own profile turns invalid still gets what its class enforces from then on", () => {
  const { live, status } = settled([...classWith({}), ...gatewayWith({}), ...ROUTES]);
  const broken = gatewayWith({ replicas: 0 }).map((each) =>
    each.kind === "Gateway" ? { ...each, status: status() } : each,
  );
  const strict = classWith({ policy: { enforced: { addresses: { deny: ["192.0.2.1"] } } } });
  expect(inForce([...strict, ...broken, ...ROUTES, ...live])).toEqual(["deny 192.0.2.1/32"]);
});

test("a policy that is too large to remember is refused", () => {
  const allow = Array.from({ length: 4096 }, (_, at) => `2001:db8:1111:2222:3333:4444:${at.toString(16)}::/112`);
  const { condition } = run([...classWith({ policy: { enforced: { addresses: { allow } } } }), ...BASE]);
  expect(condition("Accepted").message).toContain("under 100 KB");
});

test("a policy whose field the class replaces gets a warning", () => {
  const objects = [
    ...[...classWith({ policy: { enforced: { affinity: { type: "None" } } } }), ...BASE],
    policy("team", "web", { affinity: { type: "Cookie" } }),
  ];
  const { translation } = run(objects);
  expect(policyVerdicts(translation, "team")["Gateway/edge"].Enforced).toBe("False/Overridden");
  expect(translation.diagnostics).toMatchObject([{ message: "ProxyProfile/infra/own enforces its own affinity." }]);
});

describe.each([
  ["at home", {}],
  ["in the class's namespace", { namespace: "infra" }],
  ["shared", { mode: "Shared" }],
])("with proxies %s", (where, placement) => {
  const enforced = { ...STAMP, addresses: { deny: ["192.0.2.1"] } };
  const [theClass, theProfile] = classWith({ ...placement, policy: { enforced } });

  /** The cluster once its proxy runs, less the profile. */
  function afterwards(objects) {
    const { live, status } = settled([theClass, ...objects, ...BASE]);
    return [{ ...gateway(), status: status() }, ...ROUTES, ...live];
  }

  test.each([
    ["deleted", [theClass]],
    ["invalid", [theClass, profile({ replicas: 0 }, "infra")]],
    ["gone with its class", []],
  ])("what is enforced stays when the profile is %s", (_how, left) => {
    expect(inForce([...left, ...afterwards([theProfile])])).toEqual(["deny 192.0.2.1/32", "response headers"]);
  });

  const keys = secret("keys", { jwks: corp.jwks }, "infra");
  const jwt = { providers: [corp.provider({ keys: { secretRef: { name: "keys", key: "jwks" } } })] };
  const withSecret = profile({ ...placement, policy: { enforced: { jwt } } }, "infra");
  const isServed = (objects) => inForce(objects)[0] === undefined;

  test("the class's Secret reaches a tenant's namespace only by a grant", () => {
    const objects = [theClass, withSecret, keys, ...BASE];
    expect(isServed(objects)).toBe(where !== "at home");
    expect(isServed([...objects, grant("infra", "Gateway", { kind: "Secret" })])).toBe(true);
    expect(isServed([theClass, keys, ...afterwards([withSecret, keys])])).toBe(where !== "at home");
  });
});

test("a tenant who edits what its proxy remembers gets no other namespace's ConfigMap", () => {
  const [theClass, theProfile] = classWith({});
  const { live, status } = settled([theClass, theProfile, ...BASE]);
  const jwt = { providers: [corp.provider({ keys: { configMapRef: { name: "keys", key: "jwks" } } })] };
  const record = {
    name: "wakegate",
    hadObject: true,
    profile: "vault/x",
    routeSettings: { policy: { defaults: { jwt } } },
  };
  const forged = live.map((object) => ({
    ...object,
    metadata: {
      ...object.metadata,
      annotations: { ...object.metadata.annotations, "wakegate.dev/class": JSON.stringify(record) },
    },
  }));
  const objects = [theClass, { ...gateway(), status: status() }, ...ROUTES, ...forged];
  const { model, references } = resolve({ objects }, DEFAULT_SETTINGS);
  expect(model.gateways[0].classPolicy.invalid[0].message).toContain("No ReferenceGrant in namespace vault");
  expect(references.objects).toEqual([]);
});

test.each([
  ["Gateway/edge", "It stays open", undefined],
  ["Gateway/edge/tcp", "It refuses every connection", "allow nobody"],
])("a token check on %s says what becomes of a TCP listener", (target, effect, access) => {
  const objects = [
    gateway([HTTP, { name: "tcp", protocol: "TCP", port: 1 }]),
    policy("p", target, { jwt: { providers: [corp.provider()] } }),
  ];
  const { translation } = run(objects);
  expect(policyVerdicts(translation, "p")["Gateway/edge"].Enforced).toBe("False/UnsupportedProtocol");
  expect(translation.diagnostics).toMatchObject([{ message: expect.stringContaining(effect) }]);
  const [tcp] = trafficTable(render(resolve({ objects }, DEFAULT_SETTINGS))).gateways[0].listeners;
  expect(tcp.settings.access).toBe(access);
});
