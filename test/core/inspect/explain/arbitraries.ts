import * as fc from "fast-check";
import {
  createdIn,
  gateway,
  HTTP,
  https,
  passthrough,
  redirect,
  rewrite,
  route,
  streamRoute,
  to,
} from "../../../support/fixtures.ts";
import { policy } from "../../../support/policies.ts";
import { exposure } from "../../translate/inputs/exposure/fixtures.ts";
import { ingress, SHARING_EDGE, secret, tls } from "../../translate/inputs/ingress/fixtures.ts";
import { staticRoute, toService } from "../../translate/inputs/static-route/fixtures.ts";
import { classWith } from "../../translate/proxy/world.ts";
import { accessFields } from "./access-arbitraries.ts";
import { responseFields } from "./response-arbitraries.ts";
import { signIn } from "./sign-in-arbitraries.ts";

// Routes and requests draw on the same few words, so that they often meet and often compete.
const one = fc.constantFrom;
const rarely = (value, odds = 4) =>
  fc.oneof({ arbitrary: fc.constant(undefined), weight: odds }, { arbitrary: value, weight: 1 });
const some = (item, minLength, maxLength) => fc.array(item, { minLength, maxLength, size: "max" });
const record = (shape) => fc.record(shape, { noNullPrototype: true });

const HOSTS = ["a.test", "b.test", "x.a.test", "y.x.a.test", "in.test", "x.in.test", "y.x.in.test"];
const hostname = one(...HOSTS, "*.a.test", "*.in.test", "*.test");
const plainPath = one("/", "/a", "/a/", "/a/b", "/ab", "/b", "/A", "/%7Ea", "/a%2Fb", "/b/a/b");
const pattern = one("/a.*", "/[ab]+/?", "(?i)/a/b", "/a|/b", ".*/b", "/(unclosed");
const service = one("one", "two", "three");
const year = one(2020, 2021, 2022);

const condition = (...names) =>
  fc.oneof(
    record({ name: one(...names), value: one("1", "2", "1,2", "a%20b", "https") }),
    record({ name: one(...names), type: one("RegularExpression"), value: one("\\d", ".*", "1.*", ".+2") }),
  );
const match = record({
  path: fc.oneof(
    record({ type: one("PathPrefix", "PathPrefix", "Exact"), value: plainPath }),
    record({ value: plainPath }),
    record({ type: one("RegularExpression"), value: pattern }),
  ),
  method: rarely(one("GET", "POST", "OPTIONS")),
  headers: rarely(some(condition("x-a", "X-B", "x-forwarded-proto"), 1, 2), 3),
  queryParams: rarely(some(condition("q", "Q"), 1, 2)),
});

const pathChange = fc.oneof(
  record({ type: one("ReplaceFullPath"), replaceFullPath: one("/", "/new", "/n ew/", "/new?k=v", "/\\1") }),
  record({ type: one("ReplacePrefixMatch"), replacePrefixMatch: one("", "/", "/new", "/new/") }),
);
const redirection = record({
  scheme: rarely(one("http", "https"), 1),
  hostname: rarely(one("to.test"), 2),
  port: rarely(one(80, 443, 8443), 2),
  path: rarely(pathChange, 1),
  statusCode: one(301, 302, 308),
});
const rewriting = record({ hostname: rarely(one("inner.test"), 1), path: rarely(pathChange, 1) }).map(rewrite);
const cors = record({ allowOrigins: one(["https://a.test"], ["https://*.a.test"], ["*"]) });
const CUSTOM = { type: "ExtensionRef", extensionRef: { group: "x.test", kind: "Login", name: "x" } };

const backendRef = record({
  name: fc.oneof(service, service, service, one("absent", "one")),
  port: one(8080),
  weight: one(1, 1, 3, 0),
  filters: rarely(some(rewriting, 1, 1), 6),
});
const withCors = (filter) =>
  fc
    .tuple(filter, rarely(cors, 2))
    .map(([first, allowed]) => [first, allowed && { type: "CORS", cors: allowed }].filter(Boolean));
const ruleOf = (rest) => record({ matches: some(match, 1, 2), ...rest });
const rule = fc.oneof(
  { weight: 8, arbitrary: ruleOf({ filters: withCors(rarely(rewriting, 1)), backendRefs: some(backendRef, 1, 2) }) },
  { weight: 3, arbitrary: ruleOf({ filters: withCors(redirection.map(redirect)) }) },
  { weight: 1, arbitrary: ruleOf({ filters: one([CUSTOM], []) }) },
);
const parentRefs = some(
  record({ name: one("edge"), sectionName: rarely(one("http", "narrow", "tls", "absent")) }),
  1,
  1,
);
const httpRoute = record({ parentRefs, hostnames: some(hostname, 0, 2), rules: some(rule, 1, 4) });

