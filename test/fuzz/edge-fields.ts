import * as fc from "fast-check";
import { ALPN_PROTOCOLS, CIPHERS, CURVES, TLS_VERSIONS } from "../../core/translate/profile/tls.ts";
import { maybe, one, seldom, shape, some } from "./values.ts";

export const addressHeaderFields = {
  header: maybe(one("CF-Connecting-IP", "x-real-ip", "host", "-", "")),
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
