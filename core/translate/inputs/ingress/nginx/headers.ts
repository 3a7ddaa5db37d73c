import { type KubeObject, namespaceOf } from "../../../../common/kube-object.ts";
import { isProblem, isValid, type Problem } from "../../../../common/problem.ts";
import { groupCount } from "../../../../common/regex.ts";
import type { HeaderEdit, Replacement } from "../../../model/header-edits.ts";
import type { Header, MessageChanges } from "../../../model/messages.ts";
import type { Template } from "../../../model/templates.ts";
import { combineChanges } from "../../../routing/handling.ts";
import { plainText } from "../../../routing/templates.ts";
import type { ObjectIndex } from "../../../snapshot/object-index.ts";
import { editedName, editing, headerValue } from "../../../values/header-edits.ts";
import { requestChanges, responseChanges } from "../../../values/headers.ts";
import { checkStartRegex } from "../../../values/paths.ts";
import type { KnownVariables } from "../../../values/templates.ts";
import { type Annotations, isNot } from "./annotations.ts";
import { ownData } from "./references.ts";
import { replacementOf, sparingAffinity } from "./replacements.ts";
import type { AnnotationRow } from "./row.ts";
import { type RuleFacts, ruleVariables } from "./rule-variables.ts";

export interface HeaderOptions {
  /** It goes by the rule, since a value can name the rule's Service. `pattern` is its path as it is matched. */
  changesFor(rule: RuleFacts, pattern: string): MessageChanges;
  /** Those of `custom-headers`, which are among the changes. */
  customHeaders: readonly Header[];
}

/** Has every variable of a rule, for checking a text once for all of them. */
const ANY_RULE: RuleFacts = { host: "host", path: "/", backend: { service: { name: "name", port: { number: 80 } } } };

type Reader = (text: string, known: KnownVariables, pattern: string) => MessageChanges | Problem;

export function readHeaders(annotations: Annotations, ingress: KubeObject, index: ObjectIndex): HeaderOptions {
  const read = (
    name: string,
    reader: Reader,
  ): ((known: KnownVariables, pattern: string) => MessageChanges | Problem)[] => {
    const text = annotations.text(name);
    if (!text || !annotations.optional(name, () => reader(text, ruleVariables(ingress, ANY_RULE), "/"))) return [];
    return [(known, pattern) => reader(text, known, pattern)];
  };
  const replacing = (
    name: Replacement["name"],
    args: readonly string[],
    known: KnownVariables,
  ): MessageChanges | Problem => {
    const found = replacementOf(name, args, known);
    return isProblem(found) ? found : { response: editing(found.map((each) => sparingAffinity(each, annotations))) };
  };
  const target = redirectTarget(annotations);
  const parts = [
    ...read("upstream-vhost", (text, known) => {
      const value = headerValue("Host", text, { known });
      return isProblem(value) ? value : hostChange(value);
    }),
    // It tells a backend what `rewrite-target` took from the path, and nginx sends it only then.
    ...(annotations.values.get("rewrite-target") ? read("x-forwarded-prefix", forwardedPrefix) : []),
    ...(target ? read("proxy-redirect-from", (from, known) => replacing("redirect", [from, target], known)) : []),
    ...read("proxy-cookie-domain", (text, known) => replacing("cookie-domain", pairOf(text), known)),
    ...read("proxy-cookie-path", (text, known) => replacing("cookie-path", pairOf(text), known)),
  ];
  const customHeaders = annotations.guarding("custom-headers", (name) => headersIn(name, ingress, index)) ?? [];
  const custom = customHeaders.length > 0 ? [{ response: { set: customHeaders, add: [], remove: [] } }] : [];
  return {
    customHeaders,
    changesFor(rule, pattern): MessageChanges {
      const known = ruleVariables(ingress, rule);
      const [first = {}, ...rest] = [...parts.map((part) => part(known, pattern)).filter(isValid), ...custom];
      return rest.reduce(combineChanges, first);
    },
  };
}

/** The client's own Host goes on anyway. */
export function hostChange(value: Template): MessageChanges | Problem {
  const text = plainText(value);
  const [first] = value;
  if (text === "" || (value.length === 1 && typeof first === "object" && first.variable === "http_host")) return {};
  if (text === undefined) return { request: editing([{ op: "set", name: "host", value }]) };
  const changes = requestChanges({ set: [{ name: "host", value: text }], add: [], remove: [] });
  return isProblem(changes) ? changes : { host: changes.host };
}

