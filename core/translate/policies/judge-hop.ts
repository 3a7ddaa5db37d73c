// A judge that this proxy serves is asked directly, so what its rule would do on the way is done to the question.
import { RE2JS } from "re2js";
import { type Problem, unsupported } from "../../common/problem.ts";
import { hasGuard, listenerGuardsIn } from "../features/index.ts";
import type { Guard, Question } from "../model/guards.ts";
import type { Forward, Handling, HttpEntry, PathMatch } from "../model/http.ts";
import type { HttpListener } from "../model/listeners.ts";
import type { MessageChanges } from "../model/messages.ts";
import type { Template, Variable } from "../model/templates.ts";
import { asEdits, NO_CHANGES } from "../routing/header-edits.ts";
import { hasOpenPath, pathOf } from "./judge-rules.ts";

type Headers = NonNullable<Question["headers"]>;

/** A rule where it is served. */
export interface Placed {
  entry: HttpEntry;
  handling: Handling;
  listener: HttpListener;
}

function checksAt({ entry, handling, listener }: Placed): { guards: Guard[]; others: Map<string, string> } {
  const lists = listenerGuardsIn(entry.policy);
  const settings = Object.values(entry.policy ?? {}).filter(
    (setting) => setting.restricts && setting.feature !== "addresses" && hasGuard({ [setting.path]: setting }),
  );
  return {
    guards: [...(entry.skipsListenerGuards ? [] : listener.guards), ...lists, ...handling.guards],
    others: new Map(settings.map(({ path, value }) => [JSON.stringify([path, value]), path])),
  };
}

/** The guards of the judge's rule that the asking rule lacks. Only addresses and passwords can be checked in its place. */
export function guardsOnTheWay(judge: Placed, asker: Placed): Guard[] | Problem {
  const [theirs, ours] = [checksAt(judge), checksAt(asker)];
  const passed = new Set(ours.guards.map((guard) => JSON.stringify(guard)));
  const lacking = theirs.guards.filter((guard) => !passed.has(JSON.stringify(guard)));
  const unmet =
    lacking.find(({ kind }) => kind !== "addresses" && kind !== "basic-auth")?.kind ??
    [...theirs.others].find(([key]) => !ours.others.has(key))?.[1];
  if (!unmet) return lacking;
  return unsupported(
    `${judge.entry.name} serves it behind a guard (${unmet}) that this rule lacks. Give both the same, or name the judge's Service.`,
  );
}

/** The headers that the rule's backend would get. */
export function hopHeaders({ headers = [] }: Question, changes: MessageChanges, url: HopUrl): Headers | Problem {
  const host = headers.findLast(({ name }) => name === "host")?.value ?? url.host;
  const scheme: Template = url.isTls === undefined ? [{ variable: "scheme" }] : [url.isTls ? "https" : "http"];
  const port: Template = url.isTls === undefined ? [{ variable: "server_port" }] : [String(url.port)];
  const sent = new Map<string, Template>([
    ...headers.map(({ name, value }) => [name, value] as const),
    ["host", changes.host ? [changes.host] : host],
    ["x-forwarded-host", host],
    ["x-forwarded-port", port],
    ...["x-forwarded-proto", "x-forwarded-scheme", "x-scheme"].map((name) => [name, scheme] as const),
  ]);
  // To that rule, the request is the question.
  const ofQuestion: Partial<Record<Variable, Template>> = { host, http_host: host, scheme, server_port: port };
  const filled = (value: Template): Template =>
    value.flatMap((part) => (typeof part === "string" ? part : (ofQuestion[part.variable] ?? part)));
  for (const edit of asEdits(changes.request ?? NO_CHANGES)) {
    if ((edit.op !== "remove" && !("value" in edit)) || edit.types || edit.isPresent) {
      return unsupported(
        "The rule that serves it has a change of headers that cannot be repeated. Name the judge's Service.",
      );
    }
    sent.set(edit.name, "value" in edit ? filled(edit.value) : []);
  }
  return [...sent].map(([name, value]) => ({ name, value }));
}

export interface HopUrl {
  host: Template;
  isTls: boolean | undefined;
  port: number;
}

/** The question's `path` after the rule's rewrite. */
export function hopPath(question: Question, change: Forward["path"], matched: PathMatch): string | Problem {
  if (!change) return question.path;
  if (hasOpenPath(question)) return unsupported("Its path has a variable, and the rule that serves it rewrites paths.");
  if (change.replace === "target") return unsupported("The rule that serves it rewrites the query, or uses variables.");
  const path = pathOf(question);
  const query = question.path.slice(path.length);
  if (change.replace === "captures") {
    const matcher = RE2JS.compile(change.pattern, change.isWhole ? 0 : RE2JS.CASE_INSENSITIVE).matcher(path);
    if (!(change.isWhole ? matcher.matches() : matcher.lookingAt())) return question.path;
    return change.parts.map((part) => (typeof part === "number" ? (matcher.group(part) ?? "") : part)).join("") + query;
  }
  if (change.replace === "path") return change.value.includes("?") ? change.value : change.value + query;
  return (change.value + (matched.value === "/" ? path : path.slice(matched.value.length)) || "/") + query;
}
