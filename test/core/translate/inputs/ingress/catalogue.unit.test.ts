import { expect, test, vi } from "vitest";
import { memoize } from "../../../../../core/common/collections.ts";
import { Annotations } from "../../../../../core/translate/inputs/ingress/nginx/annotations.ts";
import { CATALOGUE, ROWS } from "../../../../../core/translate/inputs/ingress/nginx/catalogue.ts";
import { DOCUMENTED, NGINX_NAMES } from "../../../../../core/translate/inputs/ingress/nginx/names.ts";
import { keyPair, tlsSecret } from "../../../../support/certificates.ts";
import { endpointSlice, service, translated } from "../../../../support/fixtures.ts";
import { HTPASSWD } from "../../../../support/htpasswd.ts";
import { profile } from "../../proxy/world.ts";
import { configMap, ingress, ingressClass, noted, secret, tls, told } from "./fixtures.ts";
import { SAMPLES } from "./samples.ts";

const pair = await keyPair("app.test");
const [hash] = Object.values(HTPASSWD);
const parameters = { apiGroup: "wakegate.dev", kind: "ProxyProfile", name: "own", namespace: "shop" };
const pods = [1, 2, 3, 4].map((last) => ({ addresses: [`192.0.2.${last}`] }));
const around = [
  ingressClass("wakegate", { parameters: { ...parameters, scope: "Namespace" } }),
  profile({
    accessLog: { enabled: true },
    tracing: { collector: { service: { name: "other", port: 8080 } } },
    ingress: { globalAuth: { url: "http://other.shop.svc:8080/all" } },
  }),
  service("web"),
  service("other"),
  endpointSlice("web", "web", [{ port: 8080 }], pods),
  tlsSecret("tls", pair),
  secret("authority", { "ca.crt": pair.chain, "tls.crt": pair.chain, "tls.key": pair.key }),
  secret("users", { auth: `ann:${hash}` }),
  secret("by-name", { ann: hash }),
  configMap("headers", { "X-Extra": "1" }),
];

function outcome(nginx: Record<string, string>) {
  // With any one annotation, an Ingress has nginx's defaults.
  const app = ingress("app", { nginx: { unknown: "", ...nginx }, tls: tls("tls", "app.test") });
  const main = ingress("main", {
    host: "app.test",
    year: 2010,
    paths: { "/": "other" },
    nginx: { affinity: "cookie" },
  });
  const hasMain = Object.keys(nginx).some((name) => name.startsWith("canary"));
  const translation = translated([...around, app, ...(hasMain ? [main] : [])]);
  const envoy = JSON.stringify(translation.proxies[0].envoy);
  return { envoy, told: told(translation, "app"), noted: noted(translation, "app") };
}

const outcomeBeside = memoize(outcome);
const namesWith = (support: string) => [...ROWS].filter(([, row]) => row.support === support).map(([name]) => name);
const samples = SAMPLES.flatMap(([beside, own]) =>
  Object.entries(own).map(([name, value]) => ({ name, value, beside })),
);

test("each name of ingress-nginx has exactly one row, and no other name has one", () => {
  const rows = Object.values(CATALOGUE).flat();
  expect(rows.flatMap(({ names }) => names).sort()).toEqual([...NGINX_NAMES].sort());
  expect(rows.flatMap(({ goesWith = [] }) => goesWith).filter((name) => !ROWS.has(name))).toEqual([]);
  expect(DOCUMENTED).toHaveLength(136);
});

test("each name that a reader asks for has a row", () => {
  const read = vi.spyOn(Annotations.prototype, "text");
  for (const [beside, own] of SAMPLES) outcome({ ...beside, ...own });
  const names = new Set(read.mock.calls.map(([name]) => name));
  read.mockRestore();
  expect(names.size).toBeGreaterThan(100);
  expect([...names].filter((name) => !ROWS.has(name))).toEqual([]);
});

test("the samples are those of the honoured rows", () => {
  expect(samples.map(({ name }) => name).sort()).toEqual(namesWith("honoured").sort());
});

test.each(samples)("$name is honoured: it changes the proxy, with no complaint", ({ name, value, beside }) => {
  const [without, withIt] = [outcomeBeside(beside), outcome({ ...beside, [name]: value })];
  expect(withIt.told.filter((line) => !without.told.includes(line) || line.startsWith("NotServed"))).toEqual([]);
  expect(withIt.envoy === without.envoy).toBe(false);
});

test.each(namesWith("needs nothing"))("%s needs nothing: it changes nothing, and gives a note", (name) => {
  const { envoy, told, noted } = outcome({ [name]: "1" });
  expect([envoy === outcome({}).envoy, told]).toEqual([true, []]);
  expect(noted).toContainEqual(expect.stringContaining(`/${name} `));
});

test.each(namesWith("unsupported"))("%s is unsupported: it is never passed over in silence", (name) => {
  const { told, noted } = outcome({ [name]: "1" });
  expect([...told, ...noted]).toContainEqual(expect.stringContaining(`/${name} `));
});
