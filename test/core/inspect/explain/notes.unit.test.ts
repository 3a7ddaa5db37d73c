import { expect, test } from "vitest";
import { keyPair, tlsSecret } from "../../../support/certificates.ts";
import { gateway, HTTP, https, service, site, to } from "../../../support/fixtures.ts";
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

test.each([
  ["10.0.0.1", "192.0.2.7", undefined, "The client's address is 192.0.2.7, from x-client."],
  ["10.0.0.1", "unknown", 403, "x-client names no other address, so the peer counts as the client."],
  ["192.0.2.1", "192.0.2.7", 403, "192.0.2.1 is no trusted source, so it counts as the client."],
])("%s naming %s in a required header gets %s", (clientAddress, named, status, note) => {
  const spec = { clientAddress: { header: "X-Client", requireHeader: true, trustedSources: ["10.0.0.0/8"] } };
  const { outcomes, notes } = answer(spec, "http://home.test", { clientAddress, headers: [["x-client", named]] });
  expect([outcomes[0].status, notes]).toEqual([status, [note]]);
});
