import { describe, expect, test } from "vitest";
import { READY_PATH } from "../../../../core/delivery/status-port.ts";
import { socketAddress, typed } from "../../../../core/translate/xds/messages.ts";
import { gateway, site, to } from "../../../support/fixtures.ts";
import { PATIENCE, startPod } from "../../../support/pod.ts";
import { backends, serve } from "../../../support/serve.ts";
import { mounted } from "../proxy/fixtures.ts";
import { classWith, run } from "../proxy/world.ts";
import { add, stamp } from "./fixtures.ts";

const [web, other] = await backends("web", "other");
const shop = [gateway(), web, site("home", to("web"), to("web", "/moved")), site("blog", to("web"))];

describe("patches take effect", async () => {
  const address = socketAddress(other.spec.clusterIP, 8080);
  const load_assignment = { cluster_name: "extra", endpoints: [{ lb_endpoints: [{ endpoint: { address } }] }] };
  const script = 'function envoy_on_request(r) r:headers():add("x-lua", "ran") end';
  const lua = {
    name: "own",
    typed_config: typed("filters.http.lua.v3.Lua", { default_source_code: { inline_string: script } }),
  };
  const patches = [
    stamp("RouteConfiguration", "port-80", "x-table"),
    stamp("VirtualHost", "home.test", "x-host"),
    stamp("Route", "HTTPRoute/shop/blog/*", "x-route"),
    { type: "Cluster", name: "extra", operations: [add("", { load_assignment })] },
    { type: "Cluster", operations: [add("/per_connection_buffer_limit_bytes", 65_536)] },
    {
      type: "Route",
      name: "HTTPRoute/shop/home/rule/1",
      operations: [{ op: "replace", path: "/route/cluster", value: "extra" }],
    },
    { type: "HttpConnectionManager", operations: [add("/http_filters/name=envoy.filters.http.router", lua)] },
  ];
  const { send, reach } = await serve([...classWith({ patches }), ...shop]);

  test.each([
    ["home", ["x-host", "x-table"]],
    ["blog", ["x-route", "x-table"]],
  ])("on the targets that they name, for %s", async (host, expected) => {
    const { headers } = await send(`http://${host}.test`);
    expect(
      Object.keys(headers)
        .filter((name) => headers[name] === "yes")
        .sort(),
    ).toEqual(expected);
  });

  test("a route can be sent to an added cluster", async () => {
    expect([await reach("http://home.test/moved"), await reach("http://home.test")]).toEqual(["other", "web"]);
  });

  test("a filter can go before another, by its name", async () => {
    expect((await send("http://home.test")).received.headers["x-lua"]).toBe("ran");
  });
});

test("the last good configuration serves, in new pods too, while a patch is refused and while one misses", async () => {
  const good = stamp("VirtualHost", "home.test", "x-good");
  const after = (before, patches: object[], outcome: string, reason = undefined) => {
    const { id: proxy, namespace, revision } = before.proxy;
    const pods = [{ name: "pod", namespace, proxy, revision, outcome, reason }];
    return run([...classWith({ patches }), ...shop, ...before.live], { pods });
  };
  const first = run([...classWith({ patches: [good] }), ...shop]);
  const misspelled = [{ type: "Listener", operations: [add("/no_such_field", 1)] }];
  const refused = after(first, misspelled, "loaded");
  const missed = after(refused, [stamp("VirtualHost", "absent.test", "x-bad")], "rejected");
  const running = await startPod();
  running.mount(mounted(first.live));
  await running.loaded(first.proxy.revision);

  for (const [pod, stored] of [
    [running, refused],
    [await startPod(), missed],
  ]) {
    pod.mount(mounted(stored.live));
    await expect
      .poll(pod.report, PATIENCE)
      .toMatchObject({ loaded: first.proxy.revision, rejected: { revision: refused.proxy.revision } });
    expect((await pod.status(READY_PATH)).status).toBe(200);
    expect((await pod.request("/", { port: 10_080, headers: { host: "home.test" } })).headers["x-good"]).toBe("yes");
  }
  const { reason } = (await running.report()).rejected;
  expect(after(refused, misspelled, "rejected", reason).condition("Programmed")).toMatchObject({
    status: "False",
    message: expect.stringMatching(/with the class's patches.*no_such_field/),
  });
});
