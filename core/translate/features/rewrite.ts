import * as z from "zod";
import { inField, isProblem, type Problem, unsupported } from "../../common/problem.ts";
import { groupCount } from "../../common/regex.ts";
import type { CaptureRewrite } from "../model/http.ts";
import { captureRewrite, checkStartRegex } from "../values/paths.ts";
import { feature, narrowestWins } from "./feature.ts";

export const rewrite = feature({
  field: "rewrite",
  schema: z
    .strictObject({
      pattern: z.string().max(1024).describe("An RE2 regular expression. A path that it does not match whole stays."),
      replacement: z.string().max(1024).describe("The new path, with `$1` to `$9` for the groups. The query is kept."),
    })
    .partial()
    .describe(
      "Changes the path that the backend gets, unless the rule has its own rewrite. `{}` lifts a wider policy's.",
    ),
  whenInvalid: "ignore",
  merge: narrowestWins,
  resolve({ pattern, replacement }): { path?: CaptureRewrite } | Problem {
    if (pattern === undefined && replacement === undefined) return {};
    if (pattern === undefined || replacement === undefined) {
      return unsupported("spec.rewrite: It needs both a pattern and a replacement.");
    }
    const problem = checkStartRegex(pattern);
    if (problem) return inField("spec.rewrite.pattern", problem);
    const path = checkReplacement(replacement, groupCount(pattern)) ?? captureRewrite(pattern, replacement);
    return isProblem(path) ? inField("spec.rewrite.replacement", path) : { path: { ...path, isWhole: true } };
  },
  amend: ({ action }, { path }, isEnforced) =>
    path && action.kind === "forward" && (isEnforced || !action.path) ? { action: { ...action, path } } : {},
  envoy: {},
  describe: () => ({}),
});

function checkReplacement(replacement: string, groups: number): Problem | undefined {
  if (!replacement.startsWith("/")) return unsupported('It must start with "/".');
  if (replacement.includes("\\")) return unsupported("It cannot hold a backslash. A group is written as $1.");
  const absent = replacement.match(/\$[1-9]/g)?.find((group) => Number(group[1]) > groups);
  return absent === undefined ? undefined : unsupported(`The pattern has no group for ${absent}.`);
}
