import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { DEFAULT_SETTINGS } from "../../../../../core/common/settings.ts";
import { translate } from "../../../../../core/translate/translate.ts";
import { keyPair, tlsSecret } from "../../../../support/certificates.ts";
import { endpointSlice, service } from "../../../../support/fixtures.ts";
import { ingress, tls, told } from "./fixtures.ts";

const objects = [
  service("web"),
  service("down"),
  endpointSlice("down", "down", [{ port: 8080 }], [{ addresses: ["192.0.2.7"], conditions: { ready: false } }]),
  tlsSecret("wild", await keyPair("*.tls.test")),
  tlsSecret("expired", await keyPair("expired.test", { expired: true })),
  ingress("fine", { host: "fine.tls.test", tls: tls("wild", "fine.tls.test") }),
  ingress("unused", { tls: tls("wild", "typo.tls.test") }),
  ingress("expired", { tls: tls("expired", "expired.test") }),
  ingress("mismatch", { tls: tls("wild", "mismatch.test") }),
  ingress("empty", { paths: { "/": "down" } }),
  ingress("unknown", { nginx: { "server-alias": "~^b" } }),
  ingress("closed", { nginx: { "server-snippet": "include extra.conf;" } }),
  ingress("unmoved", { ingressClassName: "nginx" }),
];
const translation = translate({ objects, offline: true }, DEFAULT_SETTINGS, new Date());

const root = join(import.meta.dirname, "../../../../..");
const run = (flags: string[], input = "") =>
  spawnSync(process.execPath, ["cli/bin.js", "translate", "--strict", ...flags], {
    cwd: root,
    input,
    encoding: "utf8",
  });

test("each mistake gives one diagnostic, on its own object", () => {
  expect(translation.diagnostics.map(({ severity, object, reason }) => `${severity} ${object.name} ${reason}`)).toEqual(
    [
      "error closed NotServed",
      "warning expired CertificateExpired",
      "warning mismatch CertificateMismatch",
      "warning unknown AnnotationIgnored",
      "warning unmoved NotInInput",
      "warning unused UnusedTLSHost",
      "warning down NoReadyEndpoints",
    ],
  );
  expect(told(translation, "unused")).toEqual(["UnusedTLSHost: No route serves the TLS host typo.tls.test."]);
});

test.each([
  ["its alternative name", {}, []],
  ["only its common name", { extensions: [] }, ["InvalidCertificateRef"]],
])("a wildcard certificate with the host in %s is lent only if clients would take it", async (_, options, reasons) => {
  const lender = ingress("lender", { year: 2010, host: "a.tls.test", tls: tls("wild", "*.tls.test") });
  const borrower = ingress("borrower", { host: "b.tls.test", tls: tls(undefined, "b.tls.test") });
  const objects = [service("web"), tlsSecret("wild", await keyPair("*.tls.test", options)), lender, borrower];
  const said = told(translate({ objects, offline: true }, DEFAULT_SETTINGS, new Date()), "borrower");
  expect(said.map((line) => line.split(":")[0])).toEqual(reasons);
});

test("wakegate translate reports the same", () => {
  const { status, stderr } = run(["-f", "-"], objects.map((object) => stringify(object)).join("---\n"));
  expect(status).toBe(1);
  expect(stderr.trim().split("\n")).toEqual(
    translation.diagnostics.map(
      ({ severity, object, message }) => `${severity}: ${object.kind}/shop/${object.name}: ${message}`,
    ),
  );
});

test("the example has no mistake", () => {
  const { status, stderr, stdout } = run(["-f", "examples/more/ingress.yaml", "-f", "examples/backends.yaml"]);
  expect([status, stderr]).toEqual([0, ""]);
  expect(stdout).toContain("shop.example.com");
});
