import { expect, test } from "vitest";
import { parseAddress } from "../../../cli/verify/address.ts";
import { planProbes } from "../../../cli/verify/probes.ts";
import { samplesOf } from "../../../cli/verify/samples.ts";
import { ingress, rule, tls } from "../../core/translate/inputs/ingress/fixtures.ts";

const urls = (...ingresses) => planProbes(ingresses, ["http"]).probes.map(({ host, path }) => host + path);

test.each([
  ["/api(/|$)(.*)", ["/api", "/api/", "/api/x"]],
  ["/(users|teams)/[0-9]{3}$", ["/users/111", "/teams/111"]],
  ["^/v\\d+/[^/]+\\.(?:png|css)", ["/v1/x.png", "/v1/x.css"]],
  ["/(?!api|admin)(.*)", ["/", "/x"]],
  ["/a++b", ["/ab"]],
  ["/(a)\\1", []],
  ["/(", []],
  ["/a$b", []],
])("the paths for the pattern %s", (pattern, paths) => {
  expect(samplesOf(pattern)).toEqual(paths);
});

test("a pattern with many branches gets a few paths", () => {
  expect(samplesOf(`/(${Array.from({ length: 500 }, (_, at) => `${at}x`).join("|")})`)).toHaveLength(8);
});

test("each host is asked for its root, its paths, and a path below each prefix", () => {
  const rules = [rule("*.shop.test", { "/api/": "web", "Exact /é?": "web" }), rule(undefined, { "Exact /any": "web" })];
  expect(urls(ingress("app", { rules }))).toEqual([
    "wakegate-verify.invalid/",
    "wakegate-verify.invalid/any",
    "wakegate-verify.shop.test/",
    "wakegate-verify.shop.test/%C3%A9%3F",
    "wakegate-verify.shop.test/api/",
    "wakegate-verify.shop.test/api/wakegate-verify",
  ]);
});

test("one Ingress's rewrite makes a pattern of another's path on that host", () => {
  const rewriting = ingress("a", { host: "h.test", paths: { "Exact /a": "web" }, nginx: { "rewrite-target": "/" } });
  expect(urls(rewriting, ingress("b", { host: "h.test", paths: { "/b[0-9]": "web" } }))).toContain("h.test/b1");
});

test("aliases, the www twin and a snippet's locations are asked for too", () => {
  const nginx = {
    "server-alias": "old.test, ~^regex$",
    "from-to-www-redirect": "true",
    "server-snippet": "location = /metrics { deny all; } location ~* \\.env$ { deny all; } location @x { return 404; }",
  };
  expect(urls(ingress("app", { paths: { "Exact /": "web" }, nginx }))).toEqual(
    ["app.test", "old.test", "www.app.test"].flatMap((host) =>
      ["/", "/.env", "/metrics", "/wakegate-verify.env"].map((path) => host + path),
    ),
  );
});

test("CORS is asked about from an allowed and a foreign origin", () => {
  const nginx = { "enable-cors": "true", "cors-allow-origin": "https://*.shop.test, https://b.test" };
  const { probes } = planProbes([ingress("app", { paths: { "Exact /": "web" }, nginx, tls: tls("s") })], ["https"]);
  const origin = "https://wakegate-verify.shop.test";
  expect(probes.map((probe) => [probe.method, probe.origin, probe.hasCertificate])).toEqual(
    ["GET", "OPTIONS"].flatMap((method) => [undefined, origin].map((from) => [method, from, true])),
  );
});

test("what no request can be made for is told", () => {
  const unreadable = ingress("b", { paths: { "/(a)\\1": "web" }, nginx: { "use-regex": "true" } });
  expect(planProbes([ingress("a", { rules: "none" }), unreadable], ["http"]).gaps).toEqual([
    expect.stringMatching(/^Ingress\/shop\/a: spec.rules/),
    "Ingress/shop/b: found no path that matches /(a)\\1",
  ]);
});

test.each([
  ["LB.example", "lb.example", { http: 80, https: 443 }],
  ["192.0.2.1:30080,30443", "192.0.2.1", { http: 30080, https: 30443 }],
  ["2001:db8::1", "2001:db8::1", { http: 80, https: 443 }],
  ["[2001:db8::1]:81,444", "2001:db8::1", { http: 81, https: 444 }],
  ["http://lb.example:8080/", "lb.example", { http: 8080 }],
  ["https://lb.example", "lb.example", { https: 443 }],
])("the address %s", (text, host, ports) => {
  expect(parseAddress("--old", text)).toEqual({ host, ports });
});

test.each([
  "",
  "lb:8080",
  "lb:0,1",
  "lb:80,65536",
  "http://lb:1,2",
  "https://ann:hunter2@lb",
  "lb/x",
  "[1:]",
  "ftp://lb",
])("%j is no address", (text) => {
  expect(() => parseAddress("--old", text)).toThrow(/^--old must be HOST, [^@]*$/);
});
