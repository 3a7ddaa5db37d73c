// A setting is a directive that steers no request, such as `add_header`. The walk over a snippet hands each to
// `checkSetting` once, and for each way that a request can take, it gives `withHeaders` those that are then in force.
import { isProblem, type Problem } from "../../../../../common/problem.ts";
import type { KnownVariables } from "../../../../values/templates.ts";
import { type Directive, directiveProblem } from "../grammar.ts";
import { REPLACING } from "../replacements.ts";
import { editsOf, isAllowedInIf, isHeaderDirective } from "./header-directives.ts";
import type { Level } from "./levels.ts";
import { isLimit, limitOf } from "./limits.ts";
import { checkSubFilter, isOfSubFilter } from "./sub-filter.ts";

/** They tune logs, buffers and connections, which are the proxy's own business here. */
const WITHOUT_EFFECT = new Set(
  (
    "access_log error_log log_not_found log_subrequest rewrite_log uninitialized_variable_warn server_tokens " +
    "chunked_transfer_encoding sendfile tcp_nodelay tcp_nopush keepalive_timeout keepalive_requests keepalive_time " +
    "client_body_buffer_size client_header_buffer_size large_client_header_buffers proxy_http_version " +
    "proxy_buffering proxy_request_buffering proxy_buffers proxy_buffer_size proxy_busy_buffers_size " +
    "proxy_max_temp_file_size proxy_temp_file_write_size proxy_socket_keepalive proxy_headers_hash_max_size " +
    "proxy_headers_hash_bucket_size proxy_cache_bypass proxy_no_cache http2_push_preload server_name_in_redirect " +
    "port_in_redirect proxy_ignore_headers client_body_timeout client_header_timeout send_timeout " +
    "reset_timedout_connection grpc_buffer_size grpc_socket_keepalive"
  ).split(" "),
);

/** They ask for what happens anyway. */
const AS_IT_IS =
  /^(?:(?:proxy_cache|gzip|proxy_ignore_client_abort|ignore_invalid_headers) off|underscores_in_headers on|proxy_set_header (?:upgrade|connection) .*)$/is;

/** Such a directive gets a note, and is in no level. */
export function hasNoEffect({ name, args, block }: Directive): boolean {
  return !block && (WITHOUT_EFFECT.has(name) || AS_IT_IS.test([name, ...args].join(" ")));
}

/** ingress-nginx's location has its own of these, so one that stands in the server does not reach it. */
export function isOverridden(directive: Directive): boolean {
  return isLimit(directive) || REPLACING.has(directive.name) || directive.name === "proxy_set_header";
}

/** `known` has the snippet's own variables and the captures, with stand-ins for their values. */
export function checkSetting(directive: Directive, block: Level["block"], known: KnownVariables): Problem | undefined {
  if (![isHeaderDirective, isLimit, isOfSubFilter].some((is) => is(directive)))
    return directiveProblem(directive, "It is not supported.");
  if (directive.block) return directiveProblem(directive, "It takes no block.");
  if (block === "if" && !isAllowedInIf(directive))
    return directiveProblem(directive, "nginx does not allow it in an if.");
  if (isOfSubFilter(directive)) return checkSubFilter(directive, known);
  const read = isLimit(directive) ? limitOf(directive) : editsOf(directive, known);
  return isProblem(read) ? read : undefined;
}
