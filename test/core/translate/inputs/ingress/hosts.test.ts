import "reflect-metadata";
import { once } from "node:events";
import { connect } from "node:tls";
import { SubjectAlternativeNameExtension } from "@peculiar/x509";
import { describe, expect, test } from "vitest";
import { ISSUER_CERTIFICATE, keyPair, tlsSecret } from "../../../../support/certificates.ts";
import { gateway, HTTP, https, route, to, translated } from "../../../../support/fixtures.ts";
import { backends, serve } from "../../../../support/serve.ts";
import { askerOf } from "../../../inspect/explain/ask.ts";
import { tableOf } from "../../../traffic/tables.ts";
import {
  classWithIngress,
  ingress,
  inNamespace,
  OWN_PROXY,
  rule,
  SHARING_EDGE,
  secret,
  tls,
  told,
} from "./fixtures.ts";

const services = await backends("web", "api");
const CA = secret("ca", { "ca.crt": ISSUER_CERTIFICATE });
const NO_SNI = { servername: "" };
const [AES128, AES256] = ["ECDHE-ECDSA-AES128-GCM-SHA256", "ECDHE-ECDSA-AES256-GCM-SHA384"];

async function certified(name: string, hosts: string[], namespace = "shop") {
  const extensions = [new SubjectAlternativeNameExtension(hosts.map((value) => ({ type: "dns", value })))];
  return tlsSecret(name, await keyPair(name, { extensions }), namespace);
}

const withDefault = (rest = {}) =>
  classWithIngress({ defaultCertificate: { namespace: "infra", name: "default" } }, rest);

