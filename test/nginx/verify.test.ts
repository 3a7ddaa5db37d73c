import { expect, test } from "vitest";
import { verify } from "../../cli/verify/verify.ts";
import { ingress, ingressClass, secret, tls } from "../core/translate/inputs/ingress/fixtures.ts";
import { profile } from "../core/translate/proxy/world.ts";
import { keyPair, tlsSecret } from "../support/certificates.ts";
import { backends, serve } from "../support/serve.ts";
import { runNginx } from "./nginx.ts";

const [web] = await backends("web");
const PASS = `proxy_pass http://${web.spec.clusterIP}:8080;`;
const USERS = "ann:{PLAIN}secret";
const pairs = {
  shop: await keyPair("shop.test"),
  teams: await keyPair("*.teams.test"),
  renewed: await keyPair("*.teams.test"),
  fake: await keyPair("ingress.local", { subject: "CN=Kubernetes Ingress Controller Fake Certificate" }),
};

const of = (name: string, options = {}) => ingress(name, { ingressClassName: "nginx", ...options });
const alike = [
  of("shop", { tls: tls("shop", "shop.test") }),
  of("admin", {
    host: "shop.test",
    paths: { "/admin": "web" },
    nginx: { "auth-type": "basic", "auth-secret": "users", "auth-realm": "Staff" },
  }),
  of("api", {
    paths: { "ImplementationSpecific /v[0-9]+(/|$)(.*)": "web" },
    nginx: { "use-regex": "true", "rewrite-target": "/$2" },
  }),
  of("moved", { nginx: { "permanent-redirect": "https://shop.test/new" } }),
];
/** Each has something in nginx that shows on no Ingress. */
const [listed, teams] = [of("listed"), of("teams", { host: "*.teams.test", tls: tls("teams", "*.teams.test") })];

const nginx = await runNginx(
  (listen) => {
    const server = (name: string, pair: string, rest: string) => `server {
      server_name ${name}; listen ${listen}; listen ${listen.replace(/\d+$/, "8443")} ssl;
      ssl_certificate ${pair}.pem; ssl_certificate_key ${pair}.pem;
      ${pair === "fake" ? "" : "if ($scheme = http) { return 308 https://$host$request_uri; }"}
      ${rest}
    }`;
    const guarded = `auth_basic Staff; auth_basic_user_file users; ${PASS}`;
    return [
      server("_", "fake", "return 404;"),
      server(
        "shop.test",
        "shop",
        `location /admin/ { ${guarded} } location = /admin { ${guarded} } location / { ${PASS} }`,
      ),
      server(
        "api.test",
        "fake",
        `location ~* "^/v[0-9]+(/|$)(.*)" { rewrite "(?i)/v[0-9]+(/|$)(.*)" /$2 break; ${PASS} } location / { return 404; }`,
      ),
      server("moved.test", "fake", "return 301 https://shop.test/new;"),
      server("listed.test", "fake", `location / { allow 10.0.0.0/8; deny all; ${PASS} }`),
      server("*.teams.test", "teams", `location / { add_header Strict-Transport-Security max-age=31536000; ${PASS} }`),
    ].join("\n");
  },
  {
    users: USERS,
    ...Object.fromEntries(Object.entries(pairs).map(([name, { chain, key }]) => [`${name}.pem`, chain + key])),
  },
);

const parameters = { apiGroup: "wakegate.dev", kind: "ProxyProfile", name: "own", namespace: "infra" };
const shadow = await serve(
  [
    ingressClass("nginx", { controller: "k8s.io/ingress-nginx" }),
    ingressClass("wakegate", { parameters }),
    profile({ ingress: { adopt: { class: "nginx", mode: "Shadow" } } }, "infra"),
    ...[web, secret("users", { auth: USERS }), tlsSecret("shop", pairs.shop), tlsSecret("teams", pairs.renewed)],
    ...[...alike, listed, teams],
  ],
  { gatewayName: "nginx" },
);

const run = (ingresses) =>
  verify(ingresses, {
    old: { host: nginx.host, ports: { http: nginx.port, https: 8443 } },
    new: { host: shadow.target(80).host, ports: { http: shadow.target(80).port, https: shadow.target(443).port } },
    schemes: ["http", "https"],
    concurrency: 8,
    timeoutMs: 20_000,
  });
const told = ({ findings }) =>
  findings.flatMap(({ kind, aspect, url }) => (kind === "note" ? [] : `${kind} ${aspect} ${url}`));

test("nginx and the shadow agree on certificates, redirects, passwords and patterns", async () => {
  const result = await run(alike);
  expect([told(result), result.verdict, result.requests, result.agreed]).toEqual([[], "same", 20, 14]);
});

test("an address list that only nginx has is a guard that is lost", async () => {
  expect(told(await run([listed]))).toEqual([
    "guard status http://listed.test/",
    "guard status http://listed.test/wakegate-verify",
  ]);
});

test("a wildcard host shows another certificate, and the missing HSTS", async () => {
  expect(told(await run([teams]))).toEqual(
    ["/", "/wakegate-verify"].flatMap((path) =>
      ["certificate", "strict-transport-security"].map(
        (aspect) => `difference ${aspect} https://wakegate-verify.teams.test${path}`,
      ),
    ),
  );
});
