import { type Problem, unsupported } from "../../common/problem.ts";
import { withoutQuery } from "../../common/redaction.ts";
import type { Template } from "../model/templates.ts";
import { type KnownVariables, parseTemplate } from "./templates.ts";

const URL_OR_PATH =
  /^(?:(?:https?|\$\{?(?:scheme|pass_access_scheme|http_x_forwarded_proto)\}?):\/\/|\/)[!-~]{0,4096}$/i;

/** Reads a URL or a path that may hold nginx's variables. */
export function urlTemplate(text: string, use: "redirect" | "sign-in", known?: KnownVariables): Template | Problem {
  if (URL_OR_PATH.test(text)) return parseTemplate(text, { known });
  const shown = JSON.stringify(withoutQuery(text).slice(0, 200));
  return unsupported(`${shown} is neither an HTTP URL nor a path, as a ${use} needs.`);
}
