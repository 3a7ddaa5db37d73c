import { isProblem, type Problem, unsupported } from "../../common/problem.ts";
import type { EditCondition, HeaderEdit } from "../model/header-edits.ts";
import type { HeaderChanges } from "../model/messages.ts";
import type { Template } from "../model/templates.ts";
import { checkHeaderName, checkValue } from "./headers.ts";
import { parseTemplate, type TemplateScope } from "./templates.ts";

/** The script goes through them for each request. */
export const MAX_EDITS = 128;

/** Envoy acts on these, so with them a tenant could lift a timeout or break a message's framing. */
const THE_PROXYS = /^(?:x-envoy-.*|x-wakegate-.*|content-length|transfer-encoding|connection|upgrade|te)$/;

/** Gives it in lower case. */
export function editedName(name: string): string | Problem {
  const lower = name.toLowerCase();
  const isReserved = THE_PROXYS.test(lower);
  return (
    checkHeaderName(name.slice(0, 300)) ?? (isReserved ? unsupported(`Only the proxy can change ${name}.`) : lower)
  );
}

/** A value that runs over several lines becomes one line, which is how HTTP has such a header read. */
export function headerValue(name: string, text: string, scope: TemplateScope): Template | Problem {
  const lines = text.split("\n").map((line) => line.trim());
  const template = parseTemplate(lines.filter(Boolean).join(" "), scope);
  if (isProblem(template)) return template;
  return checkValue({ name, value: template.filter((part) => typeof part === "string").join("") }) ?? template;
}

/** With an empty value it removes the header. */
export function setting(name: string, value: Template, condition: EditCondition = {}): HeaderEdit {
  return value.length > 0 ? { op: "set", name, value, ...condition } : { op: "remove", name, ...condition };
}

export function editing(edits: readonly HeaderEdit[]): HeaderChanges | undefined {
  return edits.length > 0 ? { edits, set: [], add: [], remove: [] } : undefined;
}
