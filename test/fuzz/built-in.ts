import * as fc from "fast-check";
import { ecKey, ISSUER_CERTIFICATE, keyPair, rsaKey } from "../support/certificates.ts";
import { locationSnippet, oddSnippet, serverSnippet } from "./snippet-flows.ts";
import { HEADER_ANNOTATIONS } from "./snippet-headers.ts";
import * as v from "./values.ts";

const { one, maybe, mostly, seldom, shape, some, distinct, merged } = v;

export const PAIR = await keyPair("*.test");
const PAIRS = [
  PAIR,
  await keyPair("a.test", { keys: rsaKey() }),
  await keyPair("a.test", { keys: rsaKey(1024) }),
  await keyPair("a.test", { keys: ecKey("secp384r1"), expired: true }),
  await keyPair("a.test", { keys: ecKey("secp256k1") }),
  await keyPair("a.test", { subject: "O=Nameless", extensions: [] }),
];
const base64 = (text) => Buffer.from(text).toString("base64");

/** The ways in which a PEM file gets damaged on its way into a Secret. */
const damaged = (pem) =>
  fc.tuple(pem, fc.nat(11), fc.nat(400), v.text).map(([whole, how, at, text]) => {
    const versions = [
      whole.replaceAll("\n", "\r\n"),
      whole.replaceAll("\n", ""),
      whole.slice(0, at),
      whole + whole.slice(0, at),
      text + whole,
      whole + text,
      whole.slice(0, at) + text + whole.slice(at),
      `${whole.slice(0, at)}A${whole.slice(at + 1)}`,
    ];
    return versions[how] ?? whole;
  });
const authority = damaged(one(ISSUER_CERTIFICATE, PAIR.chain, PAIR.key));
const htpasswd = v.joined(
  fc
    .tuple(
      mostly(one("ann", "bob", "#c", " ann"), v.text, 3),
      mostly(one(`{SHA}${"A".repeat(27)}=`), v.text),
      one("\n", "\r\n"),
    )
    .map(([user, hash, end]) => `${user}:${hash}${end}`),
);

const secret = v.object("v1", "Secret", one("k0", "k1"), {
  type: mostly(one("kubernetes.io/tls"), one("Opaque")),
  data: one(...PAIRS).chain(({ chain, key }) =>
    shape({
      "tls.crt": mostly(one(chain), damaged(one(chain)), 1).map(base64),
      "tls.key": mostly(one(key), damaged(one(key, PAIR.key)), 3).map(base64),
      "ca.crt": maybe(authority.map(base64)),
      auth: htpasswd.map(base64),
    }),
  ),
});
const configMap = v.object("v1", "ConfigMap", "c0", { data: shape({ "ca.crt": mostly(authority, maybe(v.text)) }) });

const appProtocol = seldom(
  one("kubernetes.io/h2c", "kubernetes.io/ws", "kubernetes.io/wss", "https", "constructor"),
  2,
);
const ports = fc.tuple(
  shape({ name: "main", port: 8080, appProtocol, targetPort: maybe(one(1, "named")) }),
  shape({ name: "datagrams", port: one(8080, 53), protocol: one("UDP", "SCTP") }),
);
const service = v.object("v1", "Service", one("s0", "s1"), {
  spec: merged(
    shape({ ports }),
    one(
      { clusterIP: "None" },
      { clusterIP: "None", publishNotReadyAddresses: true },
      {},
      { type: "ExternalName", externalName: "a.invalid." },
      { type: "ExternalName", externalName: "127.0.0.1" },
    ),
  ),
});

const endpoints = (...addresses) =>
  some(
    shape({
      addresses: distinct(one(...addresses), 1, 2),
      zone: maybe(mostly(one("a", "b.1"), v.text)),
      conditions: shape({ ready: maybe(fc.boolean()), serving: maybe(fc.boolean()), terminating: maybe(fc.boolean()) }),
    }),
  );
