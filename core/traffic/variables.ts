import type { MessageChanges } from "../translate/model/messages.ts";
import type { FixedVariable, Template, Variable } from "../translate/model/templates.ts";
import { headerOfVariable, templateText } from "../translate/routing/templates.ts";
import { clientScheme, type HttpRequest, headerOf } from "./request.ts";

const isSecure = (request: HttpRequest): boolean => clientScheme(request) === "https";

/** The twin of the script's table, for those that the request alone decides. */
const FIXED: Partial<Record<FixedVariable, (request: HttpRequest) => string | undefined>> = {
  scheme: clientScheme,
  https: (request) => (isSecure(request) ? "on" : ""),
  server_port: (request) => (isSecure(request) ? "443" : "80"),
  host: ({ host }) => host,
  request_method: ({ method }) => method,
  request_uri: ({ sentPath, query }) => sentPath + query,
  escaped_request_uri: ({ sentPath, query }) =>
    (sentPath + query).replace(/[^\w.~-]/g, (each) => `%${each.charCodeAt(0).toString(16).toUpperCase()}`),
  uri: ({ path }) => path,
  args: ({ query }) => query.slice(1),
  is_args: ({ query }) => (query.length > 1 ? "?" : ""),
  remote_addr: ({ client }) => client,
  req_id: ({ headers }) => headers.get("x-request-id")?.[0],
};

/** Undefined if only the proxy can know. */
export function variableValue(variable: Variable, request: HttpRequest): string | undefined {
  if (variable.startsWith("capture_")) return request.captures?.[Number(variable.slice("capture_".length)) - 1];
  const header = headerOfVariable(variable);
  // The proxy has added its peer.
  if (header === "x-forwarded-for" && request.peer) return headerOf(request, header).replace(/,?[^,]*$/, "");
  if (header) return request.headers.get(header)?.join(header === "cookie" ? "; " : ", ") ?? "";
  const [, kind, name] = /^(arg|cookie)_(.*)/.exec(variable) ?? [];
  if (!kind) return FIXED[variable as FixedVariable]?.(request);
  const pairs =
    kind === "arg"
      ? `&${request.query.slice(1)}`.matchAll(/&([^&=]*)=([^&]*)/g)
      : `;${variableValue("http_cookie", request)}`.matchAll(/; *([^;= ]+) *= *([^;]*)/g);
  return [...pairs].find(([, key]) => key?.toLowerCase() === name)?.[2] ?? "";
}

/** A variable that only the proxy can know stays as its name. */
export function filledText(template: Template, request: HttpRequest): string {
  return templateText(
    template.map((part) => (typeof part === "string" ? part : (variableValue(part.variable, request) ?? part))),
  );
}

/** The Host that a backend gets, where no plain one is set. */
export function editedHost({ request: changes }: MessageChanges, request: HttpRequest): string {
  const edit = changes?.edits?.findLast(({ name }) => name === "host");
  return (edit?.op === "set" && filledText(edit.value, request)) || request.authority;
}
