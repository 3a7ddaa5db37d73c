import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { request } from "node:https";
import { expect, test } from "vitest";
import { keyPair, tlsSecret } from "../../../support/certificates.ts";
import { filters, gateway, HTTP, https, listenerSet, redirect, route, translated } from "../../../support/fixtures.ts";
import { inotifyInstances, startPod } from "../../../support/pod.ts";

const NAMES = Array.from({ length: 2_000 }, (_, at) => `site${String(at).padStart(4, "0")}`);
/** A Gateway or a ListenerSet holds at most 64 listeners. */
const PER_SET = 50;

const FIRST = await keyPair(`${NAMES[0]}.test`);
const TEMPLATE = new X509Certificate(FIRST.chain).raw.toString("latin1");

/** Issuing so many takes long, and nothing here checks a signature. So each is the first under another name. */
function secretFor(name) {
  const chain = new X509Certificate(Buffer.from(TEMPLATE.replaceAll(NAMES[0], name), "latin1")).toString();
  return tlsSecret(name, { ...FIRST, chain });
}

test("a Gateway serves 2,000 certificates by server name, with fewer than 32 subscriptions", {
  timeout: 240_000,
}, async () => {
  const sets = Map.groupBy(NAMES, (_, at) => `set${Math.floor(at / PER_SET)}`);
  const { proxies, diagnostics } = translated([
    gateway([HTTP], { allowedListeners: { namespaces: { from: "Same" } } }),
    ...[...sets].flatMap(([set, names]) => [
      listenerSet(
        set,
        names.map((name) => https(name, `${name}.test`)),
      ),
      route(set, {
        parentRefs: [{ kind: "ListenerSet", name: set }],
        rules: [filters(redirect({ hostname: "b.test" }))],
      }),
    ]),
    ...NAMES.map(secretFor),
  ]);
  expect(diagnostics.filter(({ severity }) => severity === "error")).toEqual([]);
  const [{ envoy, services }] = proxies;
  const { ports } = services[0].spec;
  const pod = await startPod();
  const revision = pod.offer(envoy);
  await expect.poll(pod.report, { timeout: 180_000, interval: 250 }).toEqual({ loaded: revision });

  expect(inotifyInstances(pod.envoyPid())).toBeLessThan(32);
  const port = ports.find((entry) => entry.port === 443).targetPort;
  async function check(name) {
    const host = `${name}.test`;
    const options = { host: pod.address, port, servername: host, headers: { host }, rejectUnauthorized: false };
    const [response] = await once(request({ ...options, agent: false }).end(), "response");
    expect([response.statusCode, response.socket.getPeerCertificate().subject.CN]).toEqual([302, host]);
    response.resume();
  }
  for (const names of sets.values()) await Promise.all(names.map(check));
});
