import { once } from "node:events";
import { connect } from "node:net";
import { expect, test } from "vitest";
import { filters, gateway, HTTP, redirect, route, streamRoute, to } from "../../../support/fixtures.ts";
import { PATIENCE, startPod } from "../../../support/pod.ts";
import { backends } from "../../../support/serve.ts";
import { classWith, run } from "../proxy/world.ts";

const [web] = await backends("web");
const rules = [
  to("web"),
  to("missing", "/broken"),
  to("web", "/hang", { timeouts: { request: "300ms" } }),
  { matches: [{ path: { value: "/moved" } }], ...filters(redirect({ hostname: "b.test" })) },
];
const world = (accessLog: object) =>
  run([
    ...classWith({ accessLog: { enabled: true, ...accessLog } }),
    gateway([HTTP, { name: "raw", protocol: "TCP", port: 5000 }]),
    route("home", { rules }),
    streamRoute("TCPRoute", "raw", "raw", { web: 1 }),
    web,
  ]);

async function loggingPod() {
  // One worker writes its lines in the order of its requests.
  const pod = await startPod({ WORKERS: "1" }, world({}).one("Deployment"));
  let seen = 0;
  return {
    ...pod,
    configure: (accessLog: object) => pod.load(world(accessLog).proxy.envoy),
    /** The lines since the last call, up to one that `isLast`. */
    async lines(isLast: (line) => boolean) {
      const fresh = () =>
        pod
          .output()
          .split("\n")
          .slice(seen, -1)
          .map((line) => JSON.parse(line));
      await expect.poll(() => fresh().some(isLast), PATIENCE).toBe(true);
      const lines = fresh();
      seen += lines.length;
      return lines;
    },
  };
}

test("a line names its route, and has the chosen fields and headers", async () => {
  const pod = await loggingPod();
  await pod.configure({});
  await pod.request("/broken");
  await once(connect(5000, pod.address).end().resume(), "close");
  expect(await pod.lines((line) => !line.method)).toMatchObject([
    { route: "HTTPRoute/shop/home/rule/1", status: 500 },
    { route: "TCPRoute/shop/raw", backend: "shop/web/8080/tcp" },
  ]);

  const fields = ["status", "attempts", "upstream_duration_ms"];
  await pod.configure({ fields, requestHeaders: ["X-Tenant", "x-absent"], responseHeaders: ["x-backend"] });
  await pod.request("/", { headers: { "x-tenant": '"}%REQ(cookie)%', cookie: "hunter2" } });
  expect(await pod.lines(() => true)).toEqual([
    {
      status: 200,
      attempts: 1,
      upstream_duration_ms: expect.any(Number),
      request_headers: { "x-tenant": '"}%REQ(cookie)%', "x-absent": null },
      response_headers: { "x-backend": "web" },
    },
  ]);
});

test("a filter chooses the lines", async () => {
  const pod = await loggingPod();
  const cases = [
    [{ minStatus: 300, maxStatus: 500 }, ["/moved", "/broken"]],
    [{ minStatus: 500, flagged: true, samplingPercent: 100 }, ["/hang"]],
    [{ match: "Any", minStatus: 302, maxStatus: 302, flagged: true, samplingPercent: 0 }, ["/moved", "/hang"]],
    [{ exceptPaths: ["/", "/hang"] }, ["/moved", "/broken"]],
    [{ minStatus: 501, minDurationMs: 250 }, ["/hang"]],
  ] as const;
  for (const [filter, paths] of cases) {
    await pod.configure({ filter });
    for (const path of ["/?a=b", "/moved", "/broken", "/hang"]) await pod.request(path);
    await pod.request(paths[0], { headers: { "user-agent": "last" } });
    const lines = await pod.lines((line) => line.user_agent === "last");
    expect([filter, lines.slice(0, -1).map(({ path }) => path)]).toEqual([filter, paths]);
  }
});
