import { describe, expect, test } from "vitest";
import { translate } from "../../../../../cli/library.ts";
import { service, translated } from "../../../../support/fixtures.ts";
import { ingress, noted, told } from "./fixtures.ts";

function outcome(nginx: object, annotations = {}) {
  const translation = translated([service("web"), ingress("app", { nginx, annotations })]);
  return { told: told(translation, "app"), noted: noted(translation, "app") };
}
const CLOSED = expect.arrayContaining([expect.stringMatching("^NotServed")]);

test.each([
  [{ priority: "1" }, /no such annotation\.$/],
  [{ "proxy-body-szie": "8m" }, "Did you mean proxy-body-size?"],
  [{ Rewrite_Target: "/" }, "Did you mean rewrite-target?"],
  [{ "proxy-buffers-number": "8" }, "needs nothing"],
  [{ "proxy-buffer-size": "16k" }, "needs nothing"],
  [{ "proxy-buffering": "off" }, "needs nothing"],
  [{ "proxy-read-timeout": "30s" }, "without a unit"],
  [{ canary: "false", "canary-weight": "10" }, "no effect without canary"],
  [{ "mirror-host": "a.test" }, "no effect without mirror-target"],
])("%j is a note", (nginx, message) => {
  expect(outcome(nginx)).toEqual({ told: [], noted: [expect.stringMatching(message)] });
});

test.each([{ "proxy-buffering": "on" }, { "proxy-http-version": "1.0" }, { "proxy-buffer-size": "2m" }])(
  "%j is a warning",
  (nginx) => expect(outcome(nginx)).toEqual({ told: [expect.stringMatching("^AnnotationIgnored")], noted: [] }),
);

test.each([
  [{ "canary-weight": "10" }, "can take every request"],
  [{ "canary-by-header": "x-try" }, "can take every request"],
  [{ "canary-by-cookie": "try" }, "can take every request"],
  [{ "proxy-buffering": "on", "limit-rate": "10" }, "Only limit-rate goes by it"],
])("%j warns with the words: %s", (nginx, message) => {
  expect(outcome(nginx)).toEqual({ told: [expect.stringContaining(message)], noted: [] });
});

test.each([
  ["whitelst-source-range", "Did you mean whitelist-source-range?"],
  ["auht-url", "Did you mean auth-url?"],
  ["server-snipet", "Did you mean server-snippet?"],
  ["authentication", "no such annotation."],
])("%s looks like a guard, and closes", (name, message) => {
  expect(outcome({ [name]: "x" }).told).toEqual([expect.stringMatching(`^NotServed.*${message}`)]);
});

test("the old prefix is a note, unless it guards", () => {
  const old = (name: string) => outcome({}, { [`ingress.kubernetes.io/${name}`]: "basic" });
  expect(old("proxy-body-size")).toEqual({ told: [], noted: [expect.stringContaining("has no effect")] });
  expect(old("auth-type").told).toEqual(CLOSED);
});

test("the library gives notes beside the diagnostics", () => {
  const { diagnostics, notes } = translate([service("web"), ingress("app", { nginx: { priority: "1" } })]);
  expect([diagnostics, notes]).toMatchObject([[], [{ reason: "NoEffect", object: { kind: "Ingress", name: "app" } }]]);
});

describe("ModSecurity", () => {
  const withSnippet = (snippet: string) => outcome({ "enable-modsecurity": "true", "modsecurity-snippet": snippet });
  const DETECTS = "SecRuleEngine DetectionOnly";

  test("that is off needs nothing", () => {
    expect(outcome({ "enable-modsecurity": "false", "modsecurity-snippet": "SecRuleEngine On" }).told).toEqual([]);
    expect(withSnippet("SecRuleEngine Off").told).toEqual([]);
  });

  test("that only detects gives a warning", () => {
    const snippet = `# SecRuleEngine On\nInclude /etc/nginx/modsecurity/modsecurity.conf\n${DETECTS}\nSecRuleRemoveById 1`;
    expect(withSnippet(snippet).told).toEqual([expect.stringMatching("^AnnotationIgnored.*only detects")]);
  });

  test.each([
    "",
    "SecRuleRemoveById 1",
    `# ${DETECTS}`,
    `${DETECTS}\nsecruleengine on`,
    `${DETECTS} SecRuleEngine On`,
    `${DETECTS}\nSecAction "id:1,ctl:rule\\\nEngine=On"`,
    `SecAction "id:1,msg:\\\n${DETECTS}\n"`,
    `${DETECTS}\n# \\\nSecRuleEngine On`,
    `${DETECTS}\nInclude /etc/rules.conf`,
    `${DETECTS}\n'; deny all; modsecurity_rules '`,
  ])("that may block closes: %j", (snippet) => {
    expect(withSnippet(snippet).told).toEqual(CLOSED);
  });

  test("the core rules alone close, since the controller may have it on", () => {
    expect(outcome({ "enable-owasp-core-rules": "true" }).told).toEqual(CLOSED);
  });
});
