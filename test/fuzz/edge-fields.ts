import * as fc from "fast-check";
import { ALPN_PROTOCOLS, CIPHERS, CURVES, TLS_VERSIONS } from "../../core/translate/profile/tls.ts";
import { maybe, one, seldom, shape, some } from "./values.ts";

export const addressHeaderFields = {
  header: maybe(one("CF-Connecting-IP", "x-real-ip", "host", "-", "")),
  addressOnly: seldom(fc.boolean()),
  requireHeader: seldom(fc.boolean()),
  trustedSources: maybe(
    some(one("0.0.0.0/0", "::/0", "10.0.0.1/8", "10.0.0.0/8", "::1", "0:0::1/128", "2001:DB8::/32")),
  ),
};

export const edgeFields = {
  tls: maybe(
    shape({
      minVersion: maybe(one(...TLS_VERSIONS.slice(0, 3))),
      maxVersion: maybe(one("1.2", "1.3")),
      ciphers: maybe(some(one(...CIPHERS), 1)),
      curves: maybe(some(one(...CURVES), 1)),
      alpn: maybe(some(one(...ALPN_PROTOCOLS))),
      revocationLists: seldom(
        some(one({ name: "absent" }, { name: "ca", key: "ca.crt" }, { kind: "Secret", name: "../a" })),
      ),
      revocationScope: seldom(one("Chain", "Leaf")),
    }),
  ),
  http3: maybe(shape({ enabled: fc.boolean() })),
};

const adding = (type: string, path: string, value: unknown) => ({ type, operations: [{ op: "add", path, value }] });

/** Envoy takes each of these wherever it fits, whatever the tenants have. */
export const patches = seldom(
  some(
    one(
      adding("Listener", "/per_connection_buffer_limit_bytes", 1024),
      adding("FilterChain", "/metadata", {}),
      adding("HttpConnectionManager", "/server_name", "%$&"),
      adding("RouteConfiguration", "/most_specific_header_mutations_wins", true),
      adding("VirtualHost", "/include_attempt_count_in_response", true),
      { ...adding("Route", "/route/append_x_forwarded_host", true), name: "*/odd/*", optional: true },
      { ...adding("Cluster", "", { connect_timeout: "1s" }), name: "added", optional: true },
    ),
  ),
);
