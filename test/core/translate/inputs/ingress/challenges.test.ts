import { describe, expect, test } from "vitest";
import { ISSUER_CERTIFICATE, keyPair, tlsSecret } from "../../../../support/certificates.ts";
import { backends, serve } from "../../../../support/serve.ts";
import { listen } from "../../../../support/servers.ts";
import { streamBackend, tlsGreeting } from "../../../../support/streams.ts";
import {
  classWithIngress,
  ingress,
  ingressClass,
  inNamespace,
  OWN_PROXY,
  rule,
  secret,
  tls,
  told,
} from "./fixtures.ts";

const ACME = "/.well-known/acme-challenge";
const TOKEN = `${ACME}/Lo-qX_7`;
const SOLVER = "cm-acme-http-solver-x7";
const services = await backends("web", "api", SOLVER);
const judge = await listen("judge", (_request, response) => response.writeHead(401).end());
const BASIC = { "auth-type": "basic", "auth-secret": "users" };

/** The annotations of a host's Ingress, and what a stranger gets from it over HTTP. */
const HOSTS = Object.entries({
  mutual: [{ "auth-tls-secret": "shop/ca", "auth-tls-match-cn": "CN=ann", "ssl-redirect": "false" }, 400],
  redirected: [{ "auth-tls-secret": "shop/ca" }, 308],
  password: [{ ...BASIC, "ssl-redirect": "false" }, 401],
  asking: [{ "auth-url": "http://judge.shop.svc:8080/", "ssl-redirect": "false" }, 401],
  forced: [{ "force-ssl-redirect": "true" }, 308],
  moved: [{ "permanent-redirect": "https://elsewhere.test", "ssl-redirect": "false" }, 301],
  regex: [{ ...BASIC, "use-regex": "true", "ssl-redirect": "false" }, 401],
  rewritten: [{ "rewrite-target": "/app" }, 308],
  encrypted: [{ "backend-protocol": "HTTPS", "upstream-vhost": "inner.test" }, 308],
  refused: [{ "enable-modsecurity": "true" }, 503],
  denying: [{ "configuration-snippet": "deny all;", "ssl-redirect": "false" }, 403],
  dotless: [{ "server-snippet": "location ~ /\\. { deny all; }\nlocation ~ ^/(x|$) { return 403; }" }, 403],
  answering: [{ "server-snippet": "return 410;" }, 410],
  passthrough: [{ "ssl-passthrough": "true" }, 308],
}).flatMap(([kind, [nginx, refusal]]) =>
  ["own", "in-place"].flatMap((how) =>
    ["Exact", "ImplementationSpecific"].map((pathType) => {
      const name = `${kind}-${how}-${pathType}`.toLowerCase();
      return { name, host: `${name}.tls.test`, nginx, refusal, how, challenge: { [`${pathType} ${TOKEN}`]: SOLVER } };
    }),
  ),
);

/** As cert-manager writes it. */
function solverFor(name: string, host: string, paths = { [`Exact ${TOKEN}`]: SOLVER }, rest = {}) {
  return ingress(`${name}-solver`, {
    host,
    paths,
    year: 2021,
    nginx: { "whitelist-source-range": "0.0.0.0/0,::/0" },
    ...rest,
  });
}

const inPlace = (rest = { "/": "web" }) => ({ [`Exact ${TOKEN}`]: SOLVER, ...rest });
const ONLY_2 = { "whitelist-source-range": "127.0.0.2" };

const { translation, target, send, reach } = await serve(
  [
    ingressClass(),
    ...services,
    inNamespace("team", services[2]),
    judge,
    await streamBackend("vault", { tls: true }),
    tlsSecret("tls", await keyPair("*.tls.test")),
    secret("ca", { "ca.crt": ISSUER_CERTIFICATE }),
    secret("users", { auth: "ann:{SHA}5en6G6MezRroT3XKqkdPOmY/BfQ=" }),
    ...HOSTS.flatMap(({ name, host, nginx, how, challenge }) => {
      const paths = { ...(how === "in-place" && challenge), "/": "web" };
      const main = ingress(name, { host, nginx, paths, tls: tls("tls", host) });
      return how === "own" ? [main, solverFor(name, host, challenge)] : [main];
    }),
    ingress("first", { tls: tls("not-issued", "first.test"), nginx: { "auth-tls-secret": "shop/ca" } }),
    solverFor("first", "first.test", undefined, {
      ingressClassName: undefined,
      annotations: { "kubernetes.io/ingress.class": "wakegate" },
    }),
    ingress("listed", { nginx: ONLY_2 }),
    solverFor("listed", "listed.test", undefined, { namespace: "team" }),
    ingress("listed-in-place", { paths: inPlace(), nginx: { ...ONLY_2, ...BASIC } }),
    ingress("unreadable", { paths: inPlace(), nginx: { "whitelist-source-range": "office" } }),
    ingress("stable"),
    ingress("canary", {
      host: "stable.test",
      paths: inPlace({ "/": "api" }),
      nginx: { canary: "true", "canary-by-header": "x-try" },
    }),
    ingress("vault", { paths: inPlace({ "/v1": "vault" }), nginx: { "ssl-passthrough": "true" } }),
    ingress("grown", {
      rules: [rule("grown.tls.test"), rule("added.test", inPlace({}))],
      tls: tls("tls", "grown.tls.test"),
      nginx: { "auth-tls-secret": "shop/ca" },
    }),
    ingress("named", { nginx: { "server-alias": "alias.test", "from-to-www-redirect": "true" } }),
    solverFor("alias", "alias.test"),
    solverFor("www", "www.named.test"),
    ingress("certbot", { paths: { [ACME]: "api", "/": "web" }, nginx: BASIC }),
    ingress("pattern", { paths: { [`${ACME}/(.*)`]: "api" }, nginx: { ...BASIC, "use-regex": "true" } }),
    ingress("leading", { paths: { [`${ACME}/(.*)`]: "api" }, nginx: { ...BASIC, "rewrite-target": "/$1" } }),
    ingress("unserved", { paths: { [ACME]: "api" }, nginx: { "enable-modsecurity": "true" } }),
    ingress("none", { nginx: BASIC }),
  ],
  OWN_PROXY,
);

