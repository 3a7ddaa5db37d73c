import * as fc from "fast-check";
import { HTPASSWD } from "../support/htpasswd.ts";
import * as v from "./values.ts";

const { one, maybe, mostly, seldom, shape, some, merged } = v;

const counted = (rest) =>
  merged(
    shape({ requests: v.count(1), unit: one("Second", "Minute", "Hour", "Day"), ...rest }),
    fc.oneof(
      shape({ per: maybe(one("Route", "Client")) }),
      shape({ per: "Header", header: v.looseHeaderName }),
      shape({ per: "Claim", claim: mostly(one("sub", "a.b", "https://a.test/b", "%REQ(a)%"), v.text, 5) }),
    ),
  );
const service = shape({
  name: mostly(one("web"), v.serviceName),
  namespace: v.foreignNamespace,
  port: 8080,
  domain: seldom(one("a.b-c", "-", ".", "0")),
  timeout: seldom(mostly(one("1ms", "10s"), v.duration)),
  failClosed: maybe(fc.boolean()),
});
const rateLimit = merged(
  shape({ status: maybe(one(400, 418, 429, 499, 599)), responseHeaders: maybe(fc.boolean()) }),
  fc.oneof(
    shape({ limits: some(counted({ burst: maybe(v.count(1)) })) }),
    shape({ limits: some(counted({ shared: seldom(fc.boolean()) }), 1), service }),
  ),
);

const secretRefs = (usual: string) => some(shape({ name: mostly(one(usual), v.nameAmong("k0", "k1"), 4) }), 0, 2);
const sourceName = mostly(one("key", "X-Key", "authorization", "__proto__", "~.-"), one("Host", "cookie", "te", "0"));
const source = fc.tuple(one("header", "query", "cookie"), sourceName).map(([place, name]) => ({ [place]: name }));
const hideCredentials = maybe(fc.boolean());

const fields = {
  rateLimit: maybe(rateLimit),
  basicAuth: seldom(
    shape({
      secretRefs: secretRefs("passwords"),
      realm: maybe(one("a b", '"', "\\", "%REQ(a)%", "]]", "é")),
      userHeader: maybe(v.looseHeaderName),
      hideCredentials,
    }),
  ),
  apiKeys: seldom(
    shape({
      secretRefs: secretRefs("keys"),
      from: maybe(some(source, 1)),
      clientHeader: maybe(v.looseHeaderName),
      hideCredentials,
    }),
    3,
  ),
};

/** Among all the other fields, these would seldom be part of a valid policy. */
export const passwordPolicy = v.object("wakegate.dev/v1alpha1", "RoutePolicy", "passwords", {
  spec: shape({ targetRefs: one([{ kind: "HTTPRoute", name: "passwords" }]), ...fields }),
});

const line = fc
  .tuple(mostly(one("ann", "zoë", "#c"), v.text, 3), mostly(one(...Object.values(HTPASSWD), "{PLAIN}", "!"), v.text))
  .map(([name, hash]) => `${name}:${hash}\r\n`);

export const passwordFile = v.object("v1", "Secret", "passwords", {
  data: shape({ auth: v.joined(line).map((text) => Buffer.from(text).toString("base64")) }),
});