function forwardedPrefix(text: string, known: KnownVariables, pattern: string): MessageChanges | Problem {
  const name = "x-forwarded-prefix";
  const pieces = text.split(/\$([1-9])/).map((piece, at) => (at % 2 === 1 ? Number(piece) : piece));
  const [first = [], ...others] = pieces.map((piece) =>
    typeof piece === "number" ? [] : headerValue(name, piece, { known }),
  );
  if (isProblem(first)) return first;
  if (others.length === 0) {
    const value = plainText(first);
    if (value === undefined) return { request: editing([{ op: "set", name, value: first }]) };
    return requestChanges({ set: [{ name, value }], add: [], remove: [] });
  }
  const texts = [first, ...others].map((each) => (isProblem(each) ? undefined : plainText(each)));
  if (texts.includes(undefined)) return isNot(text, "a path with either captures or variables");
  const problem = checkStartRegex(pattern);
  if (problem) return problem;
  const parts = pieces
    .map((piece, at) => (typeof piece === "number" ? piece : (texts[at] ?? "")))
    .filter((part) => (typeof part === "number" ? part <= groupCount(pattern) : part !== ""));
  const edit: HeaderEdit = { op: "set-groups", name, pattern, parts };
  return { request: editing([edit]) };
}

/** Undefined unless both annotations are on. */
function redirectTarget(annotations: Annotations): string | undefined {
  const from = annotations.text("proxy-redirect-from") || "off";
  const to = annotations.text("proxy-redirect-to") || "off";
  const isFromOff = from === "off" || from === "default";
  if (!isFromOff && to !== "off") return to;
  if (!isFromOff) annotations.note("proxy-redirect-from", "has no effect without proxy-redirect-to.");
  else if (to !== "off") annotations.note("proxy-redirect-to", "has no effect without a URL in proxy-redirect-from.");
  return undefined;
}

/** ingress-nginx pastes the value into a directive, so the replacement can be in quotes, as in `/ "/; Secure"`. */
function pairOf(text: string): string[] {
  const words = text.match(/"[^"]*"|'[^']*'|\S+/g) ?? [];
  return words.map((word) => word.replace(/^(["'])(.*)\1$/s, "$2"));
}

function headersIn(text: string, ingress: KubeObject, index: ObjectIndex): readonly Header[] | Problem {
  if (text === "") return [];
  const found = ownData("ConfigMap", text, namespaceOf(ingress), index);
  if (isProblem(found)) return found;
  const set = [...found.data].map(([key, value]) => ({ name: key, value: value.toString().trim() }));
  const checked =
    set.map((header) => editedName(header.name)).find(isProblem) ?? responseChanges({ set, add: [], remove: [] });
  return isProblem(checked) ? checked : (checked.response?.set ?? []);
}

export const HEADER_ROWS: AnnotationRow[] = [
  {
    names: ["custom-headers"],
    support: "honoured",
    effect:
      "Names a ConfigMap whose keys and values are set as headers on every response. Without it the Ingress is closed.",
    differs:
      "The ConfigMap must be in the Ingress's namespace. No list of allowed headers is needed. A change to it applies at the next resync.",
  },
  {
    names: ["upstream-vhost"],
    support: "honoured",
    effect: "The Host that the backend receives. It can hold variables, such as `$service_name.$namespace.svc`.",
  },
  {
    names: ["x-forwarded-prefix"],
    support: "honoured",
    effect: "Sent to the backend as X-Forwarded-Prefix. It can hold the path's captures, or variables.",
    goesWith: ["rewrite-target"],
  },
  {
    names: ["proxy-redirect-from", "proxy-redirect-to"],
    support: "honoured",
    effect: "Where a backend's Location or Refresh starts with the first, that part becomes the second.",
    differs: "A regular expression is ignored, with a warning.",
  },
  {
    names: ["proxy-cookie-domain", "proxy-cookie-path"],
    support: "honoured",
    effect:
      "Two words. In a backend's cookies, the second replaces the first as the domain or at the start of the path.",
    differs: "A regular expression is ignored, with a warning.",
  },
];