describe.each(HOSTS)("$name", ({ name, host, refusal, how }) => {
  test("the challenge reaches the solver as it was sent, and nothing else gets in", async () => {
    const { headers, received } = await send(`http://${host}${TOKEN}`);
    expect([headers["x-backend"], received?.url, received?.headers.host]).toEqual([SOLVER, TOKEN, host]);
    expect(await reach(`http://${host}/`)).toBe(refusal);
    // Below the challenges' path there is no redirect to HTTPS, which guards nothing.
    const disguised = refusal === 308 ? [] : [`${TOKEN}%2F..%2F..%2F..%2Fx`, `${TOKEN}/..;/x`];
    for (const path of [`${TOKEN}/../../../x`, ...disguised]) {
      expect([refusal, 400]).toContain(await reach(`http://${host}${path}`));
    }
    if (how === "own") expect(told(translation, `${name}-solver`)).toEqual([]);
  });
});

test("a host that asks for client certificates can get its first certificate, and an address", async () => {
  expect([await reach(`http://first.test${TOKEN}`), await reach("http://first.test/")]).toEqual([SOLVER, 308]);
  expect(told(translation, "first")).toEqual([expect.stringMatching(/^InvalidCertificateRef: /)]);
  expect(told(translation, "first-solver")).toEqual([]);
});

test.each([
  ["listed", "127.0.0.1", SOLVER],
  ["listed-in-place", "127.0.0.1", 403],
  ["listed-in-place", "127.0.0.2", SOLVER],
  ["unreadable", "127.0.0.2", 503],
])(
  "only the address lists of the rule's own Ingress count: %s from %s gives %s",
  async (name, localAddress, outcome) => {
    expect(await reach(`http://${name}.test${TOKEN}`, { localAddress })).toBe(outcome);
  },
);

test("a challenge that its own Ingress's list guards is warned of", () => {
  expect(told(translation, "listed-in-place")).toEqual([expect.stringMatching(/^ChallengeGuarded: /)]);
});

test("a challenge's rule changes nothing else of the Ingress or the host that it joins", async () => {
  for (const host of ["stable.test", "vault.test", "added.test", "alias.test", "www.named.test"]) {
    expect(await reach(`http://${host}${TOKEN}`)).toBe(SOLVER);
  }
  expect(await reach("http://stable.test/", { headers: { "x-try": "always" } })).toBe("api");
  expect(await tlsGreeting(target(443), "vault.test")).toBe("vault as vault.backend.test");
  expect([await reach("http://alias.test/"), await reach("http://www.named.test/")]).toEqual(["web", 308]);
  expect(["canary", "vault", "grown", "named"].flatMap((name) => told(translation, name))).toEqual([]);
});

test.each([
  ["GET", `certbot.test${TOKEN}`, "api"],
  ["POST", `certbot.test${TOKEN}`, 401],
  ["GET", `certbot.test${ACME}/`, 401],
  ["GET", `certbot.test${TOKEN}/more`, 401],
  ["GET", `certbot.test${TOKEN}.php`, 401],
  ["GET", `pattern.test${TOKEN}`, "api"],
  ["GET", `leading.test${ACME}/admin`, 401],
  ["GET", `unserved.test${TOKEN}`, 503],
  ["GET", `none.test${TOKEN}`, 401],
  ["POST", `password-in-place-exact.tls.test${TOKEN}`, 401],
  ["GET", `password-in-place-exact.tls.test${ACME}/other`, 401],
])("only a GET of a token passes, by a rule for challenges: %s %s gives %s", async (method, url, outcome) => {
  expect(await reach(`http://${url}`, { method })).toBe(outcome);
});

describe("under a class with a sign-in for all", async () => {
  const { reach } = await serve(
    [
      ...classWithIngress({
        globalAuth: { url: "http://judge.shop.svc:8080/" },
        annotationDefaults: { "whitelist-source-range": "127.0.0.1" },
      }),
      ...services,
      judge,
      ingress("own"),
      solverFor("own", "own.test"),
      ingress("in-place", { paths: inPlace() }),
    ],
    OWN_PROXY,
  );

  test.each(["own", "in-place"])("%s lets only its challenge in", async (name) => {
    const paths = [TOKEN, "/", `${ACME}/other`];
    expect(await Promise.all(paths.map((path) => reach(`http://${name}.test${path}`)))).toEqual([SOLVER, 401, 401]);
  });

  test("cert-manager's own Ingress lifts the class's address list, for itself alone", async () => {
    const from = { localAddress: "127.0.0.2" };
    expect([await reach(`http://own.test${TOKEN}`, from), await reach("http://own.test/", from)]).toEqual([
      SOLVER,
      403,
    ]);
  });
});