describe("a class with a default certificate", async () => {
  const onDefault = (name: string, rest = {}) => ingress(name, { host: `${name}.apps.test`, ...rest });
  const objects = [
    ...services,
    ...services.map((each) => inNamespace("team", each)),
    ...withDefault(),
    CA,
    inNamespace("team", CA),
    secret("users", { auth: "ann:{SHA}5en6G6MezRroT3XKqkdPOmY/BfQ=" }),
    await certified("default", ["*.apps.test", "*.taken.test"], "infra"),
    await certified("rival", ["*.taken.test"], "team"),
    ingress("settled", { host: "settled.taken.test", tls: tls(undefined) }),
    ingress("rival", { host: "*.taken.test", namespace: "team", year: 2021, tls: tls("rival") }),
    ingress("sweeping", {
      host: "*.apps.test",
      namespace: "team",
      year: 2021,
      nginx: { "ssl-ciphers": AES256, "auth-tls-secret": "ca" },
    }),
    await certified("own", ["own.test", "unlisted.test", "own.apps.test"]),
    await certified("wild", ["*.wild.test"]),
    await certified("narrow", ["narrow.wild.test"]),
    await certified("site", ["site.test", "www.site.test", "alias.test"]),
    ingress("own", { tls: tls("own", "own.test") }),
    ingress("unlisted", { tls: tls("own", "own.test") }),
    ingress("wild", { host: "a.wild.test", tls: tls("wild", "*.wild.test") }),
    ingress("narrow", { host: "narrow.wild.test", tls: tls("narrow") }),
    onDefault("bare", { year: 2019 }),
    onDefault("nameless", { tls: tls(undefined, "nameless.apps.test") }),
    onDefault("waiting", { tls: tls("absent", "waiting.apps.test") }),
    onDefault("mismatched", { tls: tls("wild", "mismatched.apps.test") }),
    ingress("uncovered", { tls: tls(undefined, "uncovered.test") }),
    onDefault("mutual", { tls: tls(undefined), nginx: { "auth-tls-secret": "ca" } }),
    ingress("intruder", {
      host: "bare.apps.test",
      namespace: "team",
      nginx: { "auth-tls-secret": "ca" },
      paths: { "/x": "api" },
    }),
    ingress("vault", { nginx: { "ssl-passthrough": "true" } }),

    onDefault("strong", { nginx: { "ssl-ciphers": "ECDHE+AESGCM:!AES128:DHE" } }),
    onDefault("yielding", { nginx: { "ssl-prefer-server-ciphers": "false" } }),
    onDefault("alien", { nginx: { "ssl-ciphers": "DHE-RSA-AES256-SHA" } }),
    ingress("meddler", {
      host: "own.test",
      namespace: "team",
      year: 2021,
      nginx: { "ssl-ciphers": AES256 },
      paths: { "/x": "api" },
    }),

    ingress("site", {
      tls: tls("site", "site.test"),
      nginx: { "from-to-www-redirect": "true", "server-alias": "Alias.test, plain.test, *.more.test, own.test, ~^x" },
    }),
    ingress("site-admin", {
      host: "site.test",
      paths: { "/admin": "api" },
      nginx: { "auth-type": "basic", "auth-secret": "users" },
    }),
    ingress("site-canary", {
      host: "site.test",
      paths: { "/": "api" },
      nginx: { canary: "true", "canary-by-header": "x-try" },
    }),
    ingress("site-guest", { host: "site.test", namespace: "team", paths: { "/guest": "api" } }),
    ingress("lost", { tls: tls("absent", "gone.test"), nginx: { "server-alias": "lost-too.test" } }),
    ingress("second", { year: 2021, paths: { "/": "api" }, nginx: { "server-alias": "plain.test" } }),
    ingress("long", { host: "www.long.test", nginx: { "from-to-www-redirect": "true" } }),
    ingress("apex", { year: 2019, nginx: { "from-to-www-redirect": "true" } }),
    ingress("apex-www", { host: "www.apex.test", namespace: "team", paths: { "/": "api" } }),
    onDefault("sealed", { nginx: { "auth-tls-secret": "ca", "server-alias": "sealed-too.apps.test" } }),
  ];
  const { translation, target, send, reach } = await serve(objects, OWN_PROXY);

  test.each([
    ["own.test", "own", 308],
    ["unlisted.test", "own", 308],
    ["bare.apps.test", "default", "web"],
    ["nameless.apps.test", "default", 308],
    ["waiting.apps.test", "default", 308],
    ["mismatched.apps.test", "default", 308],
    ["uncovered.test", "default", 308],
    ["settled.taken.test", "default", 308],
    ["other.taken.test", "rival", 308],
    ["alias.test", "site", 308],
    ["lost-too.test", "default", 308],
    ["plain.test", "default", "web"],
  ])("%s has the certificate %s, and HTTP gives %s", async (host, name, plain) => {
    const { certificate, status } = await send(`https://${host}/`);
    expect([certificate.subject.CN, status, await reach(`http://${host}/`)]).toEqual([name, 200, plain]);
  });

  test("only an Ingress that does not get what it asks for is told", () => {
    expect(["bare", "nameless", "unlisted", "mutual"].flatMap((name) => told(translation, name))).toEqual([]);
    expect(told(translation, "waiting")).toEqual([expect.stringMatching(/^InvalidCertificateRef: .*shop\/absent/)]);
    for (const name of ["mismatched", "uncovered"]) {
      expect(told(translation, name)).toEqual([expect.stringMatching(/^CertificateMismatch: .*default certificate/)]);
    }
  });

  test.each([
    ["own.test", "", "web"],
    ["own.test", "balancer.test", "web"],
    ["bare.apps.test", "", "web"],
    ["narrow.wild.test", "", "web"],
    ["narrow.wild.test", "balancer.wild.test", "web"],
    ["own.test", "balancer.wild.test", "web"],
    ["bare.apps.test", "own.test", "web"],
    ["mutual.apps.test", "", 421],
    ["mutual.apps.test", "bare.apps.test", 421],
    ["mutual.apps.test", "mutual.apps.test", 400],
    ["sealed-too.apps.test", "sealed-too.apps.test", 400],
    ["sealed-too.apps.test", "", 421],
    ["vault.test", "", 421],
    ["unknown.test", "", 404],
  ])("%s with the server name %j gives %s, as explain says", async (host, servername, outcome) => {
    expect(await reach(`https://${host}/`, { servername })).toBe(outcome);
    if (outcome === 400) return;
    const [answer] = askerOf(objects)(`https://${servername || "127.0.0.1"}/`, { headers: [["host", host]] }).answers;
    expect(answer.outcomes.map(({ status }) => status ?? "web")).toEqual([outcome]);
  });

  test("a certificate that was shown to one host reaches no other's backend, and a client cannot claim one", async () => {
    const { chain: cert, key } = await keyPair("ann");
    expect(await reach("https://own.test/", { servername: "mutual.apps.test", cert, key })).toBe(421);
    const { received } = await send("https://own.test/", { headers: { "x-forwarded-client-cert": "Hash=1" } });
    expect(received.headers["x-forwarded-client-cert"]).toBeUndefined();
  });

  test("another namespace cannot have a host on the default certificate ask for clients'", () => {
    expect(told(translation, "intruder")).toEqual([expect.stringMatching(/^NotServed: .*auth-tls-secret/)]);
  });

  async function cipherOf(servername: string, offered: string[]) {
    const options = {
      servername,
      ciphers: offered.join(":"),
      maxVersion: "TLSv1.2",
      rejectUnauthorized: false,
    } as const;
    const socket = connect({ ...target(443), ...options });
    const ready = once(socket, "secureConnect").then(() => socket.getCipher().name);
    return ready.catch(() => "none").finally(() => socket.destroy());
  }

  test.each([
    ["bare.apps.test", [AES256, AES128], AES128],
    ["strong.apps.test", [AES128, AES256], AES256],
    ["strong.apps.test", [AES128], "none"],
    ["swept.apps.test", [AES128], "none"],
    ["yielding.apps.test", [AES256, AES128], AES256],
    ["alien.apps.test", [AES128], AES128],
    ["own.test", [AES128], AES128],
  ])("%s takes from %j the cipher %s", async (host, offered, chosen) => {
    expect(await cipherOf(host, offered)).toBe(chosen);
  });

  test.each(["alien", "meddler"])("%s is told that its ciphers are ignored", (name) => {
    expect(told(translation, name)).toEqual([expect.stringMatching(/ssl-ciphers is ignored/)]);
  });

  test.each([
    ["plain.test/", {}, "web"],
    ["a.more.test/", {}, "web"],
    ["plain.test/admin", {}, 401],
    ["plain.test/", { "x-try": "always" }, "api"],
    ["plain.test/guest", {}, "web"],
    ["www.apex.test/", {}, "api"],
  ])("another name has its host's rules, if no rule names it: %s with %j gives %s", async (url, headers, outcome) => {
    expect(await reach(`http://${url}`, { headers })).toBe(outcome);
  });

  test("an alias that is taken or is no host name is warned of", async () => {
    expect(await reach("https://own.test/admin")).toBe("web");
    expect(told(translation, "site")).toEqual([expect.stringMatching(/server-alias is ignored for "~\^x"/)]);
    expect(told(translation, "second")).toEqual([expect.stringMatching(/server-alias is ignored for plain.test/)]);
  });

  test.each([
    ["http://www.site.test/a?b", "http://site.test/a?b", undefined],
    ["https://www.site.test/a?b", "https://site.test/a?b", "site"],
    ["http://long.test/", "http://www.long.test/", undefined],
  ])("%s is redirected to %s", async (url, location, name) => {
    const { status, headers, certificate } = await send(url);
    expect([status, headers.location, certificate?.subject.CN]).toEqual([308, location, name]);
  });
});

