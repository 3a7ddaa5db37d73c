import { readFile } from "node:fs/promises";
import { isDeepStrictEqual } from "node:util";
import { expect, test } from "vitest";
import { ingress, ingressClass, OWN_PROXY, rule } from "../core/translate/inputs/ingress/fixtures.ts";
import { exchange, OK, rawBackend } from "../support/raw-http.ts";
import { serve } from "../support/serve.ts";
import { EXCHANGES } from "./exchanges.ts";
import { BY_TOPIC } from "./known.ts";
import { startNginx } from "./nginx.ts";

const KNOWN = Object.assign({}, ...Object.values(BY_TOPIC));

let reply = OK;
const names = ["web", "api", "other"];
const [web, api, other] = await Promise.all(names.map((name) => rawBackend(name, () => reply)));
const backends = { web, api, other };
const nginx = await startNginx({ "shop.test": { "/": web.address, "/api": api.address }, _: { "/": other.address } });
const rules = [rule("shop.test", { "/": "web", "/api": "api" }), rule(undefined, { "/": "other" })];
const objects = [ingressClass(), ingress("shop", { rules, nginx: { "proxy-body-size": "1m" } })];
const wakegate = (await serve([...objects, web.service, api.service, other.service], OWN_PROXY)).target(80);

/** Each hop frames a message in its own way, and the rest is made anew for each message. */
const OF_THE_HOP = /^(?:connection|keep-alive|content-length|transfer-encoding|date|x-envoy-external-address)$/;

function fields(side: string, headers) {
  const isGenerated = (name, value) => name === "x-request-id" && /^[\da-f-]{32,}$/.test(value);
  const kept = Object.entries(headers).filter(([name, [value]]) => !OF_THE_HOP.test(name) && !isGenerated(name, value));
  return Object.fromEntries(kept.map(([name, values]) => [`${side} ${name}`, values.join("\n")]));
}

/** What the client and the backend see. A proxy's own pages are left out. */
async function observe(target, { request, response = OK, later }) {
  reply = response;
  const { status, interim, headers, body } = await exchange({ ...target, localAddress: "127.0.1.1" }, request, later);
  const backend = names.find((name) => backends[name].requests.length > 0);
  const seen = backends[backend]?.requests.splice(0).at(-1);
  const outcome = { status, ...(interim.length > 0 && { interim }) };
  if (!seen || (status >= 400 && !response.includes(` ${status} `))) return outcome;
  const { server, ...returned } = headers;
  return {
    ...outcome,
    backend,
    line: seen.line,
    ...fields("request", seen.headers),
    "capitals kept": seen.names.includes("SOAPAction"),
    "request body": seen.body,
    ...fields("response", server?.[0] === "nginx" ? returned : headers),
    "response body": body,
  };
}

/** By field, nginx's value and Wakegate's. If only one of them got an answer from a backend, just the status. */
function differences(theirs, ours) {
  const keys = theirs.status === ours.status ? Object.keys({ ...theirs, ...ours }) : ["status"];
  const different = keys.filter((key) => !isDeepStrictEqual(theirs[key], ours[key]));
  return Object.fromEntries(different.map((key) => [key, [theirs[key], ours[key]]]));
}

test.each(Object.keys(EXCHANGES))("%s", async (name) => {
  const [theirs, ours] = [await observe(nginx, EXCHANGES[name]), await observe(wakegate, EXCHANGES[name])];
  expect(differences(theirs, ours)).toEqual(KNOWN[name] ?? {});
});

test("each known difference belongs to an exchange, and has its paragraph in the migration guide", async () => {
  const guide = await readFile(new URL("../../docs/ingress-nginx.md", import.meta.url), "utf8");
  expect(Object.keys(KNOWN).filter((name) => !(name in EXCHANGES))).toEqual([]);
  expect(Object.keys(BY_TOPIC).filter((topic) => !guide.includes(`**${topic}.** `))).toEqual([]);
});

test("an ordinary request reaches its backend through both", async () => {
  for (const target of [nginx, wakegate]) {
    expect(await observe(target, EXCHANGES["a body"])).toMatchObject({
      status: 200,
      backend: "web",
      "request body": "hello",
      "request x-real-ip": "127.0.1.1",
      "response body": "ok",
    });
  }
});
