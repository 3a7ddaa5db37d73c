import { createServer } from "node:https";
import { createServer as createTcpServer } from "node:net";
import { describe, expect, test, vi } from "vitest";
import { ISSUER_CERTIFICATE, keyPair } from "../../../support/certificates.ts";
import { gateway, grant, HTTP, route, service, site, to } from "../../../support/fixtures.ts";
import { from, policy } from "../../../support/policies.ts";
import { serve } from "../../../support/serve.ts";
import { grpcClient, grpcSite, ref, runServer } from "../../../support/servers.ts";
import { H2C, serviceOf, startWorkload, startWorkloads } from "../../../support/workloads.ts";
import { configMap, SHARING_EDGE } from "../inputs/ingress/fixtures.ts";
import { ingress } from "./fixtures.ts";

const PATIENCE = { timeout: 30_000, interval: 50 };
const HEALTHZ = { http: { path: "/healthz?deep" }, interval: "1s", timeout: "10s", unhealthyThreshold: 1 };
const SPARE = { service: ref("spare") };
const COOKIE_SESSION = { sessionPersistence: { type: "Cookie", sessionName: "pod" } };

const objects = [gateway([{ ...HTTP, allowedRoutes: { namespaces: { from: "All" } } }]), SHARING_EDGE];

/** The host `<name>.test`, under a policy, with the pods a, b and so on. `front` answers at the cluster IP. */
async function app(name: string, spec: object, { count = 2, h2c = false, rule = {}, serviceSpec = {} } = {}) {
  const [front, ...pods] = await startWorkloads(["front", ..."abc".slice(0, count)], { h2c });
  objects.push(
    ...serviceOf(name, pods, { clusterIP: front.address, ...(h2c && H2C), ...serviceSpec }),
    site(name, to(name, "/", rule)),
    policy(name, name, spec),
  );
  return { front, pods, all: [front, ...pods] };
}

/** Another route to a Service that exists. */
function also(name: string, spec: object, ...rules: object[]) {
  objects.push(site(name, ...rules), policy(name, name, spec));
}

const [spare, spareH2] = [await startWorkload("spare"), await startWorkload("spare", { h2c: true })];
objects.push(service("spare", { clusterIP: spare.address }));

await app("slow", { timeouts: { request: "100ms" } });
also("per-try", { timeouts: { backendRequest: "100ms" } }, to("slow", "/", { retry: { attempts: 2 } }));
also("silent", { timeouts: { idle: "100ms" } }, to("slow"));
const patient = await app(
  "patient",
  { timeouts: { request: "1ms" } },
  { count: 0, rule: { timeouts: { request: "0s" } } },
);
for (const [name, annotations] of [
  ["by-default", { "proxy-body-size": "2m" }],
  ["annotated", { "proxy-read-timeout": "600" }],
]) {
  objects.push(ingress(name, "patient", annotations), policy(name, `Ingress/${name}`, { timeouts: { idle: "100ms" } }));
}

const mute = createTcpServer((socket) => socket.on("error", () => socket.destroy()).resume());
const muteAddress = await runServer(mute);
objects.push(
  service("mute", { clusterIP: muteAddress }),
  ingress("mute", "mute", { "backend-protocol": "HTTPS" }),
  policy("mute", "Ingress/mute", { timeouts: { connect: "20ms", request: "4s" } }),
);

await app("even", { balancing: { type: "RoundRobin" } }, { count: 3 });
also("random", { balancing: { type: "Random" } }, to("even"));
for (const source of ["header", "cookie", "query"])
  also(source, { balancing: { hash: { [source]: "user" } } }, to("even"));
