import { expect, test } from "vitest";
import { matchesPath } from "../../../../core/translate/routing/patterns.ts";

test("a path's pattern is read by bytes, so a repetition takes only the last byte of a letter", () => {
  expect(matchesPath({ kind: "regex", value: "/authé?" }, "/auth")).toBe(false);
  expect(matchesPath({ kind: "regex", value: "/auth(?:é)?" }, "/auth")).toBe(true);
});

test.each(["regex", "start-regex"])("so is the path, and a %s matches its own letters", (kind) => {
  expect(matchesPath({ kind, value: "/café" }, "/café")).toBe(true);
  expect(matchesPath({ kind, value: "/caf.$" }, "/café")).toBe(false);
});
