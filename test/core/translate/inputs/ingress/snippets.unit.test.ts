import { expect, test } from "vitest";
import { compareTraffic } from "../../../../../core/traffic/compare.ts";
import { service, translated } from "../../../../support/fixtures.ts";
import { askerOf } from "../../../inspect/explain/ask.ts";
import { tableOf } from "../../../traffic/tables.ts";
import { ingress, ingressClass, inNamespace, noted, told } from "./fixtures.ts";

const objectsWith = (nginx, paths = { "/": "web", "/api": "web" }) => [
  ingressClass(),
  service("web"),
  ingress("app", { nginx, paths }),
];
const toldOf = (nginx) => told(translated(objectsWith(nginx)), "app");

test.each([
  ["server", "\n\ninclude extra.conf;", 'Line 3, "include": It is not supported'],
  ["server", "location /a {\n  if ($a) {\n    return 403; } }", 'Line 2, "if": The variable $a is not supported'],
  ["server", "location /a { location /a/b {\nroot /etc; } }", 'Line 2, "root"'],
  ["server", "location @named { return 404; }", "A named location"],
  ["server", "location /a {}\nlocation ^~ /a {}", 'Line 2, "location": Another location has the same path'],
  ["server", "location = /api { return 404; }", "A rule of Ingress/shop/app has the same path"],
  ["server", "location ! /a {}", "Its modifier"],
  ["server", "location /a;", "It needs a block"],
  ["server", "location ~ (a {}", 'lacks a ")"'],
  ["server", "location ~ (a)\\1 {}", "has \\1, which is not supported"],
  ["server", "location ~ (?<!a)b {}", "lookbehind"],
  ["server", "location ~ a(?!b)c {}", "lookahead"],
  ["server", "location ~ a(?!b|c) {}", "lookahead"],
  ["server", 'if ($request_uri ~ "^[^?]*//") { return 404; }', "a doubled slash"],
  ["server", 'if ($request_uri !~ "/{2,}") { break; }', "a doubled slash"],
  ["server", 'location ~ "(a{100}){100}" {}', "more than 1000 times"],
  ["server", 'location ~ "(abcde){1000}" {}', "over 4096 characters"],
  ["server", "if ($arg_a) { add_header a b; }", "outside a location"],
  ["server", "satisfy any;", "only at the top of a configuration-snippet"],
  ["server", "location /a { proxy_pass http://web.team.svc.cluster.local; }", "a Service of its own namespace"],
  ["server", "location /a { proxy_pass http://example.com; }", "a Service of its own namespace"],
  ["server", "location /a { proxy_pass http://web.shop$http_a; }", "a Service of its own namespace"],
  ["server", "location ~ /a { proxy_pass http://web.shop:8080/b; }", "no path"],
  ["configuration", "proxy_pass http://web.shop:8080;", "has one already"],
  ["configuration", 'set $proxy_upstream_name "team-web-80";', "$proxy_upstream_name cannot be set"],
  ["configuration", "set $http_authorization a;", "cannot be set"],
  ["configuration", "if ($arg_a) { deny all; }", '"deny": nginx does not allow it here'],
  ["configuration", "if ($arg_a) { if ($arg_b) {} }", "nginx does not allow it here"],
  ["configuration", "if (-f $uri) {}", "no files"],
  ["configuration", "if ($arg_a > 1) {}", "Its operator"],
  ["configuration", "if ($arg_a = $arg_b) { return 403; }", "two parts of the request"],
  ["configuration", "if ($ssl_cipher = a) { return 403; }", "cannot test $ssl_cipher"],
  ["configuration", "if ($http_x_forwarded_for = a) { return 403; }", "cannot test $http_x_forwarded_for"],
  ["configuration", "deny 10.0.0.0/33;", '"deny": "10.0.0.0/33" is neither'],
  ["configuration", "return 99;", "a status from 200 to 599"],
  ["configuration", "return 200 $uri;", "A body cannot hold"],
  ["configuration", "rewrite ^ /a finally;", "Its flag"],
  ["configuration", "\nrewrite ^/(.*)\\.html$ /$1 last;", 'Line 2, "rewrite": What happens next depends on a text'],
  ["configuration", `set $a 12345678; ${"set $a $a$a;".repeat(12)}`, "grows too long"],
])("a %s-snippet with %j closes its Ingress", (kind, text, message) => {
  const annotation = `${kind}-snippet`;
  const all = toldOf({ [annotation]: text });
  expect(all).toEqual([expect.stringMatching(new RegExp(`^NotServed: .*/${annotation} cannot be honoured. Line`))]);
  expect(all[0]).toContain(message);
});

test("conditions that multiply end at the limit on branches", () => {
  const each = Array.from({ length: 20 }, (_, at) => `if ($http_a${at} = 1) { set $a "\${a}${at}"; }`);
  const text = `set $a "";${each.join("")} return 302 /$a;`;
  expect(toldOf({ "configuration-snippet": text })).toEqual([expect.stringContaining("more than 4000 branches")]);
});

