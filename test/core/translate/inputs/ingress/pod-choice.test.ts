import { createHash } from "node:crypto";
import { createServer } from "node:http";
import { describe, expect, test } from "vitest";
import { keyPair, tlsSecret } from "../../../../support/certificates.ts";
import { endpointSlice, service } from "../../../../support/fixtures.ts";
import { PATIENCE } from "../../../../support/pod.ts";
import { policy } from "../../../../support/policies.ts";
import { serve } from "../../../../support/serve.ts";
import { runServer } from "../../../../support/servers.ts";
import { ingress, ingressClass, OWN_PROXY, tls, told } from "./fixtures.ts";

/** By a request's `x-id`, the pods that have seen it. */
const visits = new Map<string, string[]>();

/** `x-fault` is `POD HOW`, where the pod can be `*`, or `first` for whichever sees the request first. */
async function startPod(name: string) {
  const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
    const seen = [...(visits.get(request.headers["x-id"]) ?? []), name];
    visits.set(request.headers["x-id"], seen);
    const [who, how] = request.headers["x-fault"]?.split(" ") ?? [];
    const fails = who === name || who === "*" || (who === "first" && seen.length === 1);
    if (fails && how === "hang") return;
    if (fails && how === "close") return void request.socket.destroy();
    if (fails) return void response.writeHead(Number(how)).end();
    response.writeHead(200, { "x-backend": name }).end(JSON.stringify({ headers: request.headers }));
  });
  const address = await runServer(server);
  return [name, address] as const;
}

const WEB = ["w1", "w2", "w3", "w4", "w5", "w6"];
const NEXT = ["n1", "n2", "n3"];
const address = Object.fromEntries(await Promise.all([...WEB, ...NEXT, "front"].map(startPod)));
const withPods = (name: string, pods: string[]) => [
  service(name, { clusterIP: address.front }),
  endpointSlice(
    name,
    name,
    [{ port: 8080 }],
    pods.map((pod) => ({ addresses: [address[pod]] })),
  ),
];

const STICKY = { affinity: "cookie" };
const PERSISTENT = { ...STICKY, "affinity-mode": "persistent" };
const CHANGING = { "session-cookie-change-on-failure": "true", "proxy-next-upstream": "error http_503" };
const HALF = { "canary-weight": "50", "canary-by-header": "x-try" };
const app = (name: string, nginx: object, rest = {}) => ingress(name, { nginx, ...rest });
const pair = (name: string, main: object, canary: object) => [
  app(name, main),
  app(`${name}-canary`, { canary: "true", ...canary }, { host: `${name}.test`, paths: { "/": "next" } }),
];
const KEYS = {
  argument: "$arg_room",
  uri: "$request_uri",
  header: "$http_x_user",
  crumb: "$cookie_user",
  client: "$binary_remote_addr",
  mixed: `\${host}-%]]"-$arg_room$http_x_user`,
};