also("weighted", { balancing: { hash: { header: "user" } } }, { backendRefs: [ref("even"), ref("spare-pods")] });
objects.push(...serviceOf("spare-pods", [spare]));
also("sticky", { balancing: { hash: { header: "user" } }, affinity: { type: "ClientAddress" } }, to("even"));
also("session", { balancing: { type: "LeastRequest", slowStart: "1s" } }, to("even", "/", COOKIE_SESSION));
const least = await app("least", { balancing: { type: "LeastRequest" } });
await app("by-client", { balancing: { type: "Random" } }, { count: 3, serviceSpec: { sessionAffinity: "ClientIP" } });
const headless = await app(
  "headless",
  { balancing: { slowStart: "1s", sameZoneFirst: true } },
  { serviceSpec: { clusterIP: "None" } },
);

const checked = await app("checked", { healthChecks: { active: HEALTHZ } }, { count: 3 });
const named = await app(
  "named",
  { healthChecks: { active: HEALTHZ }, fallback: SPARE },
  { serviceSpec: { clusterIP: "None" } },
);
const stale = await app("stale", { healthChecks: { active: { tcp: {}, interval: "1s" } } });
const grpc = await app("grpc", { healthChecks: { active: { ...HEALTHZ, http: undefined, grpc: {} } } }, { h2c: true });
const h2 = await app(
  "h2",
  { healthChecks: { active: { ...HEALTHZ, http: { path: "/healthz", host: "a.test", statuses: [401] } } } },
  { h2c: true },
);
h2.pods[0].health = 401;
also("not-grpc", { healthChecks: { active: { grpc: {} } } }, to("even"));
const passive = await app("passive", { healthChecks: { passive: { consecutive5xx: 2, ejectionTime: "1h" } } });
const gateways = await app("gateways", {
  healthChecks: { passive: { consecutiveGatewayErrors: 1, ejectionTime: "1s" } },
});

const ONE_AT_A_TIME = { circuitBreaker: { maxParallelRequests: 1 } };
const broken = await app("broken", ONE_AT_A_TIME, { count: 0, rule: { retry: { attempts: 3, codes: [503] } } });
also("twin", ONE_AT_A_TIME, to("broken"));
objects.push(
  route(
    "far",
    {
      parentRefs: [{ name: "edge", namespace: "shop" }],
      hostnames: ["far.test"],
      rules: [{ backendRefs: [ref("broken", { namespace: "shop" })] }],
    },
    { namespace: "other" },
  ),
  policy("far", "far", ONE_AT_A_TIME, { namespace: "other" }),
  grant("shop", "HTTPRoute", { kind: "Service" }, "other"),
);
const queued = await app("queued", { circuitBreaker: { maxConnections: 1, maxPendingRequests: 1 } }, { count: 0 });
const unretried = await app(
  "unretried",
  { circuitBreaker: { maxParallelRetries: 0 } },
  { count: 0, rule: { retry: { attempts: 3, codes: [503] } } },
);
const full = await app("full", { ...ONE_AT_A_TIME, fallback: SPARE }, { count: 1 });

const gone = await app("gone", { fallback: SPARE }, { count: 3 });
const sick = await app(
  "sick",
  { fallback: SPARE, healthChecks: { active: HEALTHZ } },
  { rule: { retry: { attempts: 0 } } },
);
const failing = await app("failing", { fallback: SPARE, healthChecks: { passive: { consecutive5xx: 1 } } });
also("hashed-spare", { fallback: SPARE, affinity: { type: "ClientAddress" } }, to("even"));
also("session-spare", { fallback: SPARE }, to("even", "/", COOKIE_SESSION));
also("session-empty", { fallback: SPARE }, to("empty", "/", COOKIE_SESSION));
objects.push(...serviceOf("empty", []), ...serviceOf("empty-headless", [], { clusterIP: "None" }));
also("empty-headless", { fallback: SPARE }, to("empty-headless"));
also("to-h2", { fallback: { service: ref("spare-h2") } }, to("empty"));
also("to-tls", { fallback: { service: ref("secure") } }, to("empty"));
also("to-nothing", { fallback: { service: ref("empty-headless") } }, to("empty"));
objects.push(
  service("spare-h2", { clusterIP: spareH2.address, ...H2C }),
  service("spare-rpc", { clusterIP: spareH2.address }),
  grpcSite("rpc", { backendRefs: [ref("empty")] }),
  policy("rpc", "GRPCRoute/rpc", { fallback: { service: ref("spare-rpc") } }),
);