test.each([
  `if ($uri ~ "a.{300}(b?){200}c") { return 403; }`,
  `set $a ${"a".repeat(100)}; if ($a ~ "((a?)(a?)(a?)(a?)){900}c") { return 403; }`,
])("costly patterns end at the limit on work: %#", (line) => {
  const all = toldOf({ "configuration-snippet": line.repeat(200) });
  expect(all).toEqual([expect.stringContaining("takes too long to work out")]);
});

test("a namespace's costly snippets share a limit, which spares its ordinary ones and other namespaces", () => {
  const costly = `set $a ${"a".repeat(100)}; if ($a ~ "((a?)(a?)(a?)(a?)){900}c") { return 403; }`.repeat(200);
  const large = Array.from({ length: 100 }, (_, at) => `rewrite ^/old/page-${at}$ /new permanent;`).join("");
  const made = (name: string, text: string, rest = {}) => ingress(name, { nginx: { "server-snippet": text }, ...rest });
  const translation = translated([
    ...[ingressClass(), service("web"), inNamespace("team", service("web"))],
    ...["a", "b", "c", "d"].map((name) => made(name, costly)),
    made("older", large, { year: 2019 }),
    made("younger", large, { year: 2021 }),
    made("ordinary", "location ~* ^/(metrics|admin) { deny all; }", { year: 2021 }),
    made("theirs", large, { year: 2021, namespace: "team" }),
  ]);
  for (const name of ["d", "younger"])
    expect(told(translation, name)).toEqual([expect.stringMatching(/Line 1, .*the snippets of its namespace/)]);
  expect(["older", "ordinary", "theirs"].flatMap((name) => told(translation, name))).toEqual([]);
});

test("a range that is cut into too many pieces ends at the limit on work", () => {
  const holes = Array.from({ length: 500 }, (_, at) => `allow 2001:db8:${at}::1;`).join("");
  const objects = objectsWith({ "server-snippet": `${holes}\ndeny ::/0;` }, { "/a": "web", "/b": "web", "/c": "web" });
  expect(told(translated(objects), "app")).toEqual([expect.stringMatching(/Line 2, "deny": .* takes too long/)]);
});

test("hundreds of redirects get one route each", () => {
  const lines = Array.from({ length: 500 }, (_, at) => `rewrite ^/old/page-${at}$ /new/${at} permanent;`);
  const objects = objectsWith({ "server-snippet": lines.join("\n") });
  const translation = translated(objects);
  const [host] = translation.proxies[0].envoy.routeTables[0].virtual_hosts.filter(({ name }) => name === "app.test");
  expect(told(translation, "app")).toEqual([]);
  expect(host.routes.filter(({ name }) => name.startsWith("Ingress/"))).toHaveLength(502);
});

test.each([
  [{ "whitelist-source-range": "10.0.0.0/8", "configuration-snippet": "deny 10.0.0.1;" }, '"deny": As in nginx'],
  [{ "denylist-source-range": "10.0.0.1", "server-snippet": "deny all;" }, '"deny": As in nginx'],
  [{ "use-regex": "true", "server-snippet": "location /metrics { deny all; }" }, '"location": As in nginx'],
])("a guard that nginx would pass over gives a warning: %j", (nginx, message) => {
  expect(toldOf(nginx)).toEqual([expect.stringContaining(`has a directive without effect. Line 1, ${message}`)]);
});

test.each([
  ["server_tokens", "off"],
  ["client_body_timeout", "1h"],
  ["ignore_invalid_headers", "off"],
])("%s %s changes nothing, and gives a note", (name, value) => {
  const translation = translated(objectsWith({ "server-snippet": `${name} ${value};` }));
  expect(told(translation, "app")).toEqual([]);
  expect(noted(translation, "app")).toEqual([expect.stringContaining(`Line 1, "${name}"`)]);
});

test("explain tells why a snippet answers", () => {
  const ask = askerOf(objectsWith({ "server-snippet": "location /metrics { deny all; }" }));
  expect(ask("http://app.test/metrics").answers[0].outcomes[0].text).toBe("403: a snippet denies all clients");
});

test("explain refuses a spelling that would get past a rewrite", () => {
  const ask = askerOf(objectsWith({ "server-snippet": "rewrite ^/a/b /hidden last;" }));
  expect(ask("http://app.test/a%2Fb").answers[0].outcomes[0].status).toBe(400);
});

test("diff tells of a new condition, and hides a value that lets a request in", () => {
  const [before, after] = [
    { "ssl-redirect": "true" },
    { "configuration-snippet": "if ($arg_k != hunter2) { return 403; }" },
  ].map((nginx) => tableOf(objectsWith(nginx)));
  const texts = compareTraffic(before, after).map(({ text }) => text);
  expect(texts).toContainEqual(expect.stringMatching(/app\.test\/api moves from .* to a 403 response/));
  expect(JSON.stringify([after, texts])).toContain("$arg_k");
  expect(JSON.stringify([after, texts])).not.toContain("hunter2");
});
