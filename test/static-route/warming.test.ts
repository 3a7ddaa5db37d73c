import { createSocket } from "node:dgram";
import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { WARMING_PATH } from "../../core/translate/proxy/bootstrap.ts";
import { render } from "../proxy/fixtures.ts";
import { startPod } from "../proxy/pod.ts";
import { classWith } from "../proxy/world.ts";
import { startBackend } from "../support/backends.ts";
import { gateway, translated } from "../support/fixtures.ts";
import { staticRoute } from "./fixtures.ts";

/** Answers every name with `address` after a delay, except the names with "silent" in them. */
async function startResolver(address: string) {
  const socket = createSocket("udp4");
  const timers = [];
  socket.on("message", (query, from) => {
    if (query.includes("silent")) return;
    const question = query.subarray(12, query.indexOf(0, 12) + 5);
    const isA = question.readUInt16BE(question.length - 4) === 1;
    const record = isA ? [0xc0, 12, 0, 1, 0, 1, 0, 0, 1, 0, 0, 4, ...address.split(".").map(Number)] : [];
    const reply = Buffer.from([
      query[0],
      query[1],
      0x81,
      0x80,
      0,
      1,
      0,
      Number(isA),
      0,
      0,
      0,
      0,
      ...question,
      ...record,
    ]);
    timers.push(setTimeout(() => socket.send(reply, from.port, from.address), 300));
  });
  await once(socket.bind(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    timers.forEach(clearTimeout);
    socket.close();
  });
  return socket.address().port;
}

/** A pod whose Envoy asks only that resolver. */
function startPodAsking(port: number) {
  const resolver = {
    name: "envoy.network.dns_resolver.cares",
    typed_config: {
      "@type": "type.googleapis.com/envoy.extensions.network.dns_resolver.cares.v3.CaresDnsResolverConfig",
      resolvers: [{ socket_address: { address: "127.0.0.1", port_value: port } }],
      dns_resolver_options: { no_default_search_domain: true },
      query_timeout_seconds: 120,
    },
  };
  const deployment = structuredClone(render().deployment);
  const [container] = deployment.spec.template.spec.containers;
  container.command = container.command.map((part: string) =>
    part.replace('{"node":', `{"typed_dns_resolver_config":${JSON.stringify(resolver)},"node":`),
  );
  expect(container.command.join()).toContain("typed_dns_resolver_config");
  return startPod({}, deployment);
}

function forwardingTo(hosts: Record<string, string>) {
  const routes = Object.entries(hosts).map(([name, host]) => staticRoute(name, { upstream: { host, port: 8080 } }));
  return translated([...classWith({ allowHostUpstreams: true }), gateway(), ...routes]).proxies[0].envoy;
}

test("routes move to a new host once its name resolves, and a name with no answer holds nothing up", async () => {
  const backend = await startBackend("web");
  onTestFinished(backend.stop);
  const pod = await startPodAsking(await startResolver(backend.address));
  const statusOf = async (host: string) => (await pod.request("/", { headers: { host } })).status;

  await pod.load(forwardingTo({ web: "first.example" }));
  expect(await statusOf("web.test")).toBe(200);

  await pod.load(forwardingTo({ web: "first.example", stuck: "silent.example" }));
  expect(await statusOf("stuck.test")).toBe(503);

  await pod.load(forwardingTo({ web: "second.example", stuck: "silent.example" }));
  expect(await statusOf("web.test")).toBe(200);
  expect((await pod.status(WARMING_PATH)).body).toContain("warming_clusters: 1");
});
