// biome-ignore-all lint/suspicious/noTemplateCurlyInString: nginx writes its variables so.
import * as fc from "fast-check";
import * as v from "./values.ts";
import { joined, maybe, mostly, one, some } from "./values.ts";

const quoted = (text: string) => `"${text.replace(/["\\]/g, "\\$&")}"`;
const name = mostly(
  one("X-A", "x_a", "Cache-Control", "Set-Cookie", "Content-Type", "X-Real-IP", "Host"),
  v.looseHeaderName,
);
const VARIABLES = [
  "$host",
  "${uri}",
  "$http_x_a",
  "$cookie_a",
  "$req_id",
  "$service_name",
  "$ssl_client_s_dn",
  "$http_x_real_ip",
];
export const oddValue = joined(mostly(one("a", "%", "%REQ(host)%", "]]", "é", ".", ...VARIABLES), v.text, 30), 3);
const line = (...words) =>
  fc
    .tuple(...words.map((word) => (typeof word === "string" ? fc.constant(word) : word)))
    .map((all) => `${all.join(" ")};`);
const [header, value] = [name.map(quoted), oddValue.map(quoted)];
const pair = fc.tuple(name, oddValue).map((both) => quoted(both.join(": ")));

const headerSnippet = some(
  fc.oneof(
    line("add_header", header, value, one("", "always")),
    line("add_header", header, one("$status", "$upstream_http_x_a", '""'), "always"),
    line("more_set_headers", one("", "-a", '-s "200 999"', "-t text/html"), pair),
    line(one("more_clear_headers", "more_clear_input_headers"), mostly(header, one("X-*", "*", "x-envoy-*"), 2)),
    line("more_set_input_headers", one("", "-r", "-t a/b"), pair),
    line("proxy_set_header", header, value),
    line(one("proxy_hide_header", "proxy_pass_header"), header),
    line("expires", mostly(one("0", "-1", "68y", "max", "epoch", "off"), one("69y", "1ms", "@1h"))),
    line(one("proxy_redirect", "proxy_cookie_path", "proxy_cookie_domain", "sub_filter"), value, value),
    line(
      one("proxy_read_timeout", "proxy_connect_timeout", "proxy_send_timeout"),
      mostly(one("1ms", "1", "68y"), one("0")),
    ),
    line("client_max_body_size", one("0", "1", "9999g")),
  ),
  1,
  4,
).map((all) => all.join("\n"));

export const HEADER_ANNOTATIONS = [
  { "configuration-snippet": headerSnippet, "server-snippet": maybe(headerSnippet) },
  { "upstream-vhost": oddValue },
  { "rewrite-target": "/$1", "x-forwarded-prefix": joined(fc.oneof(one("/", "$1", "$9", "\\", "\\1"), oddValue)) },
  {
    "proxy-redirect-from": oddValue,
    "proxy-redirect-to": oddValue,
    "proxy-cookie-path": maybe(line(value, value).map((text) => text.slice(0, -1))),
  },
  { "enable-cors": "true", "cors-allow-origin": one("null", "app://*.a.test", "a.test", "app://") },
];