const { translation, send, reach } = await serve(
  [
    ingressClass(),
    ...withPods("web", WEB),
    ...withPods("next", NEXT),
    tlsSecret("tls", await keyPair("secure.test")),
    app("plain", STICKY, { paths: { "/": "web", "/shop": "web" } }),
    app("secure", { ...STICKY, "ssl-redirect": "false" }, { tls: tls("tls", "secure.test") }),
    app("full", {
      ...STICKY,
      "session-cookie-name": "route",
      "session-cookie-path": "/a",
      "session-cookie-domain": ".full.test",
      "session-cookie-expires": "7200",
      "session-cookie-max-age": "3600",
      "session-cookie-secure": "true",
      "session-cookie-samesite": "None",
      "session-cookie-conditional-samesite-none": "true",
    }),
    app("odd", {
      ...STICKY,
      "session-cookie-name": "a b",
      "session-cookie-domain": "a; b",
      "session-cookie-samesite": "lax",
    }),
    app("regex", { ...STICKY, "use-regex": "true" }, { paths: { "/a/.*": "web" } }),
    app("closed", { ...STICKY, "allowlist-source-range": "10.0.0.0/8" }),
    app("persistent", { ...PERSISTENT, "proxy-next-upstream": "http_503" }),
    app("spared", PERSISTENT),
    policy("spare", "Ingress/spared", { fallback: { service: { name: "next", port: 8080 } } }),
    app("by-policy", {}),
    policy("earlier", "Ingress/by-policy", { affinity: { type: "Cookie", cookie: { name: "INGRESSCOOKIE" } } }),
    app("moving", { ...PERSISTENT, ...CHANGING }),
    app("moving-balanced", { ...STICKY, ...CHANGING }),
    ...pair("both", STICKY, HALF),
    ...pair("both-persistent", PERSISTENT, HALF),
    ...pair("legacy", STICKY, { ...HALF, "affinity-canary-behavior": "legacy" }),
    ...pair("keys", { "upstream-hash-by": "$arg_a" }, { ...HALF, "upstream-hash-by": "$arg_b" }),
    ...pair("turns", { "upstream-hash-by": "$host" }, { ...HALF, "load-balance": "round_robin" }),
    ...Object.entries(KEYS).map(([name, key]) => app(name, { "upstream-hash-by": key })),
    app("unknown", { "upstream-hash-by": "$geoip_city" }),
    app("subset", { "upstream-hash-by": "$arg_id", "upstream-hash-by-subset": "true" }),
    app("overruled", { ...STICKY, "upstream-hash-by": "$host" }),
    app("round", { "load-balance": "round_robin" }),
    app("ewma", { "load-balance": "ewma" }),
    app("front", { ...PERSISTENT, "service-upstream": "true", "upstream-hash-by": "$uri" }),
    app("codes", { "proxy-next-upstream": "http_502 http_404" }),
    app("any", { "proxy-next-upstream": "error http_502 non_idempotent", "proxy-next-upstream-tries": "4" }),
    app("off", { "proxy-next-upstream": "off" }),
    app("one", { "proxy-next-upstream-tries": "1" }),
    app("silent", { "proxy-next-upstream": "timeout", "proxy-read-timeout": "1" }),
    app("late", { "proxy-next-upstream-timeout": "1", "proxy-read-timeout": "1" }),
  ],
  OWN_PROXY,
);

const times = <T>(count: number, each: (index: number) => Promise<T>) =>
  Promise.all(Array.from({ length: count }, (_, index) => each(index)));
const distinct = (all: unknown[]) => [...new Set(all)].sort();
const reached = async (count: number, url: string, headers = {}) =>
  distinct(await times(count, () => reach(url, { headers })));
const md5 = (text: string) => createHash("md5").update(text).digest("hex");

async function visit(name: string, headers = {}) {
  const answer = await send(`http://${name}.test/`, { headers });
  return { pod: answer.headers["x-backend"], cookie: answer.headers["set-cookie"]?.[0].split(";")[0] };
}

async function attributes(url: string, headers = {}) {
  return (await send(url, { headers })).headers["set-cookie"]?.[0].replace(/=[^;]*/, "");
}

describe("the affinity cookie", () => {
  test.each([
    ["http://plain.test/", "INGRESSCOOKIE; Path=/; HttpOnly"],
    ["http://plain.test/shop/x", "INGRESSCOOKIE; Path=/shop; HttpOnly"],
    ["http://plain.test//shop/x", "INGRESSCOOKIE; Path=/shop; HttpOnly"],
    ["http://regex.test/a/b", "INGRESSCOOKIE; Path=/; HttpOnly"],
    ["http://secure.test/", "INGRESSCOOKIE; Path=/; HttpOnly"],
    ["https://secure.test/", "INGRESSCOOKIE; Path=/; Secure; HttpOnly"],
    ["http://odd.test/", "INGRESSCOOKIE; Path=/; HttpOnly; SameSite=Lax"],
    ["http://closed.test/", undefined],
  ])("of %s is %s", async (url, expected) => {
    expect(await attributes(url)).toBe(expected);
  });

  test("has every attribute", async () => {
    const before = Date.now() - 1000;
    const cookie = await attributes("http://full.test/");
    const [, expires] =
      /^route; Expires=(.*); Max-Age=3600; Domain=.full.test; Path=\/a; Secure; HttpOnly; SameSite=None$/.exec(cookie);
    expect(Date.parse(expires) - 7_200_000).toSatisfy((time) => time >= before && time <= Date.now());
    expect([told(translation, "full"), told(translation, "odd").length]).toEqual([[], 2]);
  });

  test.each([
    ["Chrome/66.0", false],
    ["(iPhone; CPU iPhone OS 12_4 like Mac OS X)", false],
    ["(Macintosh; Intel Mac OS X 10_14_6) Safari/605", false],
    ["(Macintosh; Intel Mac OS X 10_14_6) Chrome/120 Safari/537", true],
  ])("has SameSite=None for %s: %s", async (agent, has) => {
    expect((await attributes("http://full.test/", { "user-agent": agent })).includes("SameSite")).toBe(has);
  });

  test("leaves no other trace", async () => {
    const { headers, received } = await send("http://persistent.test/");
    expect(JSON.stringify([headers, received])).not.toMatch(new RegExp(`wakegate|${Object.values(address).join("|")}`));
  });
});

