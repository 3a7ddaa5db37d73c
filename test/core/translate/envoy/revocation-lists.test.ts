import { describe, expect, test } from "vitest";
import { parseRevocationLists } from "../../../../core/translate/snapshot/revocation-lists.ts";
import { firstRefused } from "../../../fuzz/validate.ts";
import { authority } from "../../../support/authorities.ts";
import { keyPair, tlsSecret } from "../../../support/certificates.ts";
import { gateway, gatewayVerdicts, https, route, to, translated } from "../../../support/fixtures.ts";
import { backends, serve } from "../../../support/serve.ts";
import { ingress, ingressClass, secret, tls } from "../inputs/ingress/fixtures.ts";
import { classWith, profile, profileRef } from "../proxy/world.ts";

const [root, unlisted, lapsed] = await Promise.all(["root", "unlisted", "lapsed"].map((name) => authority(name)));
const [branch, cutOff] = await Promise.all(["branch", "cut off"].map((name) => authority(name, root)));
const [good, revoked, ofBranch, ofCutOff, ofUnlisted, ofLapsed] = await Promise.all(
  [root, root, branch, cutOff, unlisted, lapsed].map((each) => each.client()),
);
const rootList = await root.list([revoked, cutOff]);
const otherLists = await Promise.all([branch.list(), cutOff.list(), lapsed.list([], new Date("2020-01-01"))]);

const configMap = (name: string, data: object, namespace = "shop") => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name, namespace },
  ...data,
});
const common = [
  ...(await backends("web")),
  tlsSecret("edge", await keyPair("a.test")),
  configMap("authorities", { data: { "ca.crt": root.pem + unlisted.pem + lapsed.pem } }),
  configMap("root", { binaryData: { "ca.crl": rootList.der.toString("base64") } }, "infra"),
  secret("others", { lists: otherLists.map(({ pem }) => pem).join("") }),
];
const ROOT_LIST = { revocationLists: [{ name: "root" }] };
const OTHER_LISTS = { revocationLists: [{ kind: "Secret", name: "others", key: "lists" }] };
const validation = { caCertificateRefs: [{ group: "", kind: "ConfigMap", name: "authorities" }] };

const validating = (ofClass: object, own: object) => [
  ...common,
  ...classWith({ tls: ofClass }),
  profile({ tls: own }),
  gateway([https("closed", undefined, "edge"), https("open", undefined, "edge", 8443)], {
    tls: { frontend: { default: {}, perPort: [{ port: 443, tls: { validation } }] } },
    infrastructure: { parametersRef: profileRef() },
  }),
  route("web", { rules: [to("web")] }),
];
const outcomes = ({ reach }, url: string, clients: object[]) =>
  Promise.all(clients.map((client) => reach(url, client).catch(() => "refused")));
const reasons = ({ translation }) =>
  translation.diagnostics.map(({ reason }) => reason).filter((each) => /Revoc/.test(each));

describe("with a class's list in DER and a Gateway's in PEM", async () => {
  const served = await serve(validating(ROOT_LIST, OTHER_LISTS));

  test("certificates that no list names get in", async () => {
    expect(await outcomes(served, "https://a.test", [good, ofBranch])).toEqual(["web", "web"]);
  });

  test.each([
    ["that is revoked", revoked],
    ["whose authority is revoked", ofCutOff],
    ["whose authority has no list", ofUnlisted],
    ["whose authority's list has expired", ofLapsed],
  ])("a certificate %s does not", async (_what, client) => {
    const versions = ["TLSv1.2", "TLSv1.3"].map((maxVersion) => ({ ...client, maxVersion }));
    expect(await outcomes(served, "https://a.test", versions)).toEqual(["refused", "refused"]);
  });

  test("the missing list and the expired one are warned of", () => {
    expect(reasons(served)).toEqual(["RevocationListExpired", "RevocationListMissing"]);
  });
});

