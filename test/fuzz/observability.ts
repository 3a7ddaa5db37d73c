import * as fc from "fast-check";
import * as v from "./values.ts";
import { maybe, mostly, one, seldom, shape, some } from "./values.ts";

const percent = maybe(one(0, 1e-9, 0.01, 50, 99.999_999_999_9, 100));
const headers = maybe(
  some(mostly(one("x-a", "X-A", "x_b", "host", "constructor", "0"), one("cookie", "x-token", "te"), 40)),
);
const text = mostly(one("a", "%", "%REQ(host)%", '"', "\\"), v.visibleText, 40);

const filter = shape({
  minStatus: maybe(one(0, 400)),
  maxStatus: maybe(one(400, 599)),
  minDurationMs: maybe(one(0, 86_400_000)),
  flagged: maybe(fc.boolean()),
  samplingPercent: percent,
  match: maybe(one("All", "Any")),
  exceptPaths: maybe(some(one("/", "/%", "/a\\b*"))),
});

const protocol = maybe(one("GRPC", "HTTP"));
// The CRD takes only what could be a Service's name here.
const collectorName = v.serviceName.map((name) => (/^[-a-z0-9]+$/.test(name) ? name : "gone"));
const collector = fc.oneof(
  shape({ service: shape({ name: collectorName, port: one(80, 8080) }), protocol }),
  shape({ url: one("https://otel.example.test", "http://192.0.2.9:1/a/../b", "http://[::1]", "http://:"), protocol }),
);

export const observabilityFields = {
  metrics: maybe(shape({ enabled: fc.boolean() })),
  accessLog: maybe(
    shape({
      enabled: fc.boolean(),
      includeQuery: fc.boolean(),
      fields: seldom(some(one("route", "status", "trace_id", "client_certificate", "upstream_failure"), 1)),
      requestHeaders: headers,
      responseHeaders: headers,
      filter: maybe(filter),
    }),
  ),
  tracing: maybe(
    shape({
      enabled: seldom(fc.boolean()),
      collector: mostly(collector, fc.constant(undefined)),
      samplingPercent: percent,
      trustClientSampling: maybe(fc.boolean()),
      serviceName: maybe(text),
      attributes: maybe(fc.dictionary(one("a", "http.url", "constructor", "wakegate.gateway"), text)),
      requestHeaders: headers,
      includeQuery: maybe(fc.boolean()),
    }),
  ),
};
