import { isProblem } from "../../../../common/problem.ts";
import { checkValueRegex, quoteRegex } from "../../../../common/regex.ts";
import type { ValueMatch } from "../../../model/http.ts";
import { checkHeaderName } from "../../../values/headers.ts";
import { checkStartRegex } from "../../../values/paths.ts";
import { type Annotations, flag, isGuarding, oneOf, wholeNumber } from "./annotations.ts";
import { NGINX_NAMES } from "./names.ts";
import { type AnnotationRow, rowsBeside } from "./row.ts";
import { reportUnknown, suggestion } from "./unknown.ts";

const canaryRow = rowsBeside("canary");

export const CANARY_ROWS: readonly AnnotationRow[] = [
  {
    names: ["canary"],
    support: "honoured",
    effect: "Makes each rule [a second backend](../ingress-canaries.md) for the main rule with its host and path.",
    differs: "The main Ingress must be in the same namespace. Its other rules for the same Service get no canary.",
  },
  canaryRow(["canary-by-header"], "A header whose value `always` or `never` decides."),
  canaryRow(["canary-by-header-value"], "The header's value that chooses the canary, in place of those two."),
  canaryRow(
    ["canary-by-header-pattern"],
    "The same for a regular expression.",
    "RE2, so no lookaround or backreferences. With those, the header chooses the main backend.",
  ),
  canaryRow(["canary-by-cookie"], "A cookie whose value `always` or `never` decides, if the header has not."),
  canaryRow(
    ["canary-weight", "canary-weight-total"],
    "The canary's share of the other requests. The total is at least 100.",
    "With a total that cannot be read, the canary gets no share.",
  ),
  canaryRow(
    ["affinity-canary-behavior"],
    "With `sticky`, the default, a canary has the main Ingress's `affinity`. With `legacy`, it has none.",
  ),
];

export interface Canary {
  /** In order. A request that matches none goes by weight. */
  choices: { header: ValueMatch; isCanary: boolean }[];
  weight: number;
  total: number;
  /** Whether it has the main Ingress's affinity. */
  isSticky: boolean;
  /** It may have been meant as an ordinary Ingress, or as a guard, so its paths that have no main rule are closed. */
  isDoubtful: boolean;
}

const CHOOSERS = ["canary-by-header", "canary-by-cookie", "canary-weight"];
const LEAST_TOTAL = 100;
const amount = wholeNumber(0, 2 ** 31 - 1);

/** An unreadable `canary` counts as one, so that the refused Ingress does not take the main one's paths. */
export function readCanary(annotations: Annotations): Canary | undefined {
  if (!annotations.values.has("canary")) return warnOfMissingFlag(annotations);
  const isCanary = annotations.guarding("canary", flag);
  if (isCanary === false) return undefined;
  const all = [...annotations.values];
  const guards = all.some(([name, value]) => isGuarding(name, value));
  return {
    choices: [...headerChoices(annotations), ...cookieChoices(annotations)],
    ...readShare(annotations),
    isSticky: annotations.optional("affinity-canary-behavior", oneOf("sticky", "legacy")) !== "legacy",
    isDoubtful: !isCanary && (guards || !all.some(([name]) => name.startsWith("canary-"))),
  };
}

/** As in ingress-nginx, the Ingress is then an ordinary one, which its author can hardly have meant. */
function warnOfMissingFlag(annotations: Annotations): undefined {
  for (const name of CHOOSERS.filter((each) => annotations.text(each))) {
    annotations.warn(name, `is ignored without canary: "true", so this Ingress can take every request for its paths.`);
  }
}

function readShare(annotations: Annotations): Pick<Canary, "weight" | "total"> {
  const weight = annotations.optional("canary-weight", amount) ?? 0;
  const stated = amount(annotations.text("canary-weight-total") ?? String(LEAST_TOTAL));
  if (isProblem(stated)) {
    annotations.warn("canary-weight-total", `cannot be read, so the canary gets no share. ${stated.message}`);
    return { weight: 0, total: LEAST_TOTAL };
  }
  const total = Math.max(stated, LEAST_TOTAL);
  if (stated < total) annotations.warn("canary-weight-total", `counts as ${total}, as in ingress-nginx.`);
  if (weight > total) annotations.warn("canary-weight", `counts as ${total}, so the canary gets every request.`);
  return { weight: Math.min(weight, total), total };
}

function headerChoices(annotations: Annotations): Canary["choices"] {
  const written = annotations.optional("canary-by-header", (text) => checkHeaderName(text) ?? text.toLowerCase());
  if (!written) return [];
  const values = headerValues(annotations, written);
  // nginx reads the header as a variable, in whose name the two signs are one.
  const names = [...new Set([written.replaceAll("_", "-"), written])];
  return names.flatMap((name) => values.map(({ isCanary, ...match }) => ({ header: { name, ...match }, isCanary })));
}

function headerValues(annotations: Annotations, name: string): (Omit<ValueMatch, "name"> & { isCanary: boolean })[] {
  const value = annotations.text("canary-by-header-value")?.toWellFormed();
  const pattern = annotations.text("canary-by-header-pattern");
  if (value && pattern) annotations.note("canary-by-header-pattern", "has no effect beside canary-by-header-value.");
  if (value) return [{ kind: "exact", value, isCanary: true }];
  if (!pattern) return WORDS.map(([word, isCanary]) => ({ kind: "exact", value: word, isCanary }));
  const anywhere = annotations.optional("canary-by-header-pattern", (text) => {
    const wider = `.*(?:${text}).*`;
    return checkValueRegex(name, text, checkStartRegex) ?? checkValueRegex(name, wider) ?? wider;
  });
  // In ingress-nginx too, a pattern that fails decides for the main backend.
  return [{ kind: "regex", value: anywhere ?? String.raw`\C*`, isCanary: anywhere !== undefined }];
}

/** Of two cookies with one name, `never` wins. */
const WORDS = [
  ["never", false],
  ["always", true],
] as const;

function cookieChoices(annotations: Annotations): Canary["choices"] {
  const cookie = annotations.optional("canary-by-cookie", (text) => checkHeaderName(text) ?? quoteRegex(text));
  if (!cookie) return [];
  return WORDS.map(([word, isCanary]) => ({
    header: { name: "cookie", kind: "regex", value: String.raw`(?:\C*; *)?(?i:${cookie}) *= *${word}(?:;\C*)?` },
    isCanary,
  }));
}

/** A canary inherits the main Ingress's annotations, so one of its own that differs has no effect. */
export function checkInheritance(canary: Annotations, main: Annotations): void {
  const why = "A canary takes it from the main Ingress, where it differs.";
  for (const [name, value] of canary.unread()) {
    if (main.values.get(name) === value) continue;
    if (isGuarding(name, value)) canary.refuse(name, why);
    else if (!NGINX_NAMES.has(name) && !name.startsWith("canary-")) reportUnknown(canary, name, value);
    else if (name.startsWith("canary-by-header-")) canary.note(name, "has no effect without canary-by-header.");
    else if (name.startsWith("canary-"))
      canary.warn(name, `is ignored. A canary has no such annotation.${suggestion(name)}`);
    else if (name.startsWith("upstream-hash-by-")) canary.note(name, "has no effect without upstream-hash-by.");
    else canary.note(name, `has no effect. ${why}`);
  }
}