test("a default certificate that is missing is reported on the Ingresses that would get it", async () => {
  const own = [await certified("own", ["own.test"]), ingress("own", { tls: tls("own") })];
  const translation = translated([...services, ...withDefault(), ...own, ingress("bare")]);
  expect(told(translation, "bare")).toEqual([expect.stringMatching(/default certificate.*infra\/default does not/)]);
  expect(told(translation, "own")).toEqual([]);
});

describe("a host that spec.tls does not list", async () => {
  const both = await certified("both", ["a.test", "b.test"]);
  const two = (secretName: string) =>
    ingress("two", { rules: [rule("a.test"), rule("b.test")], tls: tls(secretName, "a.test") });
  const overHttp = (objects) =>
    ["a", "b"].map((name) => {
      const [{ outcomes }] = askerOf([...services, both, ...objects])(`http://${name}.test/`).answers;
      return outcomes[0].status ?? "web";
    });

  test("is redirected if a certificate covers it, unless the class says otherwise", () => {
    expect(overHttp([two("both")])).toEqual([308, 308]);
    expect(overHttp([two("both"), ...classWithIngress({ httpsRedirect: { listedHostsOnly: true } })])).toEqual([
      308,
      "web",
    ]);
  });

  test("stays on HTTP while another host's Secret is missing", () => {
    expect(overHttp([two("absent")])).toEqual([308, "web"]);
  });

  test("stays on HTTP if the listener with its certificate does not admit the namespace", () => {
    const allowedRoutes = { namespaces: { from: "Selector", selector: { matchLabels: { team: "other" } } } };
    const edge = gateway([HTTP, { ...https("both", "b.test"), allowedRoutes }]);
    expect(overHttp([two("both"), SHARING_EDGE, edge])).toEqual([308, "web"]);
  });

  test("has the certificate of a younger Ingress that lists it", async () => {
    const nginx = { "auth-tls-secret": "ca" };
    const listing = ingress("b", { tls: tls("b"), paths: { "/b": "api" }, year: 2021, nginx });
    const team = [...services, CA, listing, await certified("b", ["b.test"])].map((each) => inNamespace("team", each));
    expect(told(translated([...services, both, two("both"), ...team]), "b")).toEqual([]);
  });
});

