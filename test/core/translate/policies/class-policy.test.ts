import { connect } from "node:net";
import { describe, expect, test } from "vitest";
import { keyPair, tlsSecret } from "../../../support/certificates.ts";
import { filters, gateway, HTTP, responseHeaders, site, streamRoute, to } from "../../../support/fixtures.ts";
import { from, policy } from "../../../support/policies.ts";
import { backends, serve } from "../../../support/serve.ts";
import { greeting, streamBackend } from "../../../support/streams.ts";
import { tokenIssuer } from "../../../support/tokens.ts";
import { askerOf } from "../../inspect/explain/ask.ts";
import { ingress } from "../features/fixtures.ts";
import { ingressClass, OWN_PROXY, tls } from "../inputs/ingress/fixtures.ts";
import { classWith, profile } from "../proxy/world.ts";

const [web] = await backends("web");
const shell = await streamBackend("shell");
const [corp, team] = [tokenIssuer("corp"), tokenIssuer("team")];
const TCP = { name: "tcp", protocol: "TCP", port: 1 };
const set = (name: string, value: string) => ({ responseHeaders: { set: [{ name, value }] } });
const hourly = (requests: number) => ({ rateLimit: { limits: [{ requests, unit: "Hour" }] } });
const under = (name: string, spec: object, rule = to("web")) => [site(name, rule), policy(name, name, spec)];
const STRANGER = "127.2.0.1";

describe("a class's defaults", async () => {
  const defaults = {
    ...set("x-level", "class"),
    addresses: { deny: [STRANGER] },
    jwt: { providers: [corp.provider()] },
  };
  const { send, reach, target } = await serve([
    ...classWith({ policy: { defaults } }),
    gateway([HTTP, { ...HTTP, name: "inner", port: 81 }, TCP, { ...TCP, name: "open", port: 2 }]),
    ...[web, shell, site("plain", to("web"))],
    ...["tcp", "open"].map((name) => streamRoute("TCPRoute", name, name, { shell: 1 })),
    ...under("own", { ...set("x-level", "route"), addresses: { deny: [] }, jwt: { providers: [] } }),
    policy("inner", "Gateway/edge/inner", { ...set("x-level", "listener"), addresses: { deny: ["127.3.0.1"] } }),
    policy("open", "Gateway/edge/open", { addresses: { deny: [] } }),
  ]);
  const token = await corp.bearing();

  test("hold where nothing narrower is set", async () => {
    expect((await send("http://plain.test/", token)).headers["x-level"]).toBe("class");
    expect(await reach("http://plain.test/")).toBe(401);
    expect(await reach("http://plain.test/", from(STRANGER, token.headers))).toBe(403);
  });

  test("give way to a route's policy, and to a listener's", async () => {
    expect((await send("http://own.test/", from(STRANGER))).headers["x-level"]).toBe("route");
    expect((await send("http://plain.test:81/", from(STRANGER, token.headers))).headers["x-level"]).toBe("listener");
  });

  test("guard a TCP listener by address alone, unless it has a list of its own", async () => {
    const hello = (port: number, localAddress: string) => greeting(connect({ ...target(port), localAddress }));
    const [friend, stranger, lifted] = await Promise.all([
      hello(1, "127.1.0.1"),
      hello(1, STRANGER),
      hello(2, STRANGER),
    ]);
    expect([friend, lifted]).toEqual(["shell", "shell"]);
    expect(stranger).not.toBe("shell");
  });
});

