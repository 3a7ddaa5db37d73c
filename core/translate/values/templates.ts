// Text with nginx's variables. xds/variables.ts gives them to Envoy, and traffic/variables.ts works them out offline.
import { isProblem, type Problem, unsupported } from "../../common/problem.ts";
import type { FixedVariable, Template, Variable } from "../model/templates.ts";

const FIXED = new Set<string>([
  "scheme",
  "https",
  "host",
  "server_port",
  "server_protocol",
  "request_method",
  "request_uri",
  "escaped_request_uri",
  "uri",
  "args",
  "is_args",
  "remote_addr",
  "remote_user",
  "proxy_add_x_forwarded_for",
  "req_id",
  "request_id",
  "time_iso8601",
  "ssl_protocol",
  "ssl_cipher",
  "ssl_server_name",
  "ssl_client_verify",
  "ssl_client_s_dn",
  "ssl_client_i_dn",
  "ssl_client_serial",
  "ssl_client_escaped_cert",
] satisfies FixedVariable[]);

/** Other names that nginx and ingress-nginx have for the same. */
const ALIASES = new Map<string, Variable>([
  ["best_http_host", "http_host"],
  ["pass_access_scheme", "scheme"],
  ["pass_port", "server_port"],
  ["pass_server_port", "server_port"],
  ["document_uri", "uri"],
  ["query_string", "args"],
  ["content_type", "http_content_type"],
  ["content_length", "http_content_length"],
  ["full_x_forwarded_for", "proxy_add_x_forwarded_for"],
  ["upstream_status", "status"],
]);

/** The proxy's own headers are no part of the request. */
const OF_REQUEST = /^(?:http(?!_x_wakegate_)|cookie|arg)_\w{1,256}$/;
const OF_RESPONSE = /^(?:status|(?:upstream|sent)_http_\w{1,256})$/;
/** As in nginx, `$1x` is a capture and an x. */
export const REFERENCE = /(\$(?:[1-9]|\{\w*\}?|\w*))/;
/** Each can repeat a header of the request, so many of them would make a small request large. */
const MAX_VARIABLES = 32;
/** A variable that is set from itself twice doubles each time. */
const MAX_LENGTH = 16_384;

/** Gives what a name stands for, ahead of nginx's own variables. It gets the name in lower case, and `1` for `$1`. */
export type KnownVariables = (name: string) => Template | Problem | undefined;

export interface TemplateScope {
  known?: KnownVariables | undefined;
  /** The text is for a response's header. */
  hasResponse?: boolean;
}

/** Neighbouring text is joined, so a template without variables has one part at most. */
export function parseTemplate(text: string, scope: TemplateScope = {}): Template | Problem {
  const parts: Template[number][] = [];
  let variables = 0;
  let length = 0;
  for (const [index, piece] of text.split(REFERENCE).entries()) {
    const found = index % 2 === 0 ? [piece] : lookUp(piece, scope);
    if (isProblem(found)) return found;
    for (const part of found) {
      const last = parts.at(-1);
      if (typeof part === "string") length += part.length;
      else variables++;
      if (typeof part === "string" && typeof last === "string") parts[parts.length - 1] = last + part;
      else if (part !== "") parts.push(part);
    }
    if (length > MAX_LENGTH) return unsupported(`A value can have ${MAX_LENGTH} characters at most.`);
    if (variables > MAX_VARIABLES) return unsupported(`A value can hold ${MAX_VARIABLES} variables at most.`);
  }
  return parts;
}

function lookUp(reference: string, { known, hasResponse }: TemplateScope): Template | Problem {
  const [, bare, braced] = /^\$(?:(\w+)|\{(\w+)\})$/.exec(reference) ?? [];
  const name = (bare ?? braced)?.toLowerCase();
  if (name === undefined)
    return unsupported(`A "$" lacks the name of a variable. For the sign, write \${literal_dollar}.`);
  const own = name === "literal_dollar" ? ["$"] : known?.(name);
  if (own) return own;
  const variable = variableNamed(name);
  const shown = reference.slice(0, 100);
  if (!variable) return unsupported(`The variable ${shown} is not supported.`);
  if (OF_RESPONSE.test(variable) && !hasResponse)
    return unsupported(`The variable ${shown} has no value before the response.`);
  return [{ variable }];
}

/** Takes a name in lower case and without the `$`. */
export function variableNamed(name: string): Variable | undefined {
  const isVariable = FIXED.has(name) || OF_REQUEST.test(name) || OF_RESPONSE.test(name);
  return ALIASES.get(name) ?? (isVariable ? (name as Variable) : undefined);
}