const { chain, key } = await keyPair("api.internal");
const secure = createServer({ cert: chain, key }, (_request, response) =>
  response.setHeader("x-backend", "secure").end("{}"),
);
const secureAddress = await runServer(secure);
objects.push(
  ...serviceOf("secure", [{ address: secureAddress }], { clusterIP: secureAddress }),
  configMap("ca", { "ca.crt": ISSUER_CERTIFICATE }),
  {
    apiVersion: "gateway.networking.k8s.io/v1",
    kind: "BackendTLSPolicy",
    metadata: { name: "secure", namespace: "shop" },
    spec: {
      targetRefs: [{ group: "", kind: "Service", name: "secure" }],
      validation: { hostname: "api.internal", caCertificateRefs: [{ group: "", kind: "ConfigMap", name: "ca" }] },
    },
  },
);
also("checked-tls", { healthChecks: { active: HEALTHZ }, fallback: SPARE }, to("secure"));

const { reach, send, spread, admin, open } = await serve(objects, {
  lookUp: (name) =>
    ({ "headless.shop.svc": [headless.front], "named.shop.svc": named.pods })[name]?.map(({ address }) => address),
});
const spreadOf = (name: string, count = 12) => spread(`http://${name}.test/`, count);
// expect.poll loses track of tests that run at once.
const eventually = (check: () => Promise<void>) => vi.waitFor(check, PATIENCE);
const settles = (name: string, counts: object) => eventually(async () => expect(await spreadOf(name)).toEqual(counts));
const holding = ({ all }, count: number) =>
  expect.poll(() => all.flatMap(({ held }) => held).length, PATIENCE).toBe(count);

/** The different answers to some requests. */
async function answersTo(url: string, options = {}, count = 8) {
  const answers = new Set();
  for (let sent = 0; sent < count; sent++) answers.add(await reach(url, options));
  return [...answers];
}

/** The sum of a counter over the clusters of a Service. */
async function counted(name: string, counter: string) {
  const lines = await admin(`/stats?filter=[^a-z-]${name}[^a-z-].*${counter}$`);
  return lines.match(/\d+$/gm).reduce((sum, count) => sum + Number(count), 0);
}

describe("timeouts", () => {
  test.each(["slow", "silent", "by-default"])("end a request that is not answered: %s", async (name) => {
    expect(await reach(`http://${name}.test/hang`)).toBe(504);
    patient.front.release();
  });

  test("give up on a connection that does not open", async () => {
    expect(await reach("http://mute.test/")).toBe(503);
    expect(await counted("mute", "upstream_cx_connect_timeout")).toBe(4);
  });

  test("limit each try of a rule that retries", async () => {
    expect(await reach("http://per-try.test/hang")).toBe(504);
    expect(await counted("slow", "upstream_rq_per_try_timeout")).toBe(3);
  });

  test.each(["patient", "annotated"])("give way to the route's own: %s", async (name) => {
    const answer = reach(`http://${name}.test/hang`);
    await holding(patient, 1);
    // By then the policy's limit has passed.
    await answersTo("http://slow.test/hang", {}, 2);
    patient.front.release();
    expect(await answer).toBe("front");
  });
});

