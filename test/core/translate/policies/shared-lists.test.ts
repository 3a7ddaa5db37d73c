import { expect, test } from "vitest";
import { gateway, HTTP, route, to } from "../../../support/fixtures.ts";
import { from, policy } from "../../../support/policies.ts";
import { backends, serve } from "../../../support/serve.ts";

const padding = Array.from({ length: 200 }, (_, index) => `10.0.${index}.0/24`);
const hostsOf = (listener) => ["a", "b", "c", "d"].map((host) => `${host}.${listener}.test`);
const LISTENERS = ["red", "blue", "plain", "small"];

const { send } = await serve([
  ...(await backends("web")),
  gateway(LISTENERS.map((name) => ({ ...HTTP, name, hostname: `*.${name}.test` }))),
  route("all", { hostnames: LISTENERS.flatMap(hostsOf), rules: [to("web", "/open")] }),
  policy("gateway", "Gateway/edge", { addresses: { deny: ["127.0.9.9", ...padding] } }),
  policy("red", "Gateway/edge/red", { addresses: { allow: ["127.0.9.1", "127.0.9.9", ...padding] } }),
  policy("blue", "Gateway/edge/blue", { addresses: { allow: ["127.0.9.2", "127.0.9.9", ...padding] } }),
  policy("small", "Gateway/edge/small", { addresses: { allow: ["127.0.9.1"] } }),
]);

test.each([
  ["127.0.9.1", ["red", "plain", "small"]],
  ["127.0.9.2", ["blue", "plain"]],
  ["127.0.9.3", ["plain"]],
  ["127.0.9.9", []],
])("with lists that hosts share, %s reaches the listeners %j, by any spelling", async (client, admitted) => {
  for (const listener of LISTENERS) {
    const statuses = [];
    for (const path of ["/open", "//open", "/missing"]) {
      statuses.push((await send(`http://b.${listener}.test${path}`, from(client))).status);
    }
    expect([listener, statuses]).toEqual([listener, admitted.includes(listener) ? [200, 200, 404] : [403, 403, 403]]);
  }
});
