import * as fc from "fast-check";
import * as v from "./values.ts";

const { one, maybe, mostly, seldom, shape, some, merged } = v;

const contentType = seldom(mostly(one("text/html", 'a/b; c="%REQ(d)%"'), v.text, 4), 2);
const content = fc.oneof(
  shape({ body: mostly(v.text, one("", "{", "]]%", "x".repeat(5000)), 2), contentType }),
  shape({ bodyFrom: shape({ configMap: shape({ name: v.nameAmong("ca", "c0"), key: maybe(one("ca.crt")) }) }) }),
);
const errorStatus = one(400, 404, 499, 503, 599);
const errorPage = merged(
  shape({ statuses: some(errorStatus, 1), ranges: seldom(some(shape({ from: one(400, 500), to: errorStatus }))) }),
  mostly(content, shape({ service: shape({ name: v.serviceName, namespace: v.foreignNamespace, port: 8080 }) }), 2),
);
const rewrite = shape({
  pattern: mostly(
    v.regex.map((pattern) => `(${pattern})`),
    v.looseRegex,
    4,
  ),
  replacement: mostly(one("/$1", "/a/$1$1%", "/é #", "/"), v.loosePath, 4),
});
const cors = shape({
  allowOrigins: some(mostly(one("*", "https://*.a.test", "http://A.test:80"), v.text), 1),
  allowCredentials: maybe(fc.boolean()),
  exposeHeaders: maybe(some(v.looseHeaderName)),
});

/** The fields of a RoutePolicy that say what answers look like. */
export const responseFields = {
  compression: seldom(shape({ algorithms: some(one("Gzip", "Brotli", "Zstd")) })),
  directResponse: seldom(mostly(merged(shape({ status: one(200, 204, 299, 503, 599) }), content), one({}), 4), 6),
  errorPages: seldom(some(errorPage)),
  rewrite: seldom(mostly(rewrite, one({}))),
  grpcWeb: seldom(shape({ enabled: seldom(fc.boolean()), cors: maybe(cors) })),
};