describe("balancing", () => {
  test("round robin takes the pods in turn, and not the cluster IP", async () => {
    expect(await spreadOf("even")).toEqual({ a: 4, b: 4, c: 4 });
  });

  test("random reaches every pod, in no order", async () => {
    let order = "";
    for (let sent = 0; sent < 60; sent++) order += await reach("http://random.test/");
    expect(new Set(order)).toEqual(new Set("abc"));
    expect(order).toMatch(/(.)\1/);
  });

  test("least request passes over a busy pod", async () => {
    const busy = reach("http://least.test/hang");
    await holding(least, 1);
    const others = await answersTo("http://least.test/");
    for (const pod of least.pods) pod.release();
    expect([await busy, ...others].sort()).toEqual(["a", "b"]);
  });

  test.each([
    ["header", (user) => ["/", { user }], "abc"],
    ["cookie", (user) => ["/", { cookie: `other=1; user=${user}` }], "abc"],
    ["query", (user) => [`/?user=${user}`, {}], "abc"],
    ["weighted", (user) => ["/", { user }], ["a", "b", "c", "spare"]],
  ])("a hash keeps each value with one pod, and uses them all: %s", async (name, requestOf, pods) => {
    const seen = new Set();
    for (let user = 0; user < 5 || (seen.size < pods.length && user < 200); user++) {
      const [path, headers] = requestOf(`user-${user}`);
      const answers = await answersTo(`http://${name}.test${path}`, { headers }, 4);
      expect(answers).toHaveLength(1);
      seen.add(answers[0]);
    }
    expect(seen).toEqual(new Set(pods));
  });

  test("a request without the hashed value is spread, and gets no cookie", async () => {
    expect((await answersTo("http://cookie.test/", {}, 30)).length).toBeGreaterThan(1);
    expect((await send("http://cookie.test/")).headers["set-cookie"]).toBeUndefined();
  });

  test.each(["sticky", "by-client", "hashed-spare"])("affinity wins: %s", async (name) => {
    const answers = new Set();
    for (let user = 0; user < 12; user++) answers.add(await reach(`http://${name}.test/`, from("127.0.0.7", { user })));
    expect([...answers]).toEqual([expect.stringMatching(/^[abc]$/)]);
  });

  test.each(["session", "session-spare"])("a session stays with its pod: %s", async (name) => {
    const { headers } = await send(`http://${name}.test/`);
    const cookie = headers["set-cookie"][0].split(";")[0];
    expect(await answersTo(`http://${name}.test/`, { headers: { cookie } })).toEqual([headers["x-backend"]]);
  });

  test("a headless Service is still reached by name once its pods are gone", async () => {
    expect((await answersTo("http://headless.test/", {}, 30)).sort()).toEqual(["a", "b"]);
    for (const pod of headless.pods) pod.stop();
    await settles("headless", { front: 12 });
  });
});

describe.concurrent("health checks", () => {
  test("keep requests from failing pods and from the cluster IP that leads to them, until they pass", async () => {
    const { pods, all } = checked;
    pods[0].health = pods[1].health = 500;
    await settles("checked", { c: 12 });
    expect(await spreadOf("checked", 40)).toEqual({ c: 40 });
    expect(pods[0].checks[0]).toBe("checked.shop.svc/healthz?deep");
    for (const pod of all) pod.health = 200;
    await settles("checked", { a: 4, b: 4, c: 4 });
    for (const pod of all) pod.health = 500;
    await eventually(async () =>
      expect(Object.keys(await spreadOf("checked", 40)).sort()).toEqual(["a", "b", "c", "front"]),
    );
  });

  test("hold for the pods behind a headless Service's name too", async () => {
    named.pods[0].health = 500;
    await settles("named", { b: 12 });
    named.pods[1].health = 500;
    await settles("named", { spare: 12 });
  });

  test("leave the cluster IP for when every known pod is gone", async () => {
    for (const pod of stale.pods) pod.stop();
    await settles("stale", { front: 12 });
  });

  test("ask a gRPC server's health service", async () => {
    expect(await spreadOf("grpc")).toEqual({ a: 6, b: 6 });
    grpc.pods[0].health = 500;
    await settles("grpc", { b: 12 });
  });

  test("speak the backend's protocol, and take a host and statuses", async () => {
    expect(await spreadOf("h2")).toEqual({ a: 12 });
    expect(h2.pods[0].checks[0]).toBe("a.test/healthz");
    expect(await spreadOf("checked-tls")).toEqual({ secure: 12 });
  });

  test("by gRPC do no harm to a backend without HTTP/2", async () => {
    expect(await spreadOf("not-grpc")).toEqual({ a: 4, b: 4, c: 4 });
  });

  test("eject a pod that answers 5xx, though it accepts connections", async () => {
    passive.pods[0].status = 500;
    await settles("passive", { b: 12 });
    const passed = await counted("passive", "health_check.success");
    await eventually(async () => expect(await counted("passive", "health_check.success")).toBeGreaterThan(passed + 2));
    expect(await spreadOf("passive", 40)).toEqual({ b: 40 });
  });

  test("can count gateway errors only, and let the pod back", async () => {
    const [pod] = gateways.pods;
    pod.status = 500;
    expect(await spreadOf("gateways", 20)).toEqual({ a: 10, b: 10 });
    pod.status = 502;
    await settles("gateways", { b: 12 });
    pod.status = 200;
    await settles("gateways", { a: 6, b: 6 });
  });
});

