import { once } from "node:events";
import { readdirSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { pack, renderBundle, unpack } from "../../../core/delivery/bundle.ts";
import { FIXED_SECRET_FILES } from "../../../core/delivery/envoy-config.ts";
import { rekeyed } from "../../../core/delivery/fallback.ts";
import { keyPair, tlsSecret } from "../../support/certificates.ts";
import { gateway, https, site, to, translated } from "../../support/fixtures.ts";
import { inotifyInstances, startPod } from "../../support/pod.ts";
import { policy } from "../../support/policies.ts";
import { backends } from "../../support/serve.ts";
import { secret } from "../translate/inputs/ingress/fixtures.ts";

const [web] = await backends("web");

/** A route with a sign-in for each secret, and one without. */
function proxyWith(secrets: string[], rest = [gateway()]) {
  const guarded = secrets.flatMap((text, at) => [
    secret(`s${at}`, { "client-secret": text }),
    site(`s${at}`, to("web")),
    policy(`s${at}`, `s${at}`, {
      oidc: {
        issuer: "https://login.test",
        authorizationEndpoint: "https://login.test/authorize",
        tokenEndpoint: "http://web.shop.svc:8080/token",
        keys: { url: "http://web.shop.svc:8080/keys" },
        clientId: "shop",
        clientSecret: { name: `s${at}` },
      },
    }),
  ]);
  return translated([...rest, web, site("plain", to("web")), ...guarded]).proxies[0];
}

test("a running pod takes, changes and drops more secrets than it could watch, and logs none of a client's text", async () => {
  const pod = await startPod();
  const port = proxyWith([]).services[0].spec.ports[0].targetPort;
  const statusAt = async (host: string, path = "/") => (await pod.request(path, { port, headers: { host } })).status;
  const files = () => readdirSync(join(pod.work, "xds")).filter((name) => name.startsWith(FIXED_SECRET_FILES));
  await pod.load(proxyWith([]).envoy);
  const watched = inotifyInstances(pod.envoyPid());

  await pod.load(proxyWith(Array.from({ length: 20 }, (_, at) => `secret ${at}`)).envoy);
  expect([await statusAt("s0.test"), await statusAt("s19.test"), files().length]).toEqual([302, 302, 40]);
  expect(inotifyInstances(pod.envoyPid())).toBe(watched);

  // An open stream keeps its route table, and so the subscriptions to files that go and come back.
  const stream = request({ host: pod.address, port, path: "/stream", method: "POST", headers: { host: "plain.test" } });
  onTestFinished(() => void stream.destroy());
  stream.on("error", () => undefined).write("open");
  await once(stream, "response");
  for (const text of ["rotated", "secret 0"]) {
    await pod.load(proxyWith([text]).envoy);
    expect([await statusAt("s0.test"), files().length]).toEqual([302, 2]);
  }

  expect(await statusAt("s0.test", "/oauth2/callback?error=from-the-client")).toBe(401);
  await pod.load(proxyWith([]).envoy);
  expect(pod.log()).not.toMatch(/from-the-client|rejected/);
});

test("a fallback that loses a revoked TLS key keeps the secrets that its routes name", async () => {
  const bundleWith = async (text: string) => {
    const rest = [gateway([https("tls", "*.test")]), tlsSecret("tls", await keyPair("*.test"))];
    return renderBundle(proxyWith([text], rest).envoy);
  };
  const older = await bundleWith("old");
  const fallback = rekeyed(pack(older), await bundleWith("new"));
  const fixedIn = ({ files }) => Object.keys(files).filter((name) => name.startsWith(FIXED_SECRET_FILES));
  expect(fallback.isRekeyed).toBe(true);
  expect(fixedIn(older)).toHaveLength(2);
  expect(fixedIn(unpack(fallback))).toEqual(fixedIn(older));
});
