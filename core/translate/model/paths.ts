import { type Problem, unsupported } from "../problem.ts";
import type { PathChange, PathMatch } from "./http.ts";
import { checkRegex } from "./regex.ts";

export function pathMatch(kind: PathMatch["kind"], value: string): PathMatch | Problem {
  if (kind === "regex") return checkRegex(value) ?? { kind, value };
  if (!/^\/[!-~]*$/.test(value) || /[?#]/.test(value)) {
    return unsupported(`The path ${JSON.stringify(value)} must start with "/" and hold only a URL path's characters.`);
  }
  const path = decodeUnreserved(value);
  return { kind, value: kind === "prefix" ? withoutTrailingSlash(path) || "/" : path };
}

/** Only a redirect to a whole path may bring its own query. */
export function pathChange(replace: PathChange["replace"], value: string, allowQuery: boolean): PathChange | Problem {
  if (!/^(?:\/\P{Cc}*)?$/u.test(value) || !value.isWellFormed()) {
    return unsupported(`The replacement path ${JSON.stringify(value)} must start with "/" and be on one line.`);
  }
  const encoded = value.replace(allowQuery ? /[^!-~]+|#/g : /[^!-~]+|[#?]/g, encodeURIComponent);
  return { replace, value: replace === "prefix" ? withoutTrailingSlash(encoded) : encoded || "/" };
}

function withoutTrailingSlash(path: string): string {
  return path.endsWith("/") ? path.replace(/\/+$/, "") : path;
}

/** Requests are normalised this way before they are matched, so `/%7Eann` as written would match nothing. */
function decodeUnreserved(path: string): string {
  return path.replace(/%([\da-f]{2})/gi, (escaped, hex: string) => {
    const character = String.fromCharCode(Number.parseInt(hex, 16));
    return /[\w\-.~]/.test(character) ? character : escaped;
  });
}