describe("a circuit breaker", () => {
  test("refuses what is over its limit without a retry, and only on its own route", async () => {
    const held = reach("http://broken.test/hang");
    await holding(broken, 1);
    expect(await answersTo("http://broken.test/")).toEqual([503]);
    expect(await counted("broken", "upstream_rq_retry")).toBe(0);
    expect([await reach("http://twin.test/"), await reach("http://far.test/")]).toEqual(["front", "front"]);
    broken.front.release();
    expect([await held, await reach("http://broken.test/")]).toEqual(["front", "front"]);
  });

  test("lets some requests wait for a connection", async () => {
    const held = reach("http://queued.test/hang");
    await holding(queued, 1);
    const others = [reach("http://queued.test/"), reach("http://queued.test/")];
    expect(await Promise.race(others)).toBe(503);
    queued.front.release();
    expect((await Promise.all([held, ...others])).sort()).toEqual([503, "front", "front"]);
  });

  test("limits retries", async () => {
    unretried.front.status = 503;
    expect((await send("http://unretried.test/")).status).toBe(503);
    expect(await counted("unretried", "upstream_rq_total")).toBe(1);
  });

  test("that is full does not make a backend unhealthy", async () => {
    const held = reach("http://full.test/hang");
    await holding(full, 1);
    expect(await answersTo("http://full.test/")).toEqual([503]);
    full.pods[0].release();
    expect(await held).toBe("a");
  });
});

describe.concurrent("a fallback", () => {
  test("takes over from pods that have just gone, with no failed request, and hands back", async () => {
    expect(await spreadOf("gone")).toEqual({ a: 4, b: 4, c: 4 });
    for (const pod of gone.all) pod.stop();
    expect(await spreadOf("gone")).toEqual({ spare: 12 });
    expect(await answersTo("http://gone.test/", { method: "POST" })).toEqual(["spare"]);
    await gone.pods[0].start();
    await settles("gone", { a: 12 });
  });

  test("waits until no pod passes its check", async () => {
    sick.front.health = sick.pods[0].health = 500;
    await settles("sick", { b: 12 });
    expect(await spreadOf("sick", 40)).toEqual({ b: 40 });
    sick.pods[1].health = 500;
    await settles("sick", { spare: 12 });
    sick.pods[0].health = 200;
    await settles("sick", { a: 12 });
  });

  test("takes over from pods that were ejected", async () => {
    for (const pod of failing.all) pod.status = 500;
    await settles("failing", { spare: 12 });
  });

  test.each([
    ["empty-headless", "spare"],
    ["session-empty", "spare"],
    ["to-h2", "spare"],
    ["to-tls", "secure"],
    ["to-nothing", 503],
  ])("serves for a Service without pods, by its own protocol: %s", async (name, answer) => {
    expect(await answersTo(`http://${name}.test/`)).toEqual([answer]);
  });

  test("of a GRPCRoute is reached over HTTP/2", async () => {
    const { stream, done } = (await grpcClient(open))("rpc.test", "/shop.Cart/Get");
    stream.end().resume();
    expect(await done).toMatchObject({ "x-backend": "spare" });
  });
});