test("with the scope Leaf, only the list of a certificate's own issuer is needed", async ({ onTestFinished }) => {
  const served = await serve(validating({}, { ...OTHER_LISTS, revocationScope: "Leaf" }), { until: onTestFinished });
  expect(await outcomes(served, "https://a.test", [ofBranch, good])).toEqual(["web", "refused"]);
});

describe("while a list is unreadable", async () => {
  const served = await serve(validating(ROOT_LIST, { revocationLists: [{ name: "absent" }] }));

  test("no certificate is valid, and a port that asks for none is spared", async () => {
    expect(await outcomes(served, "https://a.test", [good, revoked])).toEqual(["refused", "refused"]);
    expect(await served.reach("https://a.test:8443")).toBe("web");
  });

  test.each([
    [{ name: "absent" }, "ConfigMap shop/absent does not exist"],
    [{ name: "authorities" }, "has no key ca.crl"],
    [{ name: "authorities", key: "ca.crt" }, "has no well-formed revocation list"],
  ])("the Gateway's status tells of %j", (list, message) => {
    const translation = translated(validating({}, { revocationLists: [list] }));
    expect(gatewayVerdicts(translation).ResolvedRefs).toBe("False/InvalidRevocationList");
    expect(translation.diagnostics.map((each) => each.message).join()).toContain(message);
  });
});

describe("an Ingress's clients", async () => {
  const mutual = (name: string, data: object) => [
    secret(name, data),
    ingress(name, { nginx: { "auth-tls-secret": name }, tls: tls("edge", `${name}.test`) }),
  ];
  const parameters = { apiGroup: "wakegate.dev", kind: "ProxyProfile", name: "own", namespace: "infra" };
  const under = async (spec: object) =>
    serve(
      [
        ...common,
        profile(spec, "infra"),
        ingressClass("wakegate", { parameters }),
        ...mutual("plain", { "ca.crt": root.pem }),
        ...mutual("listed", { "ca.crt": root.pem, "ca.crl": rootList.pem }),
        ...mutual("damaged", { "ca.crt": root.pem, "ca.crl": rootList.pem.slice(0, 150) }),
      ],
      { gatewayName: "wakegate" },
    );
  const [none, listed, broken] = await Promise.all(
    [{}, ROOT_LIST, { revocationLists: [{ name: "absent" }] }].map((tls) => under({ tls })),
  );

  test("are checked against their class's lists", async () => {
    expect(await outcomes(listed, "https://plain.test", [good, revoked, {}])).toEqual(["web", 400, 400]);
  });

  test("are checked against the ca.crl of their own Secret", async () => {
    expect(await outcomes(none, "https://plain.test", [good, revoked])).toEqual(["web", "web"]);
    expect(await outcomes(none, "https://listed.test", [good, revoked])).toEqual(["web", 400]);
    expect(await outcomes(none, "https://damaged.test", [good])).toEqual([503]);
  });

  test.each(["plain", "listed"])("of %s are refused while a list of the class is unreadable", async (name) => {
    expect(await outcomes(broken, `https://${name}.test`, [good])).toEqual([400]);
  });
});

test("Envoy loads every list with a changed byte that is taken for well-formed", async () => {
  const changed = [...rootList.der.keys()].flatMap((at) =>
    [0x01, 0x02, 0x08, 0x20, 0x80, rootList.der[at]].map((bits) =>
      Buffer.from(rootList.der.with(at, rootList.der[at] ^ bits)),
    ),
  );
  const taken = changed.flatMap((der) => parseRevocationLists(der) ?? []);
  expect(taken.length).toBeGreaterThan(100);
  expect(taken.length).toBeLessThan(changed.length - 100);
  const all = configMap("changed", { data: { "ca.crl": taken.map(({ pem }) => pem).join("") } });
  const { proxies } = translated([...validating({}, { revocationLists: [{ name: "changed" }] }), all]);
  expect(JSON.stringify(proxies[0].envoy).split("BEGIN X509 CRL").length).toBeGreaterThan(100);
  expect((await firstRefused([proxies[0].envoy]))?.reason).toBeUndefined();
});
