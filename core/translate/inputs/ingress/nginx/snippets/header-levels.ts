// Which header directives count for a request, and in which order, by the rules of nginx and of headers-more.
import { isProblem, isValid, type Problem, unsupported } from "../../../../../common/problem.ts";
import type { HeaderEdit } from "../../../../model/header-edits.ts";
import type { Handling } from "../../../../model/http.ts";
import type { HeaderChanges, MessageChanges } from "../../../../model/messages.ts";
import { questionIn } from "../../../../routing/guards.ts";
import { combineChanges } from "../../../../routing/handling.ts";
import { asEdits, NO_CHANGES, touches } from "../../../../routing/header-edits.ts";
import { plainText } from "../../../../routing/templates.ts";
import { editing, MAX_EDITS, setting } from "../../../../values/header-edits.ts";
import type { KnownVariables } from "../../../../values/templates.ts";
import { type Directive, directiveProblem } from "../grammar.ts";
import { REPLACING, sparingAffinity } from "../replacements.ts";
import { editsOf } from "./header-directives.ts";
import { innermost, type Level, moduleOf, named, ownLocation } from "./levels.ts";
import { substitutionOf } from "./sub-filter.ts";

/** ingress-nginx's location sets these for the backend, whatever the request had. */
const FORWARDING = [
  ...["for", "host", "port", "proto", "scheme"].map((name) => `x-forwarded-${name}`),
  "x-real-ip",
  "x-scheme",
];

type Edits = HeaderEdit[] | Problem;

/**
 * `levels` go from the server inwards, and end with the last `if` that held. `known` has the variables as the request
 * leaves them, since nginx fills a setting in when it uses it.
 */
export function withHeaders(handling: Handling, levels: readonly Level[], known: KnownVariables): Handling | Problem {
  const inputs = named(levels, "more_set_input_headers", "more_clear_input_headers");
  const [firstInput] = inputs;
  if (firstInput && handling.guards.some(({ kind }) => kind !== "client-certificate" && kind !== "addresses")) {
    return directiveProblem(firstInput, "The proxy authenticates a request before it changes its headers.");
  }
  const input = inputEdits(inputs, known);
  if (isProblem(input)) return input;
  const isForwarded = handling.action.kind === "forward";
  const request = isForwarded ? all([input.edits, backendEdits(handling, levels, input.known)]) : [];
  if (isProblem(request)) return request;
  const response = responseEdits(handling, levels, input.known);
  if (isProblem(response)) return response;
  if (request.length + response.length === 0) return handling;
  const last = levels.flatMap(({ settings }) => settings).at(-1);
  if (last && request.length + response.length > MAX_EDITS) {
    return directiveProblem(last, `One request can have ${MAX_EDITS} changes of headers at most.`);
  }
  const plain = handling.changes.response?.edits ? undefined : plainChanges(response);
  const host = request.findLast(({ name }) => name === "host");
  const changes = combineChanges(host ? withoutHost(handling.changes) : handling.changes, {
    ...requestChanges(request, host),
    response: plain ?? editing(response),
  });
  return { ...handling, changes };
}

function all(lists: readonly (readonly HeaderEdit[] | Problem)[]): Edits {
  return lists.find(isProblem) ?? lists.filter(isValid).flat();
}

function editsIn(directives: readonly Directive[], known: KnownVariables): Edits {
  return all(directives.map((directive) => editsOf(directive, known)));
}

/** They change the request itself, so each later `$http_` variable has their result. */
function inputEdits(
  directives: readonly Directive[],
  outer: KnownVariables,
): { edits: HeaderEdit[]; known: KnownVariables } | Problem {
  const made: HeaderEdit[] = [];
  const current: KnownVariables = (name) => {
    const header = /^http_(.+)/.exec(name)?.[1]?.replaceAll("_", "-");
    const last = header ? made.findLast((edit) => touches(edit, header)) : undefined;
    if (!last) return outer(name);
    if (last.types || last.isPresent) return unsupported(`$${name} cannot be read after a change with -r or -t.`);
    return "value" in last ? last.value : [];
  };
  // nginx keeps a variable's first value.
  const read = new Map<string, ReturnType<KnownVariables>>();
  const known: KnownVariables = (name) => {
    if (!read.has(name)) read.set(name, current(name));
    return read.get(name);
  };
  for (const directive of directives) {
    const edits = editsOf(directive, known);
    if (isProblem(edits)) return edits;
    made.push(...edits);
    if (made.length > MAX_EDITS) break;
  }
  const edits = made
    .filter(({ op, name }) => op === "remove-prefix" || !FORWARDING.includes(name))
    .map((edit) => {
      if (edit.op !== "remove-prefix") return edit;
      return { ...edit, except: [...FORWARDING, "x-request-id"].filter((name) => touches(edit, name)) };
    });
  return { edits, known };
}