const grpcRule = record({
  matches: some(record({ method: one({ service: "a" }, { service: "a", method: "b" }, { method: "b" }) }), 0, 1),
  backendRefs: one([{ name: "rpc", port: 8080 }], [{ name: "rpc", port: 8080 }], [{ name: "absent", port: 8080 }]),
});

const ingressSpec = record({
  host: one("in.test", "*.in.test", "x.in.test", "b.test"),
  paths: fc.dictionary(
    one("/", "/a", "Exact /a/b", "ImplementationSpecific /b", "ImplementationSpecific /a(/|$)(.*)"),
    service,
    {
      minKeys: 1,
      maxKeys: 3,
    },
  ),
  nginx: some(
    one(
      { "rewrite-target": "/$2" },
      { "rewrite-target": "/new$1" },
      { "use-regex": "true" },
      { "force-ssl-redirect": "true" },
      { "app-root": "/a" },
      { "permanent-redirect": "https://$host/moved$request_uri" },
      { "temporal-redirect": "$scheme://$http_host/soon" },
      { "upstream-vhost": "inner.test" },
      { "enable-cors": "true" },
      { affinity: "cookie", "affinity-mode": "persistent" },
      { "upstream-hash-by": "$request_uri", "limit-connections": "100" },
      { "whitelist-source-range": "127.0.1.0/24" },
      { "auth-type": "basic", "auth-secret": "users" },
      { "auth-type": "basic", "auth-secret": "absent" },
    ),
    0,
    2,
  ).map((all) => Object.assign({}, ...all)),
  tls: rarely(one(tls("edge", "in.test")), 2),
  year,
});
const canary = one({ "canary-weight": "50" }, { "canary-by-header": "x-a", "canary-by-header-value": "1" });

const addresses = one(
  { allow: ["127.0.1.0/24"] },
  { deny: ["127.0.1.2"] },
  { allow: ["127.0.0.0/8"], deny: ["127.0.2.0/24"] },
  { allow: ["bad"] },
);
const policySpec = record({
  target: one(
    "r0",
    "r1",
    "r2",
    "Ingress/i0",
    "StaticRoute/static",
    "Gateway/edge/narrow",
    "Gateway/edge/tls",
    "Gateway/edge/pass",
  ),
  addresses,
  ...accessFields,
  ...responseFields,
  basicAuth: rarely(one({ secretRefs: [{ name: "users" }] }, { secretRefs: [] }), 6),
  // Explain tries no key, so the only value that requests give this parameter is the right one.
  apiKeys: rarely(one({ secretRefs: [{ name: "keys" }], from: [{ query: "Q" }] }, { secretRefs: [] }), 3),
  oidc: signIn,
});

// A class's Secrets would need a grant, and one mistake there closes all.
const classLevel = rarely(
  record({ ...accessFields, ...responseFields, addresses: rarely(one({ deny: ["127.0.1.2"] })) }),
  3,
).filter((level) => level?.directResponse?.status !== 204);

const LISTENERS = [
  HTTP,
  { ...HTTP, name: "narrow", hostname: "*.a.test" },
  { ...HTTP, name: "alt", port: 8080, hostname: "*.test" },
  https("tls", "*.a.test", "edge"),
  passthrough("pass", "*.pass.test"),
];
const extraListeners = fc.subarray([
  https("any", undefined, "edge"),
  https("exact", "x.a.test", "edge"),
  https("keyless", "b.test", "absent"),
  { ...HTTP, name: "only-b", hostname: "b.test" },
]);

