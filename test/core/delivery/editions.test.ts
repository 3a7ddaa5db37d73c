import { once } from "node:events";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { gateway, site, to, translated } from "../../support/fixtures.ts";
import { startPod } from "../../support/pod.ts";
import { backends } from "../../support/serve.ts";
import { tokenIssuer } from "../../support/tokens.ts";
import { classWith } from "../translate/proxy/world.ts";

const [web] = await backends("web");

test("a guard that moves to another filter holds on a connection that the old listener took", async () => {
  const jwt = { providers: [tokenIssuer("corp").provider()] };
  const [before, after] = [{ defaults: { jwt } }, { enforced: { jwt } }].map(
    (policy) => translated([...classWith({ policy }), gateway(), web, site("shop", to("web"))]).proxies[0],
  );
  const port = before.services[0].spec.ports[0].targetPort;
  const pod = await startPod();
  await pod.load(before.envoy);
  const held = connect({ host: pod.address, port });
  held.write("GET / HTTP/1.1\r\nhost: shop.test\r\n\r\nGET / HTTP/1.1\r\n");
  await once(held, "readable");

  await pod.load(after.envoy);
  held.write("host: shop.test\r\nconnection: close\r\n\r\n");
  expect((await text(held)).match(/(?<=HTTP\/1\.1 )\d+/g)).toEqual(["401", "401"]);
  expect((await pod.request("/", { port, headers: { host: "shop.test" } })).status).toBe(401);
});