/** nginx sends all values that one block gives a name, so those of ingress-nginx's location stay beside a snippet's. */
function backendEdits({ guards }: Handling, levels: readonly Level[], known: KnownVariables): Edits {
  const directives = innermost(levels, `${moduleOf(levels)}_set_header`, ownLocation);
  const edits = editsIn(directives, known);
  if (isProblem(edits)) return edits;
  const isOwn = levels.some((level) => ownLocation(level) && directives.some((each) => level.settings.includes(each)));
  const returned = guards.flatMap((guard) => questionIn(guard)?.returnedHeaders ?? []);
  const kept = new Set(isOwn ? [...FORWARDING, "x-request-id", ...returned] : []);
  const seen = new Set<string>();
  return edits.flatMap((edit): HeaderEdit[] => {
    if (edit.op !== "add") return [edit];
    const { name, value } = edit;
    const isFirst = !seen.has(name) && !kept.has(name);
    seen.add(name);
    if (name === "host") return value.length > 0 ? [setting(name, value)] : [];
    if (isFirst) return [setting(name, value)];
    return value.length > 0 ? [{ op: kept.has(name) ? "add-once" : "add", name, value }] : [];
  });
}

function withoutHost({ request, response }: MessageChanges): MessageChanges {
  const { edits = [], ...plain } = request ?? NO_CHANGES;
  const others = edits.filter(({ name }) => name !== "host");
  return { request: request && { ...plain, ...(others.length > 0 && { edits: others }) }, response };
}

/** A request has one Host, so the last edit of it counts. The router can set one that is plain text. */
function requestChanges(edits: readonly HeaderEdit[], last: HeaderEdit | undefined): MessageChanges {
  const isSure = last?.op === "set" && !last.types;
  const host = isSure ? plainText(last.value) : undefined;
  const isClients = isSure && JSON.stringify(last.value) === JSON.stringify([{ variable: "http_host" }]);
  const rest = host !== undefined || isClients ? edits.filter(({ name }) => name !== "host") : edits;
  return { request: editing(rest), host };
}

/** The filter of headers-more runs before that of `add_header`, so it neither replaces nor clears what that adds. */
function responseEdits(handling: Handling, levels: readonly Level[], known: KnownVariables): Edits {
  const more = levels.flatMap((level) => [
    editsIn(named([level], "more_set_headers", "more_clear_headers"), known),
    // ingress-nginx puts them after the snippet.
    named(levels, "more_set_headers", "more_clear_headers", "proxy_hide_header").length > 0
      ? asEdits({ ...NO_CHANGES, set: level.nginx?.customHeaders ?? [] })
      : [],
  ]);
  // For the service's cookies, ingress-nginx's location has an `add_header` of its own.
  const addsCookie = (level: Level): boolean => level.nginx?.guards.some(questionIn) ?? false;
  return all([
    handling.action.kind === "forward" ? fromBackend(levels, known) : [],
    ...more,
    editsIn(innermost(levels, "expires").slice(-1), known),
    editsIn(innermost(levels, "add_header", addsCookie), known),
    substitutionOf(handling, levels, known),
  ]);
}

function fromBackend(levels: readonly Level[], known: KnownVariables): Edits {
  const module = moduleOf(levels);
  const passed = new Set(innermost(levels, `${module}_pass_header`).map(({ args }) => args[0]?.toLowerCase()));
  const hidden = innermost(levels, `${module}_hide_header`).filter(({ args }) => !passed.has(args[0]?.toLowerCase()));
  const replacing =
    module === "proxy" ? [...REPLACING.keys()].flatMap((name) => innermost(levels, name, ownLocation)) : [];
  const edits = editsIn([...replacing, ...hidden], known);
  const annotations = levels.find(ownLocation)?.nginx?.annotations;
  return isProblem(edits)
    ? edits
    : edits.map((edit) => (edit.op === "replace" ? sparingAffinity(edit, annotations) : edit));
}

/** Undefined unless the router can make all the edits, which spares the script. */
function plainChanges(edits: readonly HeaderEdit[]): HeaderChanges | undefined {
  let changes: MessageChanges = {};
  for (const edit of edits) {
    const { op, name } = edit;
    const value = "value" in edit ? plainText(edit.value) : undefined;
    if (edit.statuses || edit.types || (op !== "remove" && !value)) return undefined;
    const response = { ...NO_CHANGES, [op]: [op === "remove" ? name : { name, value }] };
    changes = combineChanges(changes, { response });
  }
  return changes.response;
}
