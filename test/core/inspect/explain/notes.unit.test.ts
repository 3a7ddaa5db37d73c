import { expect, test } from "vitest";
import { keyPair, tlsSecret } from "../../../support/certificates.ts";
import { gateway, HTTP, https, route, service, site, to } from "../../../support/fixtures.ts";
import { classWith } from "../../translate/proxy/world.ts";
import { askerOf } from "./ask.ts";

const shop = [
  gateway([HTTP, https("home", undefined)]),
  tlsSecret("home", await keyPair("home.test")),
  service("web"),
  site("home", to("web")),
];
const answer = (spec: object, url: string, question = {}) =>
  askerOf([...classWith(spec), ...shop])(url, question).answers[0];

test("TLS settings and HTTP/3 are noted for a request that meets them", () => {
  const spec = { tls: { minVersion: "1.3" }, http3: { enabled: true } };
  expect(answer(spec, "https://home.test").notes).toEqual([
    "TLS: minVersion=1.3.",
    "HTTP/3 is served too, on UDP port 443.",
  ]);
  expect(answer(spec, "http://home.test").notes).toEqual([]);
  expect(answer({ ...spec, tls: { maxVersion: "1.2" } }, "https://home.test").notes).toContain(
    "HTTP/3 is not served: it needs TLS 1.3.",
  );
});

const otel = { ...service("otel"), metadata: { name: "otel", namespace: "infra" } };
const collector = (name = "otel") => ({ service: { name, port: 8080 } });

test.each([
  [{ metrics: { enabled: true } }, 'Metrics: counted in envoy_wakegate_requests_total{gateway="shop/edge"}.'],
  [{ accessLog: { enabled: true } }, "Access log: one line when it ends."],
  [
    { accessLog: { enabled: true, filter: { minStatus: 500, exceptPaths: ["/healthz"] } } },
    "Access log: one line when it ends, if it passes the filter: exceptPaths=/healthz minStatus=500.",
  ],
  [{ tracing: { collector: collector() } }, "Tracing: a span goes to infra/otel:8080 for 100% of requests."],
  [
    { tracing: { collector: collector(), samplingPercent: 0.5, trustClientSampling: true } },
    "Tracing: a span goes to infra/otel:8080 for 0.5% of requests, unless a traceparent header decides.",
  ],
  [{ tracing: { collector: collector("absent") } }, "Tracing: no span is sent, because the collector is not usable."],
  [{ metrics: { enabled: false }, accessLog: { filter: {} }, tracing: { collector: collector(), enabled: false } }],
])("how a request is recorded is noted: %j", (spec, ...notes) => {
  const [answer] = askerOf([...classWith(spec), ...shop, otel])("http://home.test").answers;
  expect(answer.notes).toEqual(notes);
});

test("a stream is only logged, a request that the proxy answers is recorded, and a failed handshake is not", () => {
  const spec = { metrics: { enabled: true }, accessLog: { enabled: true }, tracing: { collector: collector() } };
  const listeners = [https("home", "home.test"), { name: "tcp", port: 5432, protocol: "TCP" }];
  const stream = { ...route("db", { rules: [to("web")] }), kind: "TCPRoute" };
  const ask = askerOf([...classWith(spec), gateway(listeners), ...shop.slice(1), otel, stream]);
  const topics = (url: string, question = {}) => ask(url, question).answers[0].notes.map((note) => note.split(":")[0]);
  expect(topics("http://db.test:5432")).toEqual(["Access log"]);
  expect(topics("https://home.test", { headers: [["host", "other.test"]] })).toEqual([
    "Metrics",
    "Access log",
    "Tracing",
  ]);
  expect(topics("https://other.test")).toEqual([]);
});

test.each([
  ["10.0.0.1", "192.0.2.7", undefined, "The client's address is 192.0.2.7, from x-client."],
  ["10.0.0.1", "unknown", 403, "x-client names no other address, so the peer counts as the client."],
  ["192.0.2.1", "192.0.2.7", 403, "192.0.2.1 is no trusted source, so it counts as the client."],
])("%s naming %s in a required header gets %s", (clientAddress, named, status, note) => {
  const spec = { clientAddress: { header: "X-Client", requireHeader: true, trustedSources: ["10.0.0.0/8"] } };
  const { outcomes, notes } = answer(spec, "http://home.test", { clientAddress, headers: [["x-client", named]] });
  expect([outcomes[0].status, notes]).toEqual([status, [note]]);
});
