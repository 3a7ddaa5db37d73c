import { isProblem, type Problem, unsupported } from "../../common/problem.ts";
import type { Template } from "../model/templates.ts";
import { editedName, headerValue } from "./header-edits.ts";
import { isHost } from "./headers.ts";
import type { KnownVariables } from "./templates.ts";

export type Side = "request" | "response";

/** The value of a header that a class sets for all of its Ingresses. */
export function classHeader(side: Side, name: string, text: string, known: KnownVariables): Template | Problem {
  const checked = isHost(name) ? unsupported("A class cannot change Host.") : editedName(name);
  return isProblem(checked) ? checked : headerValue(name, text, { known, hasResponse: side === "response" });
}
