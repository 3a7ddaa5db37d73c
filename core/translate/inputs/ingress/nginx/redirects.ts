import { isProblem, type Problem, unsupported } from "../../../../common/problem.ts";
import type { Respond } from "../../../model/http.ts";
import { captureRewrite } from "../../../values/paths.ts";
import { urlTemplate } from "../../../values/urls.ts";
import { type Annotations, flag, isNot, wholeNumber } from "./annotations.ts";
import type { AnnotationRow } from "./row.ts";

export const REDIRECT_ROWS: AnnotationRow[] = [
  {
    names: ["rewrite-target"],
    support: "honoured",
    effect:
      "Replaces the path, with `$1` to `$9`, variables and a query. A whole URL is a 302 to it. Implies `use-regex`.",
    differs: "A bad value **closes**. The Ingress's guards come before a redirect.",
  },
  {
    names: ["use-regex"],
    support: "honoured",
    effect: "The host's paths are case-insensitive regexes, anchored at the start, longest first.",
    differs:
      "Only in its namespace. RE2, so no lookaround or backreferences: such a rule is left out, or closed if it is guarded.",
  },
  {
    names: ["permanent-redirect", "permanent-redirect-code", "temporal-redirect", "temporal-redirect-code"],
    support: "honoured",
    effect:
      "Redirects in place of the backend, also for a host without paths. The URL can hold variables and `$1` to `$9`.",
    differs: "A bad URL **closes**. The Ingress's guards and its redirect to HTTPS come first.",
    goesWith: ["permanent-redirect", "temporal-redirect"],
  },
  {
    names: ["app-root"],
    support: "honoured",
    effect: "302 from `/` to this path, which can hold variables.",
    differs: "It is ignored if another namespace serves `/`.",
  },
  {
    names: ["relative-redirects"],
    support: "honoured",
    effect: "A `configuration-snippet` that redirects to a path sends no scheme and no host.",
  },
  {
    names: ["preserve-trailing-slash"],
    support: "honoured",
    effect: "With `false`, the redirect to HTTPS drops a slash at the end of the URL.",
    differs: "Without the annotation the slash stays.",
  },
  {
    names: ["use-port-in-redirects"],
    support: "needs nothing",
    effect: "The redirect to HTTPS has the listener's port whenever that is not 443.",
  },
];

export interface Redirects {
  toHttps: "always" | "with-certificate" | "never";
  dropsTrailingSlash: boolean;
  keepsRedirectsRelative: boolean;
  /** In place of every backend. */
  elsewhere: Respond | undefined;
  appRoot: Respond | undefined;
  appRootUrl: string | undefined;
  /** `elsewhere` as it was written. One that is not plain has variables that only a run of its rule can fill in. */
  movedTo: { annotation: string; status: number; url: string; isPlain: boolean } | undefined;
  /** A bad one still makes the paths regular expressions, so that the refused Ingress closes what it matched. */
  rewriteTarget: string | undefined;
  /** It holds nothing but a path and groups. */
  isTargetPlain: boolean;
}

/** It stands until the URL is filled in, and wherever a snippet's `break` passes over the redirect. */
const NOT_YET: Respond = { kind: "respond", status: 503 };

export function readRedirects(annotations: Annotations): Redirects {
  const isForced = annotations.optional("force-ssl-redirect", flag);
  const usual = annotations.optional("ssl-redirect", flag) === false ? "never" : "with-certificate";
  const rootUrl = `$scheme://\${http_host}${annotations.text("app-root")}`;
  const root = annotations.optional("app-root", (path) =>
    /^\/./.test(path) ? urlTemplate(rootUrl, "redirect") : isNot(path, 'a path below "/"'),
  );
  const moved = redirect(annotations, "temporal-redirect", 302) ?? redirect(annotations, "permanent-redirect", 301);
  const rewriteTarget = annotations.text("rewrite-target") || undefined;
  if (rewriteTarget) annotations.guarding("rewrite-target", checkTarget);
  return {
    toHttps: isForced ? "always" : usual,
    dropsTrailingSlash: annotations.optional("preserve-trailing-slash", flag) === false,
    keepsRedirectsRelative: annotations.optional("relative-redirects", flag) ?? false,
    elsewhere: moved?.elsewhere,
    movedTo: moved?.movedTo,
    appRoot: root && { kind: "respond", status: 302, location: root },
    appRootUrl: root && rootUrl,
    rewriteTarget,
    isTargetPlain: !rewriteTarget || !isProblem(captureRewrite("/", rewriteTarget)),
  };
}

/** Ignoring a bad URL would serve the backend that it hides. */
function redirect(
  annotations: Annotations,
  annotation: string,
  usualStatus: number,
): Pick<Redirects, "elsewhere" | "movedTo"> | undefined {
  const url = annotations.text(annotation);
  // Its variables are checked for each rule.
  if (!url || !annotations.guarding(annotation, () => urlTemplate(url, "redirect", () => ["x"]))) return undefined;
  const status = annotations.optional(`${annotation}-code`, wholeNumber(300, 308)) ?? usualStatus;
  const location = urlTemplate(url, "redirect");
  return {
    elsewhere: isProblem(location) ? NOT_YET : { kind: "respond", status, location },
    movedTo: { annotation, status, url, isPlain: !isProblem(location) },
  };
}

function checkTarget(target: string): Problem | undefined {
  if (/^(?:[/$]|https?:\/\/)\P{Cc}*$/u.test(target) && target.isWellFormed()) return undefined;
  return unsupported('It must be on one line, and start with "/", a variable, "http://" or "https://".');
}
