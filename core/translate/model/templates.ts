/** nginx's variables that stand for one thing about a request. */
export type FixedVariable =
  | "scheme"
  | "https"
  | "host"
  | "server_port"
  | "server_protocol"
  | "request_method"
  | "request_uri"
  | "escaped_request_uri"
  | "uri"
  | "args"
  | "is_args"
  | "remote_addr"
  | "remote_user"
  | "proxy_add_x_forwarded_for"
  | "req_id"
  | "request_id"
  | "time_iso8601"
  | "ssl_protocol"
  | "ssl_cipher"
  | "ssl_server_name"
  | "ssl_client_verify"
  | "ssl_client_s_dn"
  | "ssl_client_i_dn"
  | "ssl_client_serial"
  | "ssl_client_escaped_cert";

/** Only a response's headers can hold these. */
export type ResponseVariable = "status" | `${"upstream_http" | "sent_http"}_${string}`;

/** By its name in nginx, in lower case. */
export type Variable =
  FixedVariable | `${"http" | "cookie" | "arg"}_${string}` | `capture_${number}` | ResponseVariable;

/** Text, and parts of the request. Make one with `parseTemplate`. */
export type Template = readonly (string | { readonly variable: Variable })[];
