import { expect, test } from "vitest";
import { ingress, ingressClass, OWN_PROXY, told } from "../core/translate/inputs/ingress/fixtures.ts";
import { exchange, message, OK, rawBackend } from "../support/raw-http.ts";
import { serve } from "../support/serve.ts";
import { HEADER_CASES, type HeaderCase } from "./header-cases.ts";
import { HEADER_DIRECTIVES, runNginx } from "./nginx.ts";

let reply = OK;
const web = await rawBackend("web", () => reply);
const cases = Object.entries(HEADER_CASES).map(([name, each], at) => ({ ...each, name, host: `h${at}.test` }));

function serverOf({ server = "", location = "" }: HeaderCase) {
  const template = `${HEADER_DIRECTIVES} client_max_body_size 1m; proxy_cookie_domain off; proxy_cookie_path off;`;
  const own = `location ${server.includes("location /") ? "/own" : "/"} {
    ${template} ${location} proxy_pass http://web.shop.svc.cluster.local:8080; proxy_redirect off; }`;
  return `${server}\n${own}`.replaceAll("web.shop.svc.cluster.local", web.address);
}

const nginx = await runNginx((listen) =>
  cases.map((each) => `server { listen ${listen}; server_name ${each.host}; ${serverOf(each)} }`).join("\n"),
);
const ingresses = cases.map(({ host, server = "", location = "" }) =>
  ingress(host, {
    host,
    paths: { [server.includes("location /") ? "/own" : "/"]: "web" },
    nginx: { "server-snippet": server, "configuration-snippet": location },
  }),
);
const { target, translation } = await serve([ingressClass(), web.service, ...ingresses], OWN_PROXY);

/** differences.test.ts is about these. */
const OF_THE_PROXY =
  /^(?:connection|content-length|transfer-encoding|date|server|x-request-id|x-original-.*|x-envoy-.*)$/;

/** HTTP has a repeated header mean the same as one list. */
function fields(side: string, headers: Record<string, string[]>) {
  const kept = Object.entries(headers).filter(([name]) => !OF_THE_PROXY.test(name));
  return Object.fromEntries(kept.map(([name, values]) => [`${side} ${name}`, values.join(",")]));
}

async function observe(
  proxy,
  { host, path = "/", sent = [], returned = [], body = "ok", server = "" },
  status: number,
) {
  reply = message(`HTTP/1.1 ${status} Any`, [`Content-Length: ${body.length}`, ...returned], body);
  const request = message(`GET ${path} HTTP/1.1`, [`Host: ${host}`, ...sent]);
  const response = await exchange({ ...proxy, localAddress: "127.0.1.1" }, request);
  const received = web.requests.splice(0).at(-1);
  const { expires: [expires] = [], ...others } = response.headers;
  const minutes = Math.round((Date.parse(expires) - Date.parse(others.date[0])) / 60_000) || 0;
  if (!received) delete others["content-type"];
  return {
    status: response.status,
    line: received?.line,
    body: received && response.body,
    // A location of a snippet's own lacks ingress-nginx's forwarding headers there, and has them here.
    ...(received && !server.includes("location /") && fields(">", received.headers)),
    ...fields("<", others),
    "< expires": /^\w{3},/.test(expires) && !/1970|2037/.test(expires) ? `in ${minutes} minutes` : expires,
  };
}

test.each(cases)("$name", async (each) => {
  expect(told(translation, each.host)).toEqual([]);
  const seen = await observe(target(80), each, 200);
  expect(Object.fromEntries(Object.keys(each.shows).map((key) => [key, seen[key]]))).toEqual(each.shows);
  for (const status of [200, 302, 404, 500]) {
    expect(await observe(target(80), each, status), `with ${status}`).toEqual(await observe(nginx, each, status));
  }
});
