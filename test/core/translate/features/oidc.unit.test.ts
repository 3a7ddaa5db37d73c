import { describe, expect, test } from "vitest";
import { gateway, regexPath, route, service, site, to, translated } from "../../../support/fixtures.ts";
import { policy } from "../../../support/policies.ts";
import { askerOf } from "../../inspect/explain/ask.ts";
import { secret, tls } from "../inputs/ingress/fixtures.ts";
import { ancestorsOf, ENFORCED, ingress, policyVerdicts } from "./fixtures.ts";

const OIDC = {
  issuer: "https://login.test/",
  authorizationEndpoint: "https://login.test/authorize",
  tokenEndpoint: "http://web.shop.svc:8080/token",
  keys: { url: "http://web.shop.svc:8080/keys" },
  clientId: "shop",
  clientSecret: { name: "client" },
};
const BASE = [gateway(), service("web"), secret("client", { "client-secret": "secret", lines: "a\nb" })];
const objectsWith = (changes: object, rules = [to("web")]) => [
  ...BASE,
  site("app", ...rules),
  policy("p", "app", { oidc: JSON.parse(JSON.stringify({ ...OIDC, ...changes })) }),
];
const exact = (value: string) => to("web", { path: { type: "Exact", value } });
const conditionOf = (objects, type: string) =>
  ancestorsOf(translated(objects), "p")[0].conditions.find((each) => each.type === type);
const explained = (objects, url: string) => askerOf(objects)(url).answers[0];

test.each([
  [
    { authorizationEndpoint: undefined, tokenEndpoint: undefined, keys: undefined },
    "spec.oidc.keys.url: It is required. Copy jwks_uri from https://login.test/.well-known/openid-configuration.",
  ],
  [{ clientId: undefined }, "spec.oidc.clientId: It is required."],
  [{ clientId: "a:b" }, "needs clientAuthentication: Post"],
  [{ tokenEndpoint: "https://login.test/token" }, "does not set allowHostUpstreams"],
  [{ tokenEndpoint: "http://web.other.svc:8080/" }, "ReferenceGrant"],
  [{ authorizationEndpoint: "javascript:alert(1)" }, "spec.oidc.authorizationEndpoint: It must be an HTTP"],
  [{ caCertificateRef: { name: "ca" } }, "spec.oidc.tokenEndpoint: It must be HTTPS"],
  [{ clientSecret: { name: "gone" } }, "spec.oidc.clientSecret: Secret shop/gone"],
  [{ clientSecret: { name: "client", key: "lines" } }, "must hold one line"],
  [{ sessionKey: { name: "client", key: "client-secret" } }, "spec.oidc.sessionKey: Key client-secret of Secret"],
  [{ scopes: ["email profile"] }, "is not one scope"],
  [{ callbackPath: "/a/../b" }, "spec.oidc.callbackPath: It must be a path"],
  [{ signOutPath: "/%REQ(a)%" }, "spec.oidc.signOutPath: It must be a path"],
  [{ claimsToHeaders: [{ claim: "sub", header: "Cookie" }] }, "spec.oidc.claimsToHeaders: Cookie"],
])("%j is a mistake that closes the route", (changes, message) => {
  const objects = objectsWith(changes);
  expect(conditionOf(objects, "Accepted")).toMatchObject({
    status: "False",
    message: expect.stringContaining(message),
  });
  expect(explained(objects, "http://app.test/").outcomes).toMatchObject([{ status: 500 }]);
});

describe("the callback", () => {
  test.each([
    ["/oauth2/callback", "/", [to("web")], {}],
    ["/app/oauth2/callback", "/app", [to("web", "/app/x"), to("web", "/app")], {}],
    ["/app/oauth2/callback", "/", [to("web", "/reports"), to("web", "/app")], {}],
    ["/app/oauth2/callback", "/", [to("web", regexPath("/app(/.*)?"))], {}],
    ["/oauth2/callback", "/", [exact("/app"), to("web", "/oauth2")], {}],
    ["/app/back", "/app", [to("web", "/app")], { callbackPath: "/app/back" }],
  ])("is %s, and the cookies are for %s", (callback, cookies, rules, changes) => {
    const objects = objectsWith(changes, rules);
    const answer = explained(objects, "http://app.test/app");
    expect(JSON.stringify(answer.outcomes)).toMatch(new RegExp(`callback ${callback}, .*cookies for ${cookies}[;,]`));
    expect(answer.policies).toMatchObject([{ fields: ["oidc"], overridden: [] }]);
    expect(policyVerdicts(translated(objects), "p")).toEqual({ "Gateway/edge": ENFORCED });
  });

  test.each([
    ["GET /oauth2/callback matches no rule", [exact("/app")], {}],
    ["GET /back matches no rule", [to("web", "/app")], { callbackPath: "/back" }],
    ["GET /app/oauth2/callback matches no rule", [to("web", { path: { value: "/app" }, method: "POST" })], {}],
    ["cannot be both", [to("web")], { callbackPath: "/oauth2/sign-out" }],
  ])("is reported if %s", (message, rules, changes) => {
    expect(conditionOf(objectsWith(changes, rules), "Enforced")).toMatchObject({
      status: "False",
      reason: "UnreachablePath",
      message: expect.stringContaining(message),
    });
  });

  test("leaves a path to the route that has it, and takes another if it can", () => {
    const other = route("other", { hostnames: ["app.test"], rules: [to("web", "/oauth2")] });
    expect(conditionOf([...objectsWith({}), other], "Enforced").message).toContain("a rule of HTTPRoute/shop/other");
    const objects = [...objectsWith({}, [to("web"), to("web", "/app")]), other];
    expect(JSON.stringify(explained(objects, "http://app.test/"))).toContain("callback /app/oauth2/callback");
    expect(explained(objects, "http://app.test/oauth2/callback").outcomes).toMatchObject([{ action: "forward" }]);
  });
});

test("an Ingress redirects to HTTPS before it asks for a sign-in", () => {
  const objects = [
    ...BASE.slice(1),
    ingress("app", "web", {}, { tls: tls("missing", "app.test") }),
    policy("p", "Ingress/app", { oidc: OIDC }),
  ];
  expect(explained(objects, "http://app.test/").outcomes).toMatchObject([{ status: 308 }]);
  expect(policyVerdicts(translated(objects), "p")).toEqual({ "Ingress/app": ENFORCED });
});

test("a sign-in changes no listener", () => {
  const listenersOf = (objects) => translated(objects).proxies[0].envoy.listeners;
  expect(listenersOf(objectsWith({}))).toEqual(listenersOf(objectsWith({}).slice(0, -1)));
});
