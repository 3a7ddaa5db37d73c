import { isProblem, type Problem } from "../../../../common/problem.ts";
import { checkCookiePath } from "../../../features/affinity.ts";
import type { StickyCookie } from "../../../features/sticky-cookie.ts";
import { checkHeaderName } from "../../../values/headers.ts";
import { MAX_COUNT } from "../../../values/schemas.ts";
import { type Annotations, flag, isNot, oneOf, wholeNumber } from "./annotations.ts";
import { type AnnotationRow, rowsBeside } from "./row.ts";

export const DEFAULT_COOKIE = "INGRESSCOOKIE";

const cookieRow = rowsBeside("affinity");

export const AFFINITY_ROWS: readonly AnnotationRow[] = [
  {
    names: ["affinity"],
    support: "honoured",
    effect: "`cookie` [keeps a client with one pod](../ingress-canaries.md#affinity), and on its side of a canary.",
    differs: "It holds for this Ingress's rules, and not for others with the same Service.",
  },
  cookieRow(
    ["affinity-mode"],
    "With `balanced`, the default, some clients move when pods are added. With `persistent`, none does.",
    "A `balanced` cookie that ingress-nginx has set may lead to another pod, once.",
  ),
  cookieRow(["session-cookie-name"], "The cookie's name. The default is `INGRESSCOOKIE`."),
  cookieRow(
    ["session-cookie-path"],
    "The cookie's `Path`. The default is the rule's path.",
    "For a regular expression the default is `/`.",
  ),
  cookieRow(["session-cookie-domain"], "The cookie's `Domain`."),
  cookieRow(["session-cookie-expires", "session-cookie-max-age"], "The cookie's `Expires` and `Max-Age`, in seconds."),
  cookieRow(["session-cookie-secure"], "Makes the cookie `Secure` over HTTP too. Over HTTPS it always is."),
  cookieRow(["session-cookie-samesite"], "The cookie's `SameSite`: `None`, `Lax` or `Strict`."),
  cookieRow(
    ["session-cookie-conditional-samesite-none"],
    "Leaves `SameSite=None` out for the old browsers that would drop the cookie.",
  ),
  cookieRow(
    ["session-cookie-change-on-failure"],
    "A client whose pod fails stays with the pod that stood in.",
    "Without it, another pod stands in too, until the client's own is back. nginx tries the same pod again.",
  ),
];

/** What the annotations say. The rest depends on the rule. */
export type Stickiness = Omit<StickyCookie, "path" | "salts" | "keepsBackend"> & { path: string | undefined };

export function readAffinity(annotations: Annotations): Stickiness | undefined {
  if (!annotations.optional("affinity", oneOf("cookie"))) return undefined;
  const isOn = (name: string): true | undefined => annotations.optional(name, flag) || undefined;
  const name =
    annotations.optional("session-cookie-name", (text) =>
      checkHeaderName(text) ? isNot(text, "a cookie's name") : text,
    ) ?? DEFAULT_COOKIE;
  const sameSite = annotations.optional("session-cookie-samesite", oneOf("None", "Lax", "Strict"));
  const isConditional = isOn("session-cookie-conditional-samesite-none");
  const path = annotations.optional("session-cookie-path", (text) => checkCookiePath(text) ?? text);
  return {
    kind: "sticky",
    name,
    // Browsers refuse these names with other attributes.
    path: path ?? (/^__host-/i.test(name) ? "/" : undefined),
    alwaysSecure: isOn("session-cookie-secure") ?? (/^__(?:secure|host)-/i.test(name) || undefined),
    domain: annotations.optional("session-cookie-domain", (text) =>
      /^[\w.-]{1,254}$/.test(text) ? text : isNot(text, "a domain"),
    ),
    expiresSeconds: annotations.optional("session-cookie-expires", seconds),
    maxAgeSeconds: annotations.optional("session-cookie-max-age", seconds),
    sameSite,
    sparesOldBrowsers: sameSite === "None" ? isConditional : undefined,
    persistent: annotations.optional("affinity-mode", oneOf("balanced", "persistent")) === "persistent" || undefined,
    changesOnFailure: isOn("session-cookie-change-on-failure"),
  };
}

/** ingress-nginx passes a negative number on, and browsers then drop the cookie. */
function seconds(text: string): number | Problem {
  const size = wholeNumber(0, MAX_COUNT)(text.replace(/^-/, ""));
  if (isProblem(size)) return isNot(text, "a number of seconds");
  return text.startsWith("-") ? 0 - size : size;
}
