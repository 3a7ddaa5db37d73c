import * as fc from "fast-check";
import { expect, test } from "vitest";
import { DEFAULTED_ANNOTATIONS, proxyProfileSpecSchema } from "../../core/translate/index.ts";
import { ingress, ingressClass, tls } from "../core/translate/inputs/ingress/fixtures.ts";
import { keyPair, tlsSecret } from "../support/certificates.ts";
import { service, translated } from "../support/fixtures.ts";
import { SEED, sized } from "../support/soak.ts";
import { firstRefused } from "./validate.ts";
import * as v from "./values.ts";

const { maybe, one, shape, some } = v;
const names = one("X-A", "x-a", "Host", "Server", "Content-Length", "x-envoy-a", "_", "constructor", "Set-Cookie");
const value = fc.oneof(v.text, v.joined(one("$host", "$status", "$service_name", "$nope", "$", "%", "%REQ(a)%", " ")));
const headers = maybe(fc.dictionary(names, value, { maxKeys: 3 }));
const entries = maybe(
  some(
    fc.oneof(
      v.text,
      v.looseRegex.map((pattern) => `~${pattern}`),
      one("", "~*a", "~a)|(b", "~\\Qa"),
    ),
  ),
);
const settings = shape({
  annotationDefaults: fc.dictionary(one(...DEFAULTED_ANNOTATIONS), fc.oneof(v.text, v.cidr, one("0", "1", "true")), {
    maxKeys: 3,
  }),
  hsts: maybe(shape({ maxAgeSeconds: one(0, Number.MAX_SAFE_INTEGER), preload: fc.boolean() })),
  headers: shape({ request: headers, response: headers, hide: maybe(some(names)) }),
  blockedUserAgents: entries,
  blockedReferers: entries,
  corsCredentialsForAnyOrigin: maybe(fc.boolean()),
  httpsRedirect: maybe(
    shape({ status: one(301, 302, 307, 308), exceptPaths: some(one("/", "/a")), listedHostsOnly: one(true, false) }),
  ),
});

test("Envoy takes whatever a class's settings for Ingresses become", { timeout: 600_000 }, async () => {
  const certificate = tlsSecret("own", await keyPair("app.test"));
  const drawn = await fc.sample(settings, { seed: SEED, numRuns: sized(60, 1_000) });
  const valid = drawn.filter((each) => proxyProfileSpecSchema.safeParse({ ingress: each }).success);
  expect(valid.length).toBeGreaterThan(drawn.length / 4);
  const metadata = { namespace: "infra", name: "odd" };
  const parameters = { apiGroup: "wakegate.dev", kind: "ProxyProfile", scope: "Namespace", ...metadata };
  const common = [
    ingressClass("wakegate", { parameters }),
    service("web"),
    certificate,
    ingress("app", { tls: tls("own", "app.test") }),
  ];
  const configurations = valid.map((each) => {
    const profile = { apiVersion: "wakegate.dev/v1alpha1", kind: "ProxyProfile", metadata, spec: { ingress: each } };
    return translated([...common, profile]).proxies[0].envoy;
  });
  expect((await firstRefused(configurations))?.reason).toBeUndefined();
});