// The API server refuses loopback here. These are reserved for documentation, and no request is ever sent.
const endpointSlice = merged(
  v.object(
    "discovery.k8s.io/v1",
    "EndpointSlice",
    v.objectName,
    {
      ports: distinct(
        shape({
          name: one("main", "main", "datagrams", ""),
          port: mostly(one(1, 65535), one(undefined, 0, 70000, -1), 5),
        }),
        1,
        2,
        v.byName,
      ),
    },
    { labels: shape({ "kubernetes.io/service-name": one("web", "s0", "s1") }) },
  ),
  fc.oneof(
    shape({ addressType: "IPv4", endpoints: endpoints("192.0.2.1", "192.0.2.2") }),
    shape({ addressType: "IPv6", endpoints: endpoints("2001:db8::1", "2001:db8::2") }),
    shape({ addressType: "FQDN", endpoints: endpoints("a.invalid", "b.invalid") }),
  ),
);

const flag = mostly(one("true"), one("false", "T", "yes"));
const number = mostly(one("0", "1", "100", "4294967", "2147483647"), one("-1", "1e3", "9".repeat(30), ""));
const listOf = (item) => some(item, 1).map((all) => all.join(", "));
const url = fc
  .tuple(
    one("https://a.test", "$scheme://$host", "/", "http://[::1]:0"),
    one("", "$request_uri", "/$http_host"),
    v.loosePath,
  )
  .map((parts) => parts.join(""));
