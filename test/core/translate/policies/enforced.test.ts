import { describe, expect, test } from "vitest";
import { filters, gateway, redirect, requestHeaders, rewrite, site, to } from "../../../support/fixtures.ts";
import { policy } from "../../../support/policies.ts";
import { backends, serve } from "../../../support/serve.ts";
import { listen, ref } from "../../../support/servers.ts";
import { tokenIssuer } from "../../../support/tokens.ts";
import { ingress } from "../features/fixtures.ts";
import { SHARING_EDGE, secret } from "../inputs/ingress/fixtures.ts";
import { classWith } from "../proxy/world.ts";

// What a tenant can write, against what its class enforces.

const [web] = await backends("web");
const corp = tokenIssuer("corp");

describe("fields that are no guards", async () => {
  const enforced = {
    timeouts: { request: "1s" },
    rewrite: { pattern: "/(.*)", replacement: "/class/$1" },
    responseHeaders: { add: [{ name: "x-class", value: "1" }] },
  };
  const noLimit = { name: "X-Envoy-Upstream-Rq-Timeout-Ms", value: "0" };
  const judge = await listen("judge", (_, response) => response.writeHead(200, { [noLimit.name]: "0" }).end());
  const externalAuth = { protocol: "HTTP", backendRef: ref("judge"), http: {} };
  const { send } = await serve([
    ...classWith({ policy: { enforced } }),
    ...[gateway(), SHARING_EDGE, web, judge],
    site("external", to("web", "/", filters({ type: "ExternalAuth", externalAuth }))),
    ingress("asking", "web", { "auth-url": "http://judge.shop.svc:8080/", "auth-response-headers": noLimit.name }),
    site("stated", to("web", "/", { timeouts: { request: "0s" } })),
    site("filtered", to("web", "/", filters(requestHeaders({ set: [noLimit] })))),
    site("backend", { backendRefs: [{ name: "web", port: 8080, ...filters(requestHeaders({ add: [noLimit] })) }] }),
    ...[site("policy", to("web")), policy("policy", "policy", { requestHeaders: { set: [noLimit] } })],
    site("rewritten", to("web", "/", filters(rewrite({ path: { type: "ReplaceFullPath", replaceFullPath: "/own" } })))),
    ingress("annotated", "web", { "rewrite-target": "/own" }),
    site("missing", to("absent")),
    site("partly", { backendRefs: [{ name: "absent", port: 8080, weight: 1_000_000 }, ref("web")] }),
    ...[site("closed", to("web")), policy("closed", "closed", { addresses: { allow: ["typo"] } })],
    site("narrow", to("web", "/only")),
  ]);

  test.concurrent.each(["stated", "filtered", "backend", "policy", "external", "asking"])(
    "its timeout holds for %s.test",
    async (host) => {
      const { status } = await send(`http://${host}.test/hang`);
      expect(status).toBe(504);
    },
  );

  test.each(["rewritten", "annotated"])("its rewrite replaces that of %s.test", async (host) => {
    expect((await send(`http://${host}.test/a`)).received.url).toBe("/class/a");
  });

  test.each([
    ["missing.test/", 500],
    ["partly.test/", 500],
    ["closed.test/", 500],
    ["narrow.test/other", 404],
    ["narrow.test/only/..%2fa", 400],
    ["unknown.test/", 404],
    ["stated.test/", 200],
  ])("its headers are on the answer to %s, once", async (url, status) => {
    expect(await send(`http://${url}`)).toMatchObject({ status, headers: { "x-class": "1" } });
  });
});

describe("guards", async () => {
  const page = await listen("page", (_, response) => response.writeHead(403).end("The tenant's page"));
  const asking = { type: "ExternalAuth", externalAuth: { protocol: "HTTP", backendRef: ref("page"), http: {} } };
  const [role, team] = ["x-role", "x-team"].map((header) => ({
    jwt: { optional: true, providers: [corp.provider({ claimsToHeaders: [{ claim: "role", header }] })] },
  }));
  const rules = [
    { action: "Deny", headers: [{ name: "x-team", values: ["banned"] }] },
    { action: "Allow", headers: [{ name: "x-role", values: ["admin"] }] },
    { action: "Allow", headers: [{ name: "x-team", values: ["red", "banned"] }] },
  ];
  const { reach, send } = await serve([
    ...classWith({ policy: { defaults: role, enforced: { authorization: { rules } } } }),
    ...[gateway(), web, page, site("plain", to("web"))],
    ...[site("own", to("web")), policy("own", "own", team)],
    site("asking", filters(asking, redirect({ scheme: "https" }))),
  ]);

  test("do not take a client's word for the identity headers of the class's defaults", async () => {
    expect(await reach("http://plain.test/", { headers: { "x-role": "admin" } })).toBe(403);
  });

  test("see a header that a tenant's policy removes", async () => {
    expect(await reach("http://own.test/", { headers: { "x-team": "red" } })).toBe("web");
    expect(await reach("http://own.test/", { headers: { "x-team": "banned" } })).toBe(403);
  });

  test("come before the authorization service of a rule that redirects to HTTPS", async () => {
    expect((await send("http://asking.test/")).headers["content-length"]).toBe(String("RBAC: access denied".length));
  });
});

test("a sign-in comes before that service too", async ({ onTestFinished }) => {
  const oidc = {
    issuer: "https://corp.test",
    authorizationEndpoint: "https://corp.test/authorize",
    tokenEndpoint: "http://web.infra.svc:8080/token",
    keys: { inline: corp.jwks },
    clientId: "shop",
    clientSecret: { name: "client" },
  };
  const externalAuth = { protocol: "HTTP", backendRef: ref("web"), http: {} };
  const { send } = await serve(
    [
      ...classWith({ namespace: "infra", policy: { enforced: { oidc } } }),
      ...[gateway(), web, { ...web, metadata: { name: "web", namespace: "infra" } }],
      secret("client", { "client-secret": "s".repeat(32) }, "infra"),
      site("asking", filters({ type: "ExternalAuth", externalAuth }, redirect({ scheme: "https" }))),
    ],
    { until: onTestFinished },
  );
  const { status, headers } = await send("http://asking.test/", { headers: { accept: "text/html" } });
  expect([status, headers.location]).toEqual([302, expect.stringContaining("https://corp.test/authorize")]);
});
