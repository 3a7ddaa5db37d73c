import { describe, expect, test } from "vitest";
import { createdIn, gateway, route, service, site, to, translated } from "../../../support/fixtures.ts";
import { policy } from "../../../support/policies.ts";
import { askerOf } from "../../inspect/explain/ask.ts";
import { ancestorsOf, ENFORCED, ingress, policyVerdicts } from "../features/fixtures.ts";
import { SHARING_EDGE } from "../inputs/ingress/fixtures.ts";

const labelled = (name: string, labels: object, namespace = "shop") =>
  route(
    name,
    { hostnames: [`${name}.test`], parentRefs: [{ name: "edge", namespace: "shop" }], rules: [to("web")] },
    { labels, namespace },
  );
const OPEN = { name: "http", port: 80, protocol: "HTTP", allowedRoutes: { namespaces: { from: "All" } } };
const BASE = [
  gateway([OPEN], {}, { labels: { tier: "edge" } }),
  service("web"),
  service("web", {}, { namespace: "other" }),
];
const NOBODY = { addresses: { allow: [] } };
const selecting = (selector: object, spec: object = NOBODY) =>
  policy("p", "none", { targetRefs: undefined, targetSelectors: [{ kind: "HTTPRoute", ...selector }], ...spec });

describe("a selector", () => {
  const routes = [
    labelled("a", { tier: "inner", team: "x" }),
    labelled("b", { tier: "inner" }),
    labelled("c", {}),
    labelled("foreign", { tier: "inner" }, "other"),
  ];
  function refused(selector: object) {
    const ask = askerOf([...BASE, ...routes, selecting(selector)]);
    return routes
      .map(({ metadata }) => metadata.name)
      .filter((name) => ask(`http://${name}.test/`).answers[0].outcomes[0].status);
  }

  test.each([
    [{ matchLabels: { tier: "inner" } }, ["a", "b"]],
    [{ matchLabels: { tier: "inner", team: "x" } }, ["a"]],
    [{ matchExpressions: [{ key: "team", operator: "DoesNotExist" }] }, ["b", "c"]],
    [{ matchLabels: { tier: "inner" }, matchExpressions: [{ key: "team", operator: "NotIn", values: ["x"] }] }, ["b"]],
    [{}, ["a", "b", "c"]],
    [{ kind: "GRPCRoute" }, []],
    [{ kind: "Gateway", matchLabels: { tier: "edge" } }, ["a", "b", "c", "foreign"]],
  ])("%j chooses in its own namespace alone", (selector, names) => {
    expect(refused(selector)).toEqual(names);
  });

  test("that is broken closes all that its sound part chooses", () => {
    const selector = { matchLabels: { tier: "inner" }, matchExpressions: [{ key: "team", operator: "In" }] };
    expect(refused(selector)).toEqual(["a", "b"]);
    const { diagnostics } = translated([...BASE, ...routes, selecting(selector)]);
    expect(diagnostics).toMatchObject([{ severity: "error", message: expect.stringContaining("need values") }]);
  });

  test("gives a status for each Gateway, or says that it chose nothing", () => {
    const verdictsOf = (matchLabels) =>
      policyVerdicts(translated([...BASE, ...routes, selecting({ matchLabels })]), "p");
    expect(verdictsOf({ tier: "inner" })).toEqual({ "Gateway/edge": ENFORCED });
    expect(verdictsOf({ tier: "typo" })).toEqual({ "RoutePolicy/p": { Accepted: "False/TargetNotFound" } });
  });

  test("or a reference is required", () => {
    const { diagnostics } = translated([...BASE, policy("p", "none", { targetRefs: undefined, ...NOBODY })]);
    expect(diagnostics).toMatchObject([{ message: expect.stringContaining("Set targetRefs or targetSelectors") }]);
  });
});

describe("a policy that narrower settings override", () => {
  const stamp = (name: string) => ({ responseHeaders: { set: [{ name, value: "1" }] } });
  const org = policy("org", "Gateway/edge", {
    ...stamp("x-org"),
    maxRequestBodyBytes: 10,
    addresses: { deny: ["192.0.2.1"] },
  });
  function enforcedOf(name: string, ...objects) {
    const translation = translated([...BASE, org, site("web", { ...to("web"), name: "all" }), ...objects]);
    const { status, reason, message } = ancestorsOf(translation, name)[0].conditions[1];
    return { verdict: `${status}/${reason}`, message, diagnostics: translation.diagnostics };
  }
  const overridden = (message: string) => ({ verdict: "False/Overridden", message, diagnostics: [] });

  test.each(["Gateway/edge/http", "HTTPRoute/web", "HTTPRoute/web/all"])("names the one on %s", (target) => {
    const team = policy("team", target, { ...stamp("x-team"), addresses: { deny: [] } });
    expect(enforcedOf("org", team)).toEqual(overridden("RoutePolicy/shop/team overrides responseHeaders."));
    expect(enforcedOf("team", team).verdict).toBe("True/Enforced");
  });

  test("names an Ingress whose annotation does", () => {
    const objects = [SHARING_EDGE, ingress("large", "web", { "proxy-body-size": "8m" })];
    expect(enforcedOf("org", ...objects)).toEqual(overridden("Ingress/shop/large overrides maxRequestBodyBytes."));
  });

  test("names a rule's policy to its route's", () => {
    const both = ["web", "HTTPRoute/web/all"].map((target, at) =>
      policy(`p${at}`, target, { webSockets: false }, createdIn(2020)),
    );
    expect(enforcedOf("p0", ...both)).toEqual(overridden("RoutePolicy/shop/p1 overrides webSockets."));
  });

  test("names five, and counts the rest", () => {
    const many = [...Array(40).keys()].flatMap((at) => [
      site(`r${at}`, to("web")),
      policy(`r${at}`, `r${at}`, stamp("x")),
    ]);
    expect(enforcedOf("org", ...many).message).toMatch(
      /^(RoutePolicy\S+ overrides responseHeaders\. ){5}So do 35 more\.$/,
    );
  });
});
