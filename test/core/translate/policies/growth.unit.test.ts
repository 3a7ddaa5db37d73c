import { describe, expect, test } from "vitest";
import { renderFiles } from "../../../../core/delivery/bundle.ts";
import { gateway, HTTP, oidc, service, site, to, translated } from "../../../support/fixtures.ts";
import { policy } from "../../../support/policies.ts";
import { secret } from "../inputs/ingress/fixtures.ts";
import { classWith } from "../proxy/world.ts";

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const ranges = (count) => times(count, (index) => `10.${index >> 8}.${index & 255}.0/24`);
const origins = (count) => times(count, (index) => `https://site-${index}.example.com`);
const hash = `{SHA}${"A".repeat(27)}=`;

/** Each gives a policy's fields, and the objects that those name, at 1 or 10 times a usual size. */
const FEATURES = {
  addresses: (scale) => [{ addresses: { allow: ranges(20 * scale), deny: ["10.0.0.7"] } }],
  oidc: (scale) => [
    { oidc: { ...oidc, scopes: times(3 * scale, (index) => `a-rather-long-scope-${index}`) } },
    secret("client", { "client-secret": "s" }),
  ],
  jwt: (scale) => [
    {
      jwt: {
        providers: [
          {
            name: "corp",
            audiences: times(scale, (index) => `${index}`.repeat(60)),
            keys: { url: "http://web.shop.svc:8080/keys" },
          },
        ],
      },
    },
  ],
  apiKeys: (scale) => [
    { apiKeys: { secretRefs: [{ name: "keys" }] } },
    secret(
      "keys",
      Object.fromEntries(times(10 * scale, (index) => [`client-${index}`, `key-${index}-${"k".repeat(32)}`])),
    ),
  ],
  basicAuth: (scale) => [
    { basicAuth: { secretRefs: [{ name: "users" }] } },
    secret("users", { auth: times(10 * scale, (index) => `user-${index}:${hash}`).join("\n") }),
  ],
  authorization: (scale) => [
    {
      authorization: {
        rules: times(4 * scale, (index) => ({
          action: "Allow",
          addresses: ranges(5),
          headers: [{ name: "x-team", values: [`${index}`] }],
        })),
      },
    },
  ],
  csrf: (scale) => [{ csrf: { additionalOrigins: origins(5 * scale) } }],
  grpcWeb: (scale) => [{ grpcWeb: { enabled: true, cors: { allowOrigins: origins(5 * scale) } } }],
  errorPages: (scale) => [{ errorPages: [{ statuses: [503], body: "sorry ".repeat(200 * scale) }] }],
  directResponse: (scale) => [{ directResponse: { status: 503, body: "closed ".repeat(50 * scale) } }],
};

const LAYERS = {
  "a Gateway": (fields) => [policy("wide", "Gateway/edge", fields)],
  "one of two listeners": (fields) => [policy("wide", "Gateway/edge/http", fields)],
};

function bytesOf(hosts, objects) {
  const listeners = [HTTP, { ...HTTP, name: "apart", hostname: "apart.example" }];
  const ports = [80, 8080].map((port) => ({ name: `p${port}`, port }));
  const routes = times(hosts, (index) => site(`host-${index}`, to("web")));
  const { proxies, diagnostics } = translated([gateway(listeners), service("web", { ports }), ...routes, ...objects]);
  expect(diagnostics.filter(({ severity }) => severity === "error")).toEqual([]);
  return Object.values(renderFiles(proxies[0].envoy)).join("").length;
}

/** What one more host adds to the configuration. */
const perHost = (objects) => (bytesOf(200, objects) - bytesOf(100, objects)) / 100;

describe.each(Object.keys(FEATURES))("%s at ten times its size takes no more for each host", (name) => {
  test.each(Object.keys(LAYERS))("on %s", (layer) => {
    const [usual, large] = [1, 10].map((scale) => {
      const [fields, ...named] = FEATURES[name](scale);
      return perHost([...LAYERS[layer](fields), ...named]);
    });
    expect(large).toBeLessThan(usual + 100);
  });
});

test("nor does a list that the class enforces", () => {
  const [usual, large] = [20, 200].map((count) =>
    perHost(classWith({ policy: { enforced: { addresses: { allow: ranges(count) } } } })),
  );
  expect(large).toBe(usual);
});