test("an Ingress cannot add to the ciphers that its class lists", async () => {
  const wide = ingress("wide", { nginx: { "ssl-ciphers": "ALL" } });
  const objects = [...withDefault({ tls: { ciphers: [AES256] } }), await certified("default", ["wide.test"], "infra")];
  const [{ envoy }] = translated([...services, ...objects, wide]).proxies;
  expect(new Set(JSON.stringify(envoy.listeners).match(/[\w-]*AES[\w-]+/g))).toEqual(new Set([AES256]));
});

test("diff and the history see a host's ciphers, depth and connections", async () => {
  const nginx = { "ssl-ciphers": AES256, "auth-tls-secret": "ca", "auth-tls-verify-depth": "3" };
  const objects = [...withDefault(), CA, await certified("default", ["a.test"], "infra"), ingress("a", { nginx })];
  const text = JSON.stringify(tableOf([...services, ...objects]));
  for (const words of [`ciphers=${AES256}`, "at most 3", '"also on connections for":"any"'])
    expect(text).toContain(words);
});

describe("a shared Gateway with a listener for every host", async () => {
  const { translation, send, reach } = await serve([
    ...services,
    SHARING_EDGE,
    CA,
    await certified("fallback", ["fallback.test"]),
    await certified("declared", ["*.declared.test"]),
    await certified("own", ["own.test", "mutual.test", "own.declared.test", "a.b.declared.test"]),
    gateway([HTTP, https("fallback", undefined), https("declared", "*.declared.test")]),
    ingress("own", { tls: tls("own"), nginx: { "server-alias": "routed.test" }, paths: { "/": "web", "/own": "web" } }),
    ingress("bare"),
    ingress("mutual", { tls: tls("own"), nginx: { "auth-tls-secret": "ca", "server-alias": "unchecked.test" } }),
    ingress("deep", { host: "a.b.declared.test", tls: tls("own") }),
    route("routed", { hostnames: ["routed.test"], rules: [to("api")] }),
  ]);

  test.each([
    ["own.test", "", "web"],
    ["own.test", "fallback.test", "web"],
    ["own.test", "own.test", "web"],
    ["bare.test", "", "web"],
    ["bare.test", "own.test", 421],
    ["mutual.test", "", 421],
    ["a.b.declared.test", "x.declared.test", "web"],
    ["a.b.declared.test", "", 421],
    ["x.declared.test", "", 421],
  ])("%s with the server name %j gives %s", async (host, servername, outcome) => {
    expect(await reach(`https://${host}/`, { servername })).toBe(outcome);
  });

  test("a client without a server name gets that listener's certificate", async () => {
    expect((await send("https://own.test/", NO_SNI)).certificate.subject.CN).toBe("fallback");
  });

  test("an alias that cannot ask for client certificates admits nobody, and leaves its host served", async () => {
    const { chain: cert, key } = await keyPair("ann");
    expect(await reach("https://mutual.test/", { cert, key })).toBe("web");
    expect([await reach("https://unchecked.test/", { cert, key }), await reach("http://unchecked.test/")]).toEqual([
      400, 400,
    ]);
    expect(told(translation, "mutual")).toEqual([expect.stringMatching(/^AnnotationIgnored: .*unchecked.test/)]);
  });

  test("an alias leaves a route its host", async () => {
    expect(await reach("http://routed.test/own")).toBe("api");
  });
});
