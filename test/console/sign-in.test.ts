import { chromium } from "playwright-core";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { forward, startListener } from "../../infra/local/sockets.ts";
import { gateway, route, to } from "../support/fixtures.ts";
import { policy } from "../support/policies.ts";
import { startProvider } from "../support/provider.ts";
import { backends, serve } from "../support/serve.ts";
import { launchOptions } from "./browser.ts";

/** A load balancer, which sends new connections to this proxy. */
let chosen;
const connections = new Set();
const front = await startListener("127.0.0.1", 0, (socket) => {
  connections.add(socket);
  const { host, port } = chosen.target(80);
  forward(socket, host, port);
});
afterAll(front.close);

function use(proxy) {
  chosen = proxy;
  for (const socket of connections) socket.destroy();
}

// Chromium does not take the second for a secure origin, so it would drop a Secure cookie there.
const [local, plain] = ["localhost", "shop.test"].map((host) => `http://${host}:${front.port}`);
const provider = await startProvider([`${local}/app`, `${plain}/app`]);
const objects = [
  gateway(),
  ...(await backends("web")),
  ...provider.objects,
  route("app", { rules: [to("web", "/app")] }),
  route("bye", { rules: [to("web", "/bye")] }),
  policy("app", "app", { oidc: { ...provider.oidc, signedOutUrl: `${local}/bye` } }),
];
const first = await serve(objects);

const NAMES = "--host-resolver-rules=MAP shop.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.*";
const browser = await chromium.launch(await launchOptions(NAMES, "--no-proxy-server"));
afterAll(() => browser.close());

async function signIn(url: string, user = "ann") {
  use(first);
  provider.grants.length = 0;
  const page = await browser.newPage();
  onTestFinished(() => page.close());
  await page.goto(url);
  await page.locator("input").fill(user);
  await page.getByText("Sign in").click();
  await page.waitForURL(url);
  return page;
}

/** Who the backend takes a script of the page for, or else the status. */
const userOf = (page) =>
  page.evaluate(async () => {
    const response = await fetch("/app/me");
    return response.ok ? (await response.json()).headers["x-email"] : response.status;
  });

test("a user signs in, stays signed in on another proxy, and signs out at the provider too", async () => {
  const page = await signIn(`${local}/app/orders?open=1`);
  expect(await userOf(page)).toBe("ann@example.test");
  expect(await page.evaluate(() => document.cookie)).toBe("");

  // It is translated anew, with no table, and shares nothing with the first.
  for (const proxy of [await serve(objects.toReversed(), { until: onTestFinished }), first]) {
    use(proxy);
    expect(await userOf(page)).toBe("ann@example.test");
  }
  expect(provider.grants).toEqual(["authorization_code"]);

  await page.goto(`${local}/app/oauth2/sign-out`);
  await page.getByText("Sign out").click();
  await page.waitForURL(`${local}/bye`);
  expect(await userOf(page)).toBe(401);
  await page.goto(`${local}/app`);
  expect(page.url()).toContain(`${provider.issuer}/interaction/`);
});

test("a session with large tokens is renewed when they expire, also without TLS", async () => {
  provider.settings.tokenSeconds = 3;
  const page = await signIn(`${plain}/app`, "large");
  provider.settings.tokenSeconds = 3600;
  const users = new Set();
  await expect.poll(async () => users.add(await userOf(page)) && provider.grants).toContain("refresh_token");
  expect(await userOf(page)).toBe("large@example.test");
  expect([...users]).toEqual(["large@example.test"]);
  expect(provider.grants.filter((grant) => grant === "authorization_code")).toHaveLength(1);
});
