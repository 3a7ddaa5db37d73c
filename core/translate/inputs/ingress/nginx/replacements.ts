import { isProblem, type Problem, unsupported } from "../../../../common/problem.ts";
import type { Replacement } from "../../../model/header-edits.ts";
import { headerValue } from "../../../values/header-edits.ts";
import type { KnownVariables } from "../../../values/templates.ts";
import { DEFAULT_COOKIE } from "./affinity.ts";
import type { Annotations } from "./annotations.ts";

/** nginx's directives that replace text in a backend's headers. */
export const REPLACING = new Map<string, Replacement["name"]>([
  ["proxy_redirect", "redirect"],
  ["proxy_cookie_domain", "cookie-domain"],
  ["proxy_cookie_path", "cookie-path"],
]);

/** Reads the arguments of such a directive. `default` stands for a name of nginx's own, which no backend sends. */
export function replacementOf(
  name: Replacement["name"],
  args: readonly string[],
  known: KnownVariables,
): Replacement[] | Problem {
  const [first = "", second = ""] = args;
  if (args.length === 1 && (first === "off" || (first === "default" && name === "redirect"))) return [];
  if (args.length !== 2) return unsupported("It takes the text to replace and its replacement, or off.");
  if (first.startsWith("~")) return unsupported("A regular expression is not supported here.");
  const read = (text: string): ReturnType<typeof headerValue> =>
    headerValue(
      name === "redirect" ? "Location" : "Set-Cookie",
      name === "cookie-domain" ? text.replace(/^\./, "") : text,
      { known },
    );
  const [from, to] = [read(first), read(second)];
  if (isProblem(from)) return from;
  return isProblem(to) ? to : [{ op: "replace", name, from, to }];
}

/** In nginx the cookie for affinity is set after the backend's have been changed. */
export function sparingAffinity(replacement: Replacement, annotations: Annotations | undefined): Replacement {
  if (replacement.name === "redirect" || !annotations?.values.has("affinity")) return replacement;
  return { ...replacement, except: [annotations.values.get("session-cookie-name") ?? DEFAULT_COOKIE] };
}
