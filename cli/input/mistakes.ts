import type * as z from "zod";
import { fieldPath } from "../../core/common/problem.ts";
import type { YamlPath } from "../../functions/yaml/documents.ts";
import { UsageError } from "../terminal/errors.ts";
import { oneLine } from "../terminal/output.ts";
import type { PlaceOf } from "./written.ts";

const MOST_MISTAKES = 5;

function mistakesOf(issue: z.core.$ZodIssue): { path: YamlPath; message: string }[] {
  if (issue.code !== "unrecognized_keys") return [issue];
  return issue.keys.map((key) => ({ path: [...issue.path, key], message: "There is no such field." }));
}

function whyEmpty({ code, input }: z.core.$ZodRawIssue): string | undefined {
  if (code !== "invalid_type") return undefined;
  if (input === null) return "It is empty.";
  return input === undefined ? "It is missing." : undefined;
}

/** Parses a document, or throws its first mistakes, each with its file, line and field. */
export function parseAt<T>(schema: z.ZodType<T>, value: unknown, placeOf: PlaceOf): T {
  const result = schema.safeParse(value, { error: whyEmpty });
  if (result.success) return result.data;
  const lines = result.error.issues
    .flatMap(mistakesOf)
    .slice(0, MOST_MISTAKES)
    .map(({ path, message }) => oneLine([placeOf(path), fieldPath(path), message].filter(Boolean).join(": ")));
  throw new UsageError(lines.join("\n"));
}
