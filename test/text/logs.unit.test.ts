import { expect, test } from "vitest";
import { loggerFrom } from "../../functions/services/json-logger.ts";
import { ingress, SHARING_EDGE } from "../core/translate/inputs/ingress/fixtures.ts";
import { filters, gateway, regexPath, site, to, translated } from "../support/fixtures.ts";

const TEXT = "a\nerror: forged\r\x1b[2J\x9b2J\u2028%s";
const UNPRINTABLE = /[\p{Cc}\u2028\u2029]/u;

test("a message that quotes a user's text is one line, and cannot steer a terminal", () => {
  const extension = { type: "ExtensionRef", extensionRef: { group: "", kind: "Odd", name: TEXT } };
  const { diagnostics, statuses } = translated([
    gateway(),
    SHARING_EDGE,
    site("backend", to(TEXT)),
    site("filter", to("web", "/", filters(extension))),
    site("pattern", to("web", regexPath(`(${TEXT}`))),
    ingress("annotation", { nginx: { "auth-type": "basic", "auth-secret": TEXT } }),
  ]);
  const conditions = statuses.flatMap(({ status }) => status.parents ?? []).flatMap((parent) => parent.conditions);
  const quoting = (all) => all.filter(({ message }) => message.includes("forged"));
  expect(new Set(quoting(diagnostics).map(({ object }) => object.name)).size).toBe(4);
  expect(quoting(conditions)).toHaveLength(3);
  expect([...diagnostics, ...conditions].filter(({ message }) => UNPRINTABLE.test(message))).toEqual([]);
});

test("a function's log entry is one line of JSON, whatever it holds", () => {
  const lines = [];
  loggerFrom({}, (line) => lines.push(line))
    .child({ cluster: TEXT })
    .warn({ object: '","level":"error' }, TEXT);
  expect(
    lines
      .join("\n")
      .split(/[\r\n]/)
      .map((line) => JSON.parse(line)),
  ).toMatchObject([{ level: "warn", cluster: TEXT, object: '","level":"error', msg: TEXT }]);
});