const secretName = v.nameAmong("cert", "k0", "odd/k1");
const hostName = mostly(one("alias.test", "*.alias.test", ".A.test", "www.a.test", "*", "10.0.0.1", "a_b."), v.text);
const cipherList = mostly(one("ALL", "HIGH:!ECDHE", "AES128-SHA", "!ALL:ALL", "+:@STRENGTH:SHA+aRSA"), v.text);
const reaching = {
  "upstream-hash-by": maybe(mostly(one("$arg_a$host", "$binary_remote_addr", "%$uri]]", "$namespace", "$1"), v.text)),
  "upstream-hash-by-subset": maybe(flag),
  "upstream-hash-by-subset-size": maybe(number),
  "load-balance": maybe(one("ewma", "round_robin", "chash")),
  "service-upstream": seldom(flag),
};
const FEATURES = [
  { "use-regex": flag },
  {
    "custom-http-errors": maybe(listOf(mostly(one("404", "503", "599", "200"), v.text))),
    "default-backend": maybe(v.nameAmong("web", "s0", "odd/s1")),
    "disable-proxy-intercept-errors": maybe(flag),
  },
  {
    "mirror-target": fc
      .tuple(
        one("http://web.odd.svc:8080", "https://s0.odd.svc:8080", "https://a.invalid.", "https://[2001:db8::1]"),
        mostly(one("", "/", "/%REQ(a)%"), v.loosePath),
        one("", "$request_uri"),
      )
      .map((parts) => parts.join("")),
    "mirror-host": maybe(mostly(one("a.test:99999", "[::1]"), v.text)),
    "mirror-request-body": maybe(one("on", "off")),
  },
  { "proxy-buffer-size": one("61k", "1m", "9g"), "connection-proxy-header": maybe(one("close", "upgrade")) },
  { "enable-access-log": flag, "enable-opentelemetry": flag, "opentelemetry-operation-name": maybe(v.text) },
  { "modsecurity-snippet": seldom(mostly(one("SecRuleEngine DetectionOnly"), v.text)) },
  {
    "rewrite-target": fc.oneof(
      v.loosePath,
      one("/$1", "$2$9", "/\\$1\\", "/%?a=$1%", "https://a.test/$1%", "$uri$http_a"),
    ),
  },
  { "ssl-redirect": flag, "force-ssl-redirect": maybe(flag) },
  { "ssl-passthrough": flag },
  { "app-root": v.loosePath },
  { "permanent-redirect": url, "permanent-redirect-code": maybe(one("300", "304", "308", "999")) },
  { "temporal-redirect": url },
  { "upstream-vhost": mostly(one("a.test:99999", "[::1]", "_"), v.text) },
  { "backend-protocol": mostly(one("HTTPS", "GRPC", "grpcs", "AUTO_HTTP"), v.text) },
  { "proxy-body-size": mostly(one("0", "1", "8m", "4g", "99999999g"), number), "proxy-buffer-size": maybe(number) },
  { "proxy-connect-timeout": number, "proxy-read-timeout": number, "proxy-send-timeout": maybe(number) },
  { "limit-rps": number, "limit-rpm": maybe(number), "limit-burst-multiplier": maybe(one("1", "1000", "0")) },
  {
    "limit-rpm": maybe(number),
    "limit-connections": maybe(number),
    "limit-allowlist": maybe(listOf(v.cidr)),
    "limit-whitelist": seldom(listOf(v.cidr)),
  },
  { "limit-rate": number, "limit-rate-after": maybe(number), "proxy-buffering": "on" },
  {
    "proxy-next-upstream": maybe(mostly(one("off", "timeout", "http_429 non_idempotent", "error  http_403"), v.text)),
    "proxy-next-upstream-tries": maybe(mostly(one("0", "1000"), number)),
    "proxy-next-upstream-timeout": maybe(number),
  },
  reaching,
  { "allowlist-source-range": listOf(v.cidr), "denylist-source-range": maybe(listOf(v.cidr)) },
  {
    affinity: "cookie",
    "session-cookie-name": maybe(v.looseHeaderName),
    "session-cookie-path": maybe(v.loosePath),
    "session-cookie-max-age": maybe(number),
    "session-cookie-expires": maybe(number),
    "session-cookie-domain": seldom(v.text),
    "session-cookie-samesite": maybe(mostly(one("None", "lax"), v.text)),
    "session-cookie-conditional-samesite-none": maybe(flag),
    "session-cookie-change-on-failure": maybe(flag),
    "affinity-mode": maybe(one("persistent", "balanced", "")),
  },
  {
    "enable-cors": flag,
    "cors-allow-origin": maybe(listOf(mostly(one("*", "https://*.a.test", "HTTP://a.test:80"), v.text))),
    "cors-allow-headers": maybe(listOf(v.looseHeaderName)),
    "cors-max-age": maybe(number),
  },
  {
    "auth-type": "basic",
    "auth-secret": secretName,
    "auth-secret-type": seldom(one("auth-map")),
    "auth-realm": v.text,
  },
  {
    "auth-url": fc
      .tuple(
        one(
          "http://web.odd.svc:8080",
          "https://s0.odd.svc.cluster.local:8080",
          "https://a.invalid",
          "http://[2001:db8::1]",
          "https://127.1",
          "https://$host",
          "$scheme://a.test",
          "http://web.odd:8080/$arg_a",
          "http://auth.$http_host:4180",
        ),
        v.loosePath,
      )
      .map((parts) => parts.join("")),
    "auth-signin": maybe(url),
    "auth-signin-redirect-param": seldom(v.text),
    "auth-response-headers": maybe(listOf(v.looseHeaderName)),
    "auth-method": seldom(one("POST", "head", "CONNECT")),
    "auth-request-redirect": seldom(url),
    "auth-proxy-set-headers": seldom(secretName),
    "auth-always-set-cookie": seldom(flag),
    "auth-cache-key": seldom(mostly(one("$remote_user$http_authorization", "$"), v.text)),
    "auth-cache-duration": seldom(mostly(one("200 1h 30m, any 0s", "5m", "200"), v.text)),
    "auth-snippet": seldom(
      fc.oneof(
        fc.tuple(v.looseHeaderName, v.text).map(([name, value]) => `proxy_set_header ${name} "${value}";`),
        one('if ($arg_a != "") { return 204; }', "proxy_pass_request_headers off; proxy_read_timeout 1ms;"),
      ),
    ),
  },
  {
    satisfy: mostly(one("any"), v.text),
    "allowlist-source-range": maybe(listOf(v.cidr)),
    "enable-global-auth": seldom(flag),
  },
  {
    "auth-tls-secret": secretName,
    "auth-tls-match-cn": maybe(v.looseRegex),
    "auth-tls-verify-client": maybe(mostly(one("on", "off", "optional", "optional_no_ca"), v.text)),
    "auth-tls-verify-depth": maybe(number),
    "auth-tls-error-page": maybe(url),
    "auth-tls-pass-certificate-to-upstream": maybe(flag),
  },
  {
    "backend-protocol": one("HTTPS", "GRPCS"),
    "proxy-ssl-secret": secretName,
    "proxy-ssl-verify": maybe(one("on", "off")),
    "proxy-ssl-name": maybe(hostName),
    "proxy-ssl-server-name": maybe(one("on")),
    "proxy-ssl-protocols": maybe(mostly(one("TLSv1.2", "TLSv1.3", "TLSv1 TLSv1.3"), v.text)),
    "proxy-ssl-ciphers": maybe(cipherList),
  },
  // The odd ones are mostly refused, and then reach no proxy.
  {
    "auth-url": one("http://web.odd.svc:8080/check", "https://a.invalid/"),
    "auth-tls-verify-client": maybe(one("off")),
  },
  { "ssl-ciphers": cipherList, "ssl-prefer-server-ciphers": maybe(flag) },
  { "server-alias": listOf(hostName), "from-to-www-redirect": maybe(flag) },
  { "server-snippet": mostly(serverSnippet, oddSnippet, 1), "configuration-snippet": maybe(locationSnippet) },
  { "configuration-snippet": oddSnippet, "preserve-trailing-slash": seldom(flag) },
  ...HEADER_ANNOTATIONS,
  { "configuration-snippet": seldom(v.text), constructor: v.text },
].map(shape);
const canary = shape({
  canary: flag,
  "canary-weight": maybe(number),
  "canary-weight-total": seldom(number),
  "canary-by-header": maybe(v.looseHeaderName),
  "canary-by-header-value": seldom(v.text),
  "canary-by-header-pattern": maybe(v.looseRegex),
  "canary-by-cookie": maybe(v.looseHeaderName),
  "affinity-canary-behavior": seldom(one("legacy", "sticky", "")),
  ...reaching,
});
/** With so many odd values, few Ingresses that have a guard would be served without these. */
const soundGuard = one(
  { "auth-url": "http://web.odd.svc:8080/check" },
  { "auth-type": "basic", "auth-secret": "cert" },
);
const annotations = mostly(
  some(fc.oneof(...FEATURES, { arbitrary: soundGuard, weight: 6 }), 0, 4),
  fc.tuple(canary),
  4,
).map((features) =>
  Object.fromEntries(
    features.flatMap(Object.entries).map(([name, value]) => [`nginx.ingress.kubernetes.io/${name}`, value]),
  ),
);