/** Every kind of route on the Gateway `edge`, as an API server would send them. */
export const routeSet = record({
  listeners: extraListeners,
  clientAddress: one(
    {},
    {},
    { trustedHops: 1 },
    { trustedHops: 1, trustedSources: ["127.0.1.1"] },
    { header: "X-Client", trustedSources: ["127.0.1.0/24"] },
  ),
  mergeSlashes: one(false, false, true),
  routes: some(fc.tuple(httpRoute, year), 4, 8),
  grpc: record({ hostnames: some(hostname, 0, 1), rules: some(grpcRule, 1, 2) }),
  ingresses: some(ingressSpec, 2, 4),
  canary,
  fixed: fc.tuple(
    hostname,
    fc.oneof(
      service.map(toService),
      record({ redirect: record({ scheme: one("https"), path: rarely(one("/new"), 1) }) }),
    ),
  ),
  policies: some(policySpec, 0, 3),
  ofClass: record({ defaults: classLevel, enforced: classLevel }),
  streamHost: one("db.pass.test", "*.pass.test"),
})
  .map(
    ({
      listeners,
      clientAddress,
      mergeSlashes,
      routes,
      grpc,
      ingresses,
      canary,
      fixed,
      policies,
      streamHost,
      ofClass,
    }) => [
      ...classWith({ clientAddress, http: { mergeSlashes }, policy: ofClass }),
      gateway([...LISTENERS, ...listeners]),
      SHARING_EDGE,
      secret("keys", { ann: "1" }),
      secret("users", { auth: "ann:{PLAIN}opensesame" }),
      ...routes.map(([spec, created], index) => route(`r${index}`, spec, createdIn(created))),
      { ...route("calls", grpc), kind: "GRPCRoute" },
      ...ingresses.map((spec, index) => ingress(`i${index}`, spec)),
      ingress("canary", {
        ...ingresses[0],
        tls: undefined,
        year: 2023,
        nginx: { canary: "true", ...canary },
        paths: { [Object.keys(ingresses[0].paths)[0]]: "three" },
      }),
      staticRoute("static", { hosts: [fixed[0]], ...fixed[1] }, createdIn(2021)),
      exposure("exposed", { serviceRef: { name: "two", port: 8080 }, host: "exposed.a.test" }),
      streamRoute("TLSRoute", "through", "pass", { sealed: 1 }, { hostnames: [streamHost] }),
      // A Service without a ready pod, whose requests go to a fallback.
      route("spared", { hostnames: ["b.test"], rules: [to("empty", "/ab")] }),
      policy("spare", "spared", { fallback: { service: { name: "two", port: 8080 } } }),
      ...policies.map(({ target, ...spec }, index) => policy(`p${index}`, target, spec)),
    ],
  )
  .map((objects) => JSON.parse(JSON.stringify(objects)));

const host = fc.oneof(
  { weight: 6, arbitrary: one(...HOSTS) },
  {
    weight: 1,
    arbitrary: one("A.Test", "X.IN.test", "a.test.", "other.example", "exposed.a.test", "db.pass.test", "x.pass.test"),
  },
);
const oddSegment = one(
  "",
  ".",
  "..",
  "%2e",
  "%2E%2e",
  "%61",
  "%7ea",
  "~a",
  "a%2Fb",
  "a%2fb",
  "a;v=1",
  "..;",
  "a\\b",
  "%5C",
  "%zz",
  "%",
  "%25",
  "%C3%a9",
  "%20",
  "a+b",
  "{a}",
  "a|b^",
  '"<`>',
  "[a]",
  "a:@!$&'()*,=",
);
const segment = fc.oneof(
  { weight: 3, arbitrary: one("a", "a", "b", "b", "ab", "A") },
  { weight: 1, arbitrary: oddSegment },
);
const header = fc.oneof(
  fc.tuple(one("x-a", "X-A", "x-b"), one("1", "1", "2", "1,2", "")).map((pair) => [pair]),
  one([
    ["x-a", "1"],
    ["x-a", "2"],
  ]),
);

export const request = record({
  origin: one(
    "http://*",
    "http://*",
    "http://*",
    "http://*:80",
    "http://*:8080",
    "https://*",
    "https://*:443",
    "https://*:80",
    "http://*:443",
  ),
  host,
  hostHeader: rarely(fc.tuple(host, one("", ":81")), 8),
  segments: some(segment, 0, 3),
  query: rarely(some(one("q=1", "q=2", "Q=1", "q", "q=", "q=a%20b", "q=%31", "%71=1", "", "r=/../a?"), 0, 3), 1),
  method: one("GET", "GET", "POST", "OPTIONS"),
  headers: some(header, 0, 2),
  extras: fc.subarray(
    [
      ["x-forwarded-proto", "https"],
      ["x-forwarded-for", "127.0.2.9, 127.0.1.2"],
      ["x-client", "127.0.2.9"],
      ["content-type", "application/grpc"],
      ["access-control-request-method", "PUT"],
    ],
    { maxLength: 2 },
  ),
  site: rarely(one("https://a.test", "https://x.a.test"), 1),
  isPreflight: one(false, false, false, false, false, true),
  clientAddress: one("127.0.1.1", "127.0.1.1", "127.0.1.2", "127.0.2.1"),
}).map(({ origin, host, hostHeader, segments, query, method, headers, extras, site, isPreflight, clientAddress }) => ({
  url: `${origin.replace("*", host)}/${segments.join("/")}${query ? `?${query.join("&")}` : ""}`,
  method: isPreflight ? "OPTIONS" : method,
  headers: [
    ...headers.flat(),
    ...(isPreflight ? [["access-control-request-method", "PUT"]] : extras),
    ...(site ? [["origin", site]] : []),
    ...(hostHeader ? [["host", hostHeader.join("")]] : []),
  ],
  clientAddress,
}));
