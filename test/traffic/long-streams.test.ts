import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import { afterAll, expect, test } from "vitest";
import { startBackend } from "../support/backends.ts";
import { gateway, site, to } from "../support/fixtures.ts";
import { backends, serve } from "./serve.ts";

const h2c = await startBackend("h2c", { h2c: true });
afterAll(h2c.stop);

// The real limits are minutes long, so this proxy gets the same ones at a tenth of a second.
function hasten({ clusters }) {
  const text = JSON.stringify(clusters).replace(/"(idle_timeout|max_connection_duration)":"\d+s"/g, '"$1":"0.1s"');
  return {
    clusters: JSON.parse(text.replace(/"max_requests_per_connection":\d+/g, '"max_requests_per_connection":1')),
  };
}

const objects = [gateway(), ...(await backends("a")), h2c.service, site("a", to("a")), site("h2c", to("h2c"))];
const { open, proxy } = await serve(objects, { adjust: hasten });

test.concurrent.each(["a", "h2c"])("a quiet stream to %s outlives the limits on its connection", async (name) => {
  const request = open(`http://${name}.test/stream`, { method: "POST" });
  request.write("before");
  const [response] = await once(request, "response");
  await once(response, "data");
  await setTimeout(1000);
  request.end("after");
  expect(String(await once(response, "data"))).toBe("after");
});

test.concurrent("a quiet WebSocket outlives the limits on its connection", async () => {
  const headers = { connection: "upgrade", upgrade: "websocket" };
  const [, socket] = await once(open("http://a.test/", { headers }).end(), "upgrade");
  await setTimeout(1000);
  socket.write("after");
  expect(String(await once(socket, "data"))).toBe("after");
  socket.destroy();
});

test("Envoy's own limits on a request's length and silence are off", () => {
  expect(proxy.envoy.listeners[0].filter_chains[0].filters[0].typed_config.stream_idle_timeout).toBe("0s");
  expect(
    proxy.envoy.routeTables[0].virtual_hosts.flatMap(({ routes }) => routes).map(({ route }) => route.timeout),
  ).toEqual(["0s", "0s"]);
});
