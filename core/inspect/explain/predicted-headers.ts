import type { HttpRequest } from "../../traffic/request.ts";
import { variableValue } from "../../traffic/variables.ts";
import type { HeaderEdit } from "../../translate/model/header-edits.ts";
import type { Header } from "../../translate/model/messages.ts";
import type { Template } from "../../translate/model/templates.ts";
import { asEdits, NO_CHANGES, touches } from "../../translate/routing/header-edits.ts";
import { headerOfVariable } from "../../translate/routing/templates.ts";
import type { Exchange } from "./outcomes.ts";

/** Only a running proxy can tell. */
export const UNKNOWN: unique symbol = Symbol("unknown");

/** A header's values, of which it has none if it is absent. */
export type HeaderValues = readonly string[] | typeof UNKNOWN;

const anyOf = (names: string): RegExp => new RegExp(`^(?:${names.split(" ").join("|")})$`);

const OF_ENVOY =
  "connection keep-alive proxy-connection te transfer-encoding upgrade content-length x-envoy-.* x-wakegate-.* grpc-.*";
/** Envoy may change these after the rule has. */
const CHANGED_LATE = {
  request: anyOf(`${OF_ENVOY} expect traceparent tracestate b3 x-b3-.*`),
  response: anyOf(
    `${OF_ENVOY} date content-type content-encoding etag last-modified accept-ranges vary alt-svc set-cookie x-ratelimit-.*`,
  ),
};
/** It may change these before the rule does, and it drops other spellings of some. */
const CHANGED_EARLY = anyOf(
  "x-forwarded-.* x-original-.* ssl-client-.* forwarded x-real-ip x-scheme x-request-id proxy accept-encoding .*[^a-z\\d-].*",
);
/** What nginx's `proxy_redirect` rewrites. Cookies are unknown anyway. */
const REDIRECTING = anyOf("location refresh");

/** What the backend receives. `isIdentified` says that a check may have set or removed any header. */
export function requestHeaderOf(name: string, { request, changes }: Exchange, isIdentified: boolean): HeaderValues {
  if (CHANGED_LATE.request.test(name)) return UNKNOWN;
  const arrived = isIdentified || CHANGED_EARLY.test(name) ? UNKNOWN : (request.headers.get(name) ?? []);
  return edited(name, arrived, asEdits(changes.request ?? NO_CHANGES), { request, isIdentified });
}

/** What the client receives, if the backend or the proxy answers with `status` and these headers. */
export function responseHeaderOf(
  name: string,
  { request, handling, changes }: Exchange,
  isIdentified: boolean,
  { status, headers }: { status: number; headers: readonly Header[] },
): HeaderValues {
  const { action, cors } = handling;
  const session = action.kind === "forward" ? action.session : undefined;
  const isOfFilter = (cors && name.startsWith("access-control-")) || name === session?.name.toLowerCase();
  if (isOfFilter || CHANGED_LATE.response.test(name)) return UNKNOWN;
  const own = headers.filter((each) => each.name.toLowerCase() === name).map(({ value }) => value);
  const message = { request, isIdentified, status, isForwarded: action.kind === "forward" };
  return edited(name, own, asEdits(changes.response ?? NO_CHANGES), message);
}

interface Message {
  request: HttpRequest;
  isIdentified: boolean;
  status?: number;
  isForwarded?: boolean;
}

function edited(name: string, first: HeaderValues, edits: readonly HeaderEdit[], message: Message): HeaderValues {
  return edits
    .filter((edit) => (edit.op === "replace" ? REDIRECTING.test(name) : touches(edit, name)))
    .filter(
      ({ statuses, isForwarded }) =>
        statuses?.includes(message.status ?? 0) !== false && (!isForwarded || message.isForwarded),
    )
    .reduce((values: HeaderValues, edit) => afterEdit(name, values, edit, message), first);
}

function afterEdit(name: string, values: HeaderValues, edit: HeaderEdit, message: Message): HeaderValues {
  const needsHeader = edit.isPresent || edit.op === "replace";
  if (needsHeader && (values === UNKNOWN || values.length === 0)) return values;
  if (edit.types) return UNKNOWN;
  if (edit.op === "remove") return [];
  if (edit.op === "remove-prefix") return edit.except.includes(name) ? values : [];
  if (edit.op !== "set" && edit.op !== "add") return UNKNOWN;
  const value = filled(edit.value, message);
  // A filter keeps an empty value and a script drops it, and the edit does not say which makes it.
  if (!value) return UNKNOWN;
  if (edit.op === "set") return [value];
  return values === UNKNOWN ? UNKNOWN : [...values, value];
}

function filled(template: Template, { request, isIdentified }: Message): string | undefined {
  const parts = template.map((part) => {
    if (typeof part === "string") return part;
    const header = part.variable.startsWith("cookie_") ? "cookie" : headerOfVariable(part.variable);
    const isChanged = header && (isIdentified || CHANGED_EARLY.test(header) || CHANGED_LATE.request.test(header));
    return isChanged ? undefined : variableValue(part.variable, request);
  });
  return parts.includes(undefined) ? undefined : parts.join("");
}
