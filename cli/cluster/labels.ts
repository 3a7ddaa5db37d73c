import { InvalidArgumentError } from "commander";
import { newClusterSchema } from "../../functions/api/schemas.ts";

export type Labels = Record<string, string>;

/** The parser of a repeated `--label key=value`. */
export function collectLabel(text: string, before: Labels = {}): Labels {
  const [, key, value] = /^([^=]+)=(.*)$/.exec(text) ?? [];
  if (key === undefined || value === undefined) throw new InvalidArgumentError("Write it as key=value.");
  const labels = { ...before, [key]: value };
  const issue = newClusterSchema.shape.labels.safeParse(labels).error?.issues[0];
  if (!issue) return labels;
  throw new InvalidArgumentError(
    issue.code === "custom"
      ? issue.message
      : "A key has up to 128 letters, digits and -_./ and a value up to 63 letters, digits and -_.",
  );
}

/** Parses terms such as `env=prod`, `env!=prod`, `env` and `!env`, between commas. All must hold. */
export function parseSelector(text: string): (labels: Labels) => boolean {
  const terms = text.split(",").map((term) => {
    const [, not, key, operator, value] = /^\s*(!?)([-\w./]+)\s*(?:(!=|==?)\s*([-\w.]*))?\s*$/.exec(term) ?? [];
    if (!key || (not && operator))
      throw new InvalidArgumentError("Use key=value, key!=value, key or !key, between commas.");
    const isNegated = not === "!" || operator === "!=";
    return (labels: Labels): boolean => (operator ? labels[key] === value : Object.hasOwn(labels, key)) !== isNegated;
  });
  return (labels: Labels): boolean => terms.every((holds) => holds(labels));
}

export function formatLabels(labels: Labels): string {
  return (
    Object.entries(labels)
      .map(([key, value]) => `${key}=${value}`)
      .sort()
      .join(",") || "-"
  );
}
