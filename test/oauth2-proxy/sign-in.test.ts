// A real oauth2-proxy, laid out as ingress-nginx's documentation has it, in front of a real OpenID provider.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { afterAll, describe, expect, test, vi } from "vitest";
import { classWithIngress, ingress, inNamespace, OWN_PROXY, tls } from "../core/translate/inputs/ingress/fixtures.ts";
import { loopbackAddress } from "../support/backends.ts";
import { keyPair, tlsSecret } from "../support/certificates.ts";
import { service } from "../support/fixtures.ts";
import { CLIENT_SECRET, startProvider } from "../support/provider.ts";
import { backends, serve } from "../support/serve.ts";
import { userAgent } from "../support/user-agent.ts";

const provider = await startProvider(["https://app.shop.test", "https://sso.shop.test"]);

async function startOauth2Proxy(name: string, more: Record<string, string>) {
  const address = loopbackAddress();
  const flags = {
    "http-address": `${address}:8080`,
    provider: "oidc",
    "oidc-issuer-url": provider.issuer,
    "client-id": "shop",
    "client-secret": CLIENT_SECRET,
    "code-challenge-method": "S256",
    scope: "openid email groups",
    "cookie-secret": "0123456789abcdef0123456789abcdef",
    "email-domain": "*",
    "insecure-oidc-allow-unverified-email": "true",
    upstream: "file:///dev/null",
    "reverse-proxy": "true",
    "set-xauthrequest": "true",
    ...more,
  };
  const options = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
  const child = spawn("oauth2-proxy", options, { stdio: ["ignore", "ignore", "inherit"] });
  afterAll(() => void child.kill());
  await once(child, "spawn");
  await vi.waitFor(() => fetch(`http://${address}:8080/ping`), { timeout: 60_000, interval: 100 });
  return service(name, { clusterIP: address });
}

const [own, central] = await Promise.all([
  startOauth2Proxy("oauth2-proxy", { "cookie-refresh": "1s" }),
  startOauth2Proxy("central", { "cookie-domain": ".shop.test", "whitelist-domain": ".shop.test" }),
]);
const certificate = tlsSecret("tls", await keyPair("*.shop.test"));
const on = (host: string) => ({ host, tls: tls("tls", host) });
const DOCUMENTED = {
  "auth-url": "https://$host/oauth2/auth",
  "auth-signin": "https://$host/oauth2/start?rd=$escaped_request_uri",
  "auth-response-headers": "X-Auth-Request-Email",
};

const { translation, open } = await serve(
  [
    ...(await backends("web")),
    own,
    certificate,
    ...[central, certificate].map((each) => inNamespace("auth", each)),
    ...classWithIngress({ authHosts: ["central.auth.svc"] }),
    ingress("app", { ...on("app.shop.test"), nginx: DOCUMENTED }),
    ingress("oauth2-proxy", { ...on("app.shop.test"), paths: { "/oauth2": "oauth2-proxy" } }),
    ingress("admin", {
      ...on("app.shop.test"),
      paths: { "/admin": "web" },
      nginx: { ...DOCUMENTED, "auth-url": "https://$host/oauth2/auth?allowed_groups=the-team-of-ann-0" },
    }),
    ingress("sso", { ...on("sso.shop.test"), namespace: "auth", paths: { "/oauth2": "central" } }),
    ...Object.entries({
      wiki: "https://sso.shop.test/oauth2/auth",
      docs: "http://central.auth.svc.cluster.local:8080/oauth2/auth",
    }).map(([name, url]) =>
      ingress(name, {
        ...on(`${name}.shop.test`),
        nginx: { ...DOCUMENTED, "auth-url": url, "auth-signin": "https://sso.shop.test/oauth2/start" },
      }),
    ),
  ],
  OWN_PROXY,
);

const APP = "https://app.shop.test";

async function signedIn(user: string) {
  const browser = userAgent(open);
  await browser.visit(`${APP}/`, { user });
  return browser;
}

test("every Ingress is served without a warning", () => {
  expect(translation.diagnostics).toEqual([]);
});

describe("beside the application", () => {
  test("a stranger signs in, and comes back to the page as who they are", async () => {
    const browser = userAgent(open);
    const first = await browser.send(`${APP}/a?b=1&c=2`);
    expect([first.status, first.location]).toEqual([302, `${APP}/oauth2/start?rd=%2Fa%3Fb%3D1%26c%3D2`]);
    const { received } = await browser.visit(first.location, {
      headers: { "x-auth-request-email": "root@example.test" },
    });
    expect(received).toMatchObject({ url: "/a?b=1&c=2", headers: { "x-auth-request-email": "ann@example.test" } });
  });

  test.each(["ann", "large"])("the session of %s is refreshed, and the new cookies work", async (user) => {
    const browser = await signedIn(user);
    const before = browser.cookiesFor(APP);
    provider.grants.length = 0;
    await vi.waitFor(async () => expect((await browser.send(APP)).headers["set-cookie"]).toBeDefined(), {
      timeout: 30_000,
      interval: 200,
    });
    expect(provider.grants).toContain("refresh_token");
    expect(browser.cookiesFor(APP)).not.toBe(before);
    expect(browser.cookiesFor(APP).includes("_oauth2_proxy_1=")).toBe(user === "large");
    expect((await browser.send(APP)).received.headers["x-auth-request-email"]).toBe(`${user}@example.test`);
  });

  test("a user outside the group is refused, whatever the path's spelling", async () => {
    const [ann, bob] = [await signedIn("ann"), await signedIn("bob")];
    expect((await ann.send(`${APP}/admin`)).status).toBe(200);
    for (const path of ["/admin", "//admin", "/admin;x"]) expect((await bob.send(APP + path)).status).not.toBe(200);
    expect([(await bob.send(`${APP}/admin`)).status, (await bob.send(APP)).status]).toEqual([403, 200]);
  });

  test("a forged cookie, or one that signed out, leads to the sign-in", async () => {
    expect((await userAgent(open).send(APP, { headers: { cookie: "_oauth2_proxy=a|1|b" } })).status).toBe(302);
    const browser = await signedIn("ann");
    await browser.send(`${APP}/oauth2/sign_out`);
    expect((await browser.send(APP)).location).toContain("/oauth2/start");
  });
});

test.each(["wiki", "docs"])("a central one in another namespace signs in to %s", async (name) => {
  const [browser, page] = [userAgent(open), `https://${name}.shop.test/page?a=1`];
  const back = await browser.visit(page, { until: `//${name}.shop.test/page` });
  expect(back.location).toBe(page);
  // This browser keeps a cookie for the host that set it, and not for its domain.
  const { received } = await browser.send(page, { headers: { cookie: browser.cookiesFor("https://sso.shop.test/") } });
  expect(received.headers["x-auth-request-email"]).toBe("ann@example.test");
});