describe("affinity", () => {
  test.each(["plain", "persistent", "spared", "overruled"])(
    "%s spreads clients, and keeps each with its first pod",
    async (name) => {
      const clients = await times(12, () => visit(name));
      expect(distinct(clients.map(({ pod }) => pod)).length).toBeGreaterThan(1);
      for (const { pod, cookie } of clients) expect(await visit(name, { cookie })).toEqual({ pod, cookie: undefined });
    },
  );

  test("a cookie that Envoy made itself, as it did for Ingresses in earlier versions, keeps its pod", async () => {
    for (const { pod, cookie } of await times(8, () => visit("by-policy"))) {
      expect(await visit("plain", { cookie })).toEqual({ pod, cookie: undefined });
    }
  });

  test("a persistent cookie of ingress-nginx's keeps its pod", async () => {
    for (const pod of WEB) {
      const cookie = `INGRESSCOOKIE=${md5(`shop-web-8080${address[pod]}:8080`)}|${md5(`${md5("shop-web-8080")}shop-web-8080`)}`;
      expect(await visit("persistent", { cookie })).toEqual({ pod, cookie: undefined });
    }
  });

  test.each([md5("a pod that is gone"), "", "%s=|;", "a".repeat(500)])(
    "the persistent cookie %#, which names no pod, is replaced",
    async (value) => {
      const { pod, cookie } = await visit("persistent", { cookie: `INGRESSCOOKIE=${value}` });
      expect(cookie).toMatch(`=${md5(`shop-web-8080${address[pod]}:8080`)}|`);
    },
  );

  test("a client returns to a pod that has failed", async () => {
    const { pod, cookie } = await visit("persistent");
    const during = await visit("persistent", { cookie, "x-fault": `${pod} 503` });
    expect([WEB.includes(during.pod), during.cookie]).toEqual([true, undefined]);
    expect((await visit("persistent", { cookie })).pod).toBe(pod);
  });

  test.each(["moving", "moving-balanced"])(
    "with change-on-failure, a client of %s stays with the next",
    async (name) => {
      const first = await visit(name);
      const { pod, cookie } = await visit(name, { cookie: first.cookie, "x-fault": `${first.pod} 503` });
      expect(pod).not.toBe(first.pod);
      expect(await times(4, () => visit(name, { cookie }))).toEqual(Array(4).fill({ pod, cookie: undefined }));
    },
  );
});

describe("affinity with a canary", () => {
  const sides = (pods: unknown[]) => distinct(pods.map((pod) => pod[0]));

  test.each(["both", "both-persistent"])(
    "keeps each client of %s on its side, whatever the header says",
    async (name) => {
      const clients = await times(24, () => visit(name));
      expect(sides(clients.map(({ pod }) => pod))).toEqual(["n", "w"]);
      for (const { pod, cookie } of clients) {
        const headers = { cookie: `a=b; ${cookie}; c=d`, "x-try": pod[0] === "n" ? "never" : "always" };
        expect(await visit(name, headers)).toEqual({ pod, cookie: undefined });
      }
    },
  );

  test("keeps a client that the header has sent there", async () => {
    const { pod, cookie } = await visit("both", { "x-try": "always" });
    expect([pod[0], await reached(10, "http://both.test/", { cookie })]).toEqual(["n", [pod]]);
  });

  test.each(['"0123456789abcdef"', `1.2.3|${md5("an earlier canary")}`])(
    "gives the cookie %s a side",
    async (value) => {
      const { pod, cookie } = await visit("both", { cookie: `INGRESSCOOKIE=${value}` });
      expect(await reached(10, "http://both.test/", { cookie })).toEqual([pod]);
    },
  );

  test("legacy keeps clients only with the main backend", async () => {
    expect((await visit("legacy", { "x-try": "always" })).cookie).toBeUndefined();
    const { pod, cookie } = await visit("legacy", { "x-try": "never" });
    expect(await reached(10, "http://legacy.test/", { cookie })).toEqual([pod]);
    const drawn = await times(24, () => visit("legacy"));
    expect(distinct(drawn.map((each) => `${each.pod[0]} ${Boolean(each.cookie)}`))).toEqual(["n false", "w true"]);
  });
});