const backend = shape({
  service: shape({
    name: one("web", "web", "s0", "s1"),
    port: mostly(one({ number: 8080 }, { name: "main" }), one({ number: 1 })),
  }),
});
const ingressPath = fc.oneof(
  shape({ pathType: "Prefix", path: "/", backend }),
  shape({
    pathType: one("Exact", "Prefix"),
    path: mostly(v.path, one("/.well-known/acme-challenge", "/.well-known/acme-challenge/a-1")),
    backend,
  }),
  shape({
    pathType: "ImplementationSpecific",
    path: fc.oneof(v.regex, v.looseRegex, v.text).map((rest) => `/${rest}`),
    backend,
  }),
);
const ingress = v.object(
  "networking.k8s.io/v1",
  "Ingress",
  v.objectName,
  {
    spec: shape({
      ingressClassName: one("wakegate", "on-edge"),
      defaultBackend: seldom(backend),
      tls: maybe(some(shape({ hosts: maybe(some(v.host)), secretName: maybe(one("cert", "k0", "k1")) }))),
      rules: some(
        shape({ host: mostly(one("a.test"), maybe(v.host), 1), http: shape({ paths: some(ingressPath, 1) }) }),
        1,
      ),
    }),
  },
  { annotations },
);

export const BUILT_IN = {
  Secret: secret,
  ConfigMap: configMap,
  Service: service,
  EndpointSlice: endpointSlice,
  Ingress: ingress,
};
