import { expect, test } from "vitest";
import { service } from "../../../support/fixtures.ts";
import { changesBetween } from "../../traffic/tables.ts";
import { classWithIngress, ingress, secret } from "../../translate/inputs/ingress/fixtures.ts";
import { askerOf } from "./ask.ts";

const COMMON = [service("web"), service("judge"), service("other"), secret("users", { auth: "ann:{PLAIN}a" })];
const asking = (nginx = {}) => ingress("app", { nginx: { "auth-url": "https://$host/oauth2/auth", ...nginx } });
const serving = (name = "judge") => ingress("judge", { host: "app.test", paths: { "/oauth2": name } });
const checksOf = (objects, question = {}) =>
  askerOf([...COMMON, ...objects])("http://app.test/", question).answers[0].outcomes[0].checks;

const sentences = (before, after) => changesBetween([...COMMON, ...before], [...COMMON, ...after]);

test.each([
  ["10.0.0.1", [], "passes"],
  ["192.0.2.1", [], "refuses"],
  ["192.0.2.1", [["authorization", "Basic YTpi"]], "unknown"],
])("explain tells that satisfy: any, from %s with %j, %s", (clientAddress, headers, verdict) => {
  const nginx = {
    satisfy: "any",
    "allowlist-source-range": "10.0.0.0/8",
    "auth-type": "basic",
    "auth-secret": "users",
  };
  expect(checksOf([ingress("app", { nginx })], { clientAddress, headers }).at(-1)).toEqual({
    text: expect.stringMatching(/^any of: allow 10.0.0.0\/8, or basic authentication of 1 user/),
    verdict,
  });
});

test("explain names the Service that judges for $host, and no header's value", () => {
  const { text } = checksOf([asking({ "auth-snippet": "proxy_set_header X-Key hush;" }), serving()]).at(-1);
  expect(text).toMatch(/^ask shop\/judge:8080 .*path=\/oauth2\/auth .*x-key/);
  expect(text).not.toContain("hush");
});

test("explain and diff tell that the backend does not get the password", () => {
  const locked = ingress("app", { nginx: { "auth-type": "basic", "auth-secret": "users" } });
  const { answers } = askerOf([...COMMON, locked])("http://app.test/", { headers: [["authorization", "Basic YTpi"]] });
  expect(answers[0].outcomes[0].filters).toContain("request headers: remove authorization");
  expect(sentences([ingress("app")], [locked]).join()).toContain("remove authorization");
});

test("explain names the host that is asked through DNS for $host", () => {
  const app = ingress("app", { paths: { "/app": "web" }, nginx: { "auth-url": "https://$host/oauth2/auth" } });
  const { answers } = askerOf([...COMMON, ...classWithIngress({ authHosts: ["app.test"] }), app])(
    "http://app.test/app",
  );
  expect(answers[0].outcomes[0].checks.at(-1).text).toMatch(/^ask app.test:443 TLS to app.test verified/);
});

test("diff shows that a change to the judge's Ingress changes who guards another", () => {
  expect(sentences([asking(), serving()], [asking(), serving("other")])).toContainEqual(
    expect.stringMatching(/^app.test\/ .*access.*ask shop\/other:8080/),
  );
  expect(sentences([asking(), serving()], [asking()])).toContainEqual(expect.stringMatching(/^app.test\/ .*500/));
});

test.each([
  ["auth-snippet", "proxy_set_header X-Key hush1;", "proxy_set_header X-Key hush2;"],
  ["auth-cache-key", "$http_a", "$http_b"],
  ["auth-method", "GET", "POST"],
  ["auth-always-set-cookie", "false", "true"],
])("diff shows a change of %s", (name, before, after) => {
  const told = sentences(...[before, after].map((value) => [asking({ [name]: value }), serving()]));
  expect(told).toEqual([expect.stringMatching(/^app.test\/ .*access/)]);
  expect(told[0]).not.toContain("hush");
});