describe("upstream-hash-by", () => {
  test.each([
    ["argument", (key, noise) => [`/${noise}?a=${noise}&room=${key}`, {}]],
    ["uri", (key, noise) => [`/a?b=${key}`, { headers: { "x-user": noise } }]],
    ["header", (key, noise) => [`/${noise}`, { headers: { "x-user": key } }]],
    ["crumb", (key, noise) => ["/", { headers: { cookie: `a=${noise}; user=${key}` } }]],
    ["client", (key, noise) => [`/${noise}`, { localAddress: `127.0.0.${key + 1}` }]],
    ["mixed", (key, noise) => [`/${noise}?room=${key % 3}`, { headers: { "x-user": Math.floor(key / 3) } }]],
  ])("%s sends equal keys to one pod, and spreads others", async (name, request) => {
    const ask = (key: number, noise: number) => {
      const [path, options] = request(key, noise);
      return reach(`http://${name}.test${path}`, options);
    };
    const first = await times(12, (key) => ask(key, 1));
    expect(await times(12, (key) => ask(key, 2))).toEqual(first);
    expect(distinct(first).length).toBeGreaterThan(1);
    expect(told(translation, name)).toEqual([]);
  });

  test("requests without the value share a pod", async () => {
    expect(await reached(10, "http://argument.test/")).toHaveLength(1);
  });

  test("an unknown variable gives a warning", () => {
    expect(told(translation, "unknown")).toEqual([expect.stringContaining("$geoip_city is not supported")]);
  });

  test("a subset is one of the groups of three", async () => {
    const groups = [];
    for (const id of [1, 2, 3, 4, 5, 6]) groups.push(String(await reached(45, `http://subset.test/?id=${id}`)));
    expect(
      distinct(groups)
        .flatMap((group) => group.split(","))
        .sort(),
    ).toEqual(WEB);
    expect(distinct(groups).map((group) => group.split(",").length)).toEqual([3, 3]);
  });

  test("a canary has a key of its own, and no key chooses the side", async () => {
    const among = async (query: (index: number) => string) => {
      const pods = distinct(await times(60, (index) => reach(`http://keys.test/?${query(index)}`)));
      return [WEB, NEXT].map((side) => Math.min(2, side.filter((pod) => pods.includes(pod)).length));
    };
    expect(await among((index) => `a=1&b=${index}`)).toEqual([1, 2]);
    expect(await among((index) => `a=${index}&b=1`)).toEqual([2, 1]);
  });
});

describe("load-balance and service-upstream", () => {
  test("round_robin takes the pods in turn, also for a canary", async () => {
    expect(await reached(6, "http://round.test/")).toEqual(WEB);
    expect(await reached(3, "http://turns.test/", { "x-try": "always" })).toEqual(NEXT);
  });

  test("ewma spares a pod that is busy", async () => {
    const stop = new AbortController();
    const busy = send("http://ewma.test/", { headers: { "x-id": "busy", "x-fault": "* hang" }, signal: stop.signal });
    await expect.poll(() => visits.get("busy"), PATIENCE).toHaveLength(1);
    for (let sent = 0; sent < 20; sent++) expect(await reach("http://ewma.test/")).not.toBe(visits.get("busy")[0]);
    stop.abort();
    await expect(busy).rejects.toThrow();
  });

  test("service-upstream goes to the cluster IP, whatever would choose a pod", async () => {
    expect(await reached(6, "http://front.test/")).toEqual(["front"]);
  });
});

describe("proxy-next-upstream", () => {
  test.concurrent.each([
    ["codes", "GET", "first 502", 200, 2],
    ["codes", "PUT", "first 404", 200, 2],
    ["codes", "GET", "* 502", 502, 3],
    ["codes", "GET", "first 503", 503, 1],
    ["codes", "POST", "first 502", 502, 1],
    ["codes", "GET", "first close", 503, 1],
    ["any", "POST", "* 502", 502, 4],
    ["any", "POST", "first close", 200, 2],
    ["off", "GET", "first close", 503, 1],
    ["one", "GET", "first close", 503, 1],
    ["silent", "GET", "first hang", 200, 2],
    ["silent", "POST", "first hang", 504, 1],
    ["late", "GET", "first hang", 504, 1],
  ])("%s: a %s that meets %s gets %i after %i tries", async (name, method, fault, status, tries) => {
    const id = `${name} ${method} ${fault}`;
    const answer = await send(`http://${name}.test/`, { method, headers: { "x-id": id, "x-fault": fault } });
    expect([answer.status, visits.get(id).length]).toEqual([status, tries]);
  });
});