describe("what a class enforces", async () => {
  const HSTS = "strict-transport-security";
  const enforced = {
    ...set(HSTS, "max-age=31536000"),
    ...hourly(3),
    addresses: { deny: [STRANGER] },
    jwt: { providers: [corp.provider({ claimsToHeaders: [{ claim: "sub", header: "x-user" }] })] },
  };
  const second = team.provider({ tokenFrom: { headers: [{ name: "x-team" }] } });
  const objects = [
    ...classWith({ policy: { enforced } }),
    ...[gateway([HTTP, TCP]), web, shell, streamRoute("TCPRoute", "tcp", "tcp", { shell: 1 })],
    ...under("lifted", { jwt: { providers: [] }, addresses: { deny: [] } }),
    ...under("unlimited", { rateLimit: { limits: [] } }),
    ...under("stricter", hourly(1)),
    ...under("both", { jwt: { providers: [second] } }),
    ...under("headers", { responseHeaders: { set: [{ name: "x-frame-options", value: "DENY" }], remove: [HSTS] } }),
    site("backend", { backendRefs: [{ name: "web", port: 8080, ...filters(responseHeaders({ remove: [HSTS] })) }] }),
    site("paths", to("web"), to("web", "/other")),
  ];
  const { send, reach, target } = await serve(objects);
  const token = await corp.bearing();
  const inTurn = async (url: string, count: number) => {
    const answers = [];
    while (answers.length < count) answers.push(await reach(url, token));
    return answers;
  };

  test("cannot be lifted", async () => {
    expect(await reach("http://lifted.test/")).toBe(401);
    expect(await reach("http://lifted.test/", from(STRANGER, token.headers))).toBe(403);
    expect((await send("http://lifted.test/", token)).received.headers["x-user"]).toBe("ann");
    expect(await inTurn("http://unlimited.test/", 4)).toEqual(["web", "web", "web", 429]);
  });

  test("holds for other spellings of a path", async () => {
    expect(await Promise.all(["//other", "/other;x"].map((path) => reach(`http://paths.test${path}`)))).toEqual([
      401, 401,
    ]);
  });

  test("leaves a route's own checks in force too", async () => {
    const own = { "x-team": await team.sign() };
    expect(await inTurn("http://stricter.test/", 2)).toEqual(["web", 429]);
    expect(await reach("http://both.test/", token)).toBe(401);
    expect(await reach("http://both.test/", { headers: own })).toBe(401);
    expect(await reach("http://both.test/", await corp.bearing({}, own))).toBe("web");
  });

  test("sets its headers on top of a policy's and a backend's", async () => {
    const { headers } = await send("http://headers.test/", token);
    expect(headers).toMatchObject({ [HSTS]: "max-age=31536000", "x-frame-options": "DENY" });
    expect((await send("http://backend.test/", token)).headers[HSTS]).toBe("max-age=31536000");
  });

  test("closes a listener on which it cannot be checked", async () => {
    expect(await greeting(connect(target(1)))).not.toBe("shell");
  });

  test("is named by explain", () => {
    const [{ policies, outcomes }] = askerOf(objects)("http://lifted.test/").answers;
    expect(policies[0]).toMatchObject({ object: "ProxyProfile/infra/own", target: "GatewayClass/wakegate enforced" });
    expect(policies[0].fields.toSorted()).toEqual(["deny", "jwt", "rateLimit", "responseHeaders"]);
    expect(outcomes).toMatchObject([{ status: 401 }]);
  });
});

describe("an IngressClass's policy", async () => {
  const parameters = { apiGroup: "wakegate.dev", kind: "ProxyProfile", name: "own", namespace: "infra" };
  const { send, reach } = await serve(
    [
      ingressClass("wakegate", { parameters }),
      profile(
        { policy: { defaults: { addresses: { allow: ["127.1.0.0/16"] } }, enforced: set("x-class", "1") } },
        "infra",
      ),
      ...[web, tlsSecret("own", await keyPair("secure.test")), ingress("plain", "web")],
      ingress("annotated", "web", { "allowlist-source-range": STRANGER }),
      ingress("secure", "web", { "allowlist-source-range": "127.0.0.0/8" }, { tls: tls("own", "secure.test") }),
      policy("secure", "Ingress/secure", { jwt: { providers: [corp.provider()] } }),
    ],
    OWN_PROXY,
  );

  test("holds for its Ingresses, whose annotations override the defaults", async () => {
    expect(await reach("http://plain.test/", from(STRANGER))).toBe(403);
    expect((await send("http://annotated.test/", from(STRANGER))).headers).toMatchObject({ "x-class": "1" });
    expect(await reach("http://annotated.test/", from(STRANGER))).toBe("web");
  });

  test("nobody is asked for credentials before the redirect to HTTPS", async () => {
    expect([await reach("http://secure.test/"), await reach("https://secure.test/")]).toEqual([308, 401]);
  });
});
