import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { endpointSlice, service } from "../../../support/fixtures.ts";
import { policy } from "../../../support/policies.ts";
import { changesBetween } from "../../traffic/tables.ts";
import { classWithIngress, ingress, ingressClass } from "../../translate/inputs/ingress/fixtures.ts";
import { askerOf } from "./ask.ts";

const COMMON = [ingressClass(), service("web"), service("next")];
const canary = (nginx = {}) =>
  ingress("next", {
    host: "app.test",
    paths: { "/": "next" },
    nginx: { canary: "true", "canary-weight": "20", ...nginx },
  });
const md5 = (text: string) => createHash("md5").update(text).digest("hex");

const changes = (before, after) => changesBetween([...COMMON, ...before], [...COMMON, ...after]);

test("explain follows an affinity cookie to its side", () => {
  const ask = askerOf([...COMMON, ingress("app", { nginx: { affinity: "cookie" } }), canary()]);
  const shares = (headers) =>
    ask("http://app.test/", { headers }).answers[0].outcomes.map(({ share, text }) => [share, text]);
  const cookie = `INGRESSCOOKIE=a|${md5(`${md5("shop-next-8080")}shop-next-8080`)}`;
  expect(shares([["cookie", cookie]])).toEqual([[1, expect.stringContaining("shop/next")]]);
  expect(shares([]).map(([share]) => share)).toEqual([0.8, 0.2]);
});

test.each([
  [{ affinity: "cookie", "session-cookie-samesite": "Lax" }, "sameSite=Lax"],
  [
    { "upstream-hash-by": "$arg_id", "upstream-hash-by-subset": "true" },
    "by a hash of $arg_id, among groups of 3 pods",
  ],
  [{ "load-balance": "ewma" }, "least request"],
  [{ "service-upstream": "true" }, "only at its cluster IP"],
  [{ "proxy-next-upstream": "http_502" }, "codes=502"],
  [{ "limit-rps": "2", "limit-allowlist": "10.0.0.0/8" }, "(burst 11) across Ingress/shop/app, except from 10.0.0.0/8"],
  [{ "limit-connections": "3" }, "3 per client across Ingress/shop/app"],
  [{ "limit-rate": "10", "proxy-buffering": "on" }, "10 KiB/s for each response"],
])("diff tells of %j", (nginx, words) => {
  expect(changes([ingress("app")], [ingress("app", { nginx })]).join("\n")).toContain(words);
});

test("diff tells of a canary's own balancing, and that it loses its share with its last pod", () => {
  const main = ingress("app");
  expect(changes([main, canary()], [main, canary({ "load-balance": "ewma" })])).toEqual([
    expect.stringContaining("least request for shop/next:8080"),
  ]);
  expect(changes([main], [main, canary(), endpointSlice("next", "next", [{ port: 8080 }], [])])).toEqual([]);
});

test("pods that come and go are no change", () => {
  const app = ingress("app", { nginx: { affinity: "cookie", "affinity-mode": "persistent" } });
  const pod = (address: string) => endpointSlice("web", "web", [{ port: 8080 }], [{ addresses: [address] }]);
  expect(changes([app, pod("192.0.2.1")], [app, pod("192.0.2.2")])).toEqual([]);
});

test("an Ingress's own hash wins over a RoutePolicy, also where the class has a default for load-balance", () => {
  const ask = askerOf([
    ...classWithIngress({ annotationDefaults: { "load-balance": "ewma" } }),
    service("web"),
    ingress("app", { nginx: { "upstream-hash-by": "$uri" } }),
    policy("spread", "Ingress/app", { balancing: { type: "Random" } }),
  ]);
  expect(JSON.stringify(ask("http://app.test/"))).toContain("by a hash of $uri");
});
