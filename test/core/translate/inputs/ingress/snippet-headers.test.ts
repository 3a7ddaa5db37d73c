// What nginx cannot judge. test/nginx/headers.test.ts compares the rest with it.
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { ISSUER_CERTIFICATE, keyPair, tlsSecret } from "../../../../support/certificates.ts";
import { service, translated } from "../../../../support/fixtures.ts";
import { backends, serve } from "../../../../support/serve.ts";
import { listen } from "../../../../support/servers.ts";
import { askerOf } from "../../../inspect/explain/ask.ts";
import { profile } from "../../proxy/world.ts";
import { ingress, ingressClass, noted, OWN_PROXY, secret, tls, told } from "./fixtures.ts";

const [web] = await backends("web");
const pages = await listen("pages", (request, response) => {
  response.writeHead(200, { "content-type": "text/html" }).flushHeaders();
  request.pipe(response);
});
const snippet = (name: string, written: string, nginx = {}, rest = {}) =>
  ingress(name, { nginx: { "configuration-snippet": written, ...nginx }, ...rest });
const BASIC = { "auth-type": "basic", "auth-secret": "users" };
const ANN = { authorization: `Basic ${btoa("ann:secret")}` };

const enforced = {
  requestHeaders: { set: [{ name: "x-class", value: "class" }] },
  responseHeaders: {
    set: [{ name: "x-frame-options", value: "DENY" }],
    add: [{ name: "x-notice", value: "class" }],
    remove: ["x-private"],
  },
};
const parameters = { apiGroup: "wakegate.dev", kind: "ProxyProfile", name: "own", namespace: "infra" };
const objects = [
  ingressClass("wakegate", { parameters }),
  profile({ policy: { enforced } }, "infra"),
  ...[web, pages, tlsSecret("tls", await keyPair("mutual.test"))],
  secret("ca", { "ca.crt": ISSUER_CERTIFICATE }),
  secret("users", { auth: "ann:{PLAIN}secret" }),
  ingress("plain"),
  snippet("against", 'more_clear_headers "X-*"; add_header X-Private $host; proxy_set_header X-Class $host;'),
  snippet("against-plainly", 'more_set_headers "X-Frame-Options: ALLOWALL" "X-Private: own";'),
  snippet(
    "ids",
    'more_set_headers "Request-Id: $req_id" "Nonce: $request_id" "Rule: $namespace/$ingress_name/$service_name";',
  ),
  snippet(
    "password",
    "proxy_set_header Authorization $http_authorization; proxy_set_header X-User $remote_user;",
    BASIC,
  ),
  snippet("challenge", "proxy_hide_header WWW-Authenticate; add_header X-Host $host always;", BASIC),
  snippet("again", 'proxy_set_header X-Forwarded-Proto $scheme; proxy_set_header Host "inner.test";', {
    "upstream-vhost": "$host.x",
  }),
  snippet("growing", `proxy_set_header X-B "${"$http_x_a".repeat(30)}";`),
  snippet("folded", 'more_set_headers "Policy: a;\n      b;\r\n  c";'),
  snippet("small", "client_max_body_size 4;", { "proxy-body-size": "1m" }),
  snippet(
    "mutual",
    'proxy_set_header X-Tls "$ssl_client_verify $ssl_client_s_dn $ssl_protocol $ssl_server_name $https";',
    { "auth-tls-secret": "shop/ca" },
    { tls: tls("tls", "mutual.test") },
  ),
  snippet("stream", "sub_filter_once off; sub_filter </head> '<i></head>';", {}, { paths: { "/": "pages" } }),
];
const { send, open, reach } = await serve(objects, OWN_PROXY);

test.each(["against", "against-plainly"])("a snippet cannot undo what the class enforces (%s)", async (name) => {
  const [response] = await once(open(`http://${name}.test/`).end(), "response");
  expect(response.headers).toMatchObject({ "x-frame-options": "DENY", "x-notice": "class" });
  expect(response.headers["x-private"]).toBeUndefined();
  expect(JSON.parse(await text(response)).headers["x-class"]).toBe("class");
});

test("$req_id is the id that the backend gets, and $request_id is never the client's", async () => {
  const { headers, received } = await send("http://ids.test/");
  expect(headers).toMatchObject({ "request-id": received.headers["x-request-id"], rule: "shop/ids/web" });
  expect((await send("http://ids.test/", { headers: { "x-request-id": "mine" } })).headers).toMatchObject({
    "request-id": "mine",
    nonce: expect.stringMatching(/^[\da-f]{32}$/),
  });
});

test("a snippet can pass on the password that is otherwise kept from the backend", async () => {
  expect((await send("http://password.test/", { headers: ANN })).received.headers).toMatchObject({
    ...ANN,
    "x-user": "ann",
  });
  expect(await reach("http://password.test/")).toBe(401);
});

test("a guard's refusal gets the headers, and keeps those that are hidden only from a backend", async () => {
  expect(await send("http://challenge.test/")).toMatchObject({
    status: 401,
    headers: { "x-host": "challenge.test", "www-authenticate": expect.stringContaining("Basic") },
  });
});

test("a header that the proxy has set is not repeated, and a snippet's Host is the only one", async () => {
  expect((await send("http://again.test/")).received.headers).toMatchObject({
    "x-forwarded-proto": "http",
    host: "inner.test",
  });
});

test("a request that variables would make huge is refused", async () => {
  expect(await reach("http://growing.test/", { headers: { "x-a": "a" } })).toBe("web");
  expect(await reach("http://growing.test/", { headers: { "x-a": "a".repeat(8000) } })).toBe(431);
});

test("a value over several lines becomes one line", async () => {
  expect((await send("http://folded.test/")).headers.policy).toBe("a; b; c");
});

test.each([
  ["four", 200],
  ["fives", 413],
])("client_max_body_size takes the annotation's place, for the body %s", async (body, status) => {
  const [response] = await once(open("http://small.test/", { method: "POST" }).end(body), "response");
  expect(response.resume().statusCode).toBe(status);
});

test("the variables of TLS tell of the client's certificate", async () => {
  const { chain, key } = await keyPair("ann");
  const { received } = await send("https://mutual.test/", { cert: chain, key });
  expect(received.headers["x-tls"]).toBe("SUCCESS CN=ann TLSv1.3 mutual.test on");
});

test("sub_filter sends on at once all that cannot be the start of a match, and loses nothing at the end", async () => {
  const request = open("http://stream.test/", { method: "POST" });
  request.write("one</h");
  const [response] = await once(request, "response");
  const pieces = response.setEncoding("utf8").iterator();
  const next = async () => (await pieces.next()).value;
  expect(await next()).toBe("one");
  request.write("EAD>two<");
  expect(await next()).toBe("<i></head>two");
  request.write("p></he");
  expect(await next()).toBe("<p>");
  request.end();
  expect([await next(), await next()]).toEqual(["</he", undefined]);
});

test("explain tells of each edit, and shows no text of a value", () => {
  const ask = askerOf([
    ingressClass(),
    web,
    snippet(
      "told",
      'proxy_set_header X-Key "hunter2 $arg_a"; proxy_set_header Host $arg_a.inner; add_header X-A hunter2;',
    ),
  ]);
  const [{ outcomes }] = ask("http://told.test/?a=b").answers;
  expect(outcomes).toMatchObject([{ host: "b.inner" }]);
  expect(outcomes[0].filters.join("\n")).toMatch(/set x-key=\[redacted\]\$arg_a.*\n.*add x-a=\[redacted\] on 200\/201/);
  expect(JSON.stringify(outcomes)).not.toContain("hunter2");
});

describe("what is told", () => {
  const h2 = service("h2", { ports: [{ port: 8080, appProtocol: "kubernetes.io/h2c" }] });
  const about = (one) => translated([ingressClass(), web, h2, secret("users", { auth: "ann:{PLAIN}secret" }), one]);

  test.each([
    ["add_header X-A;", "It takes a name, a value"],
    ["add_header X-A b sometimes;", "It takes a name, a value"],
    ['add_header "X A" b;', "not a valid header name"],
    ['add_header X-A "b\\rX-B: c";', "line break"],
    ["add_header Content-Length 5;", "Only the proxy"],
    ["add_header X-A $geoip_city;", "$geoip_city is not supported"],
    ["add_header X-A $http_x_wakegate_listener;", "is not supported"],
    ["add_header X-A 5$;", "literal_dollar"],
    ["proxy_set_header X-A $upstream_http_x_a;", "no value before the response"],
    ["proxy_set_header X-Envoy-Upstream-Rq-Timeout-Ms 0;", "Only the proxy"],
    ["proxy_set_header Transfer-Encoding chunked;", "Only the proxy"],
    ['proxy_set_header Host "a b";', "not a host name"],
    ["if ($arg_a) { proxy_set_header X-A b; }", "does not allow it in an if"],
    ["more_set_headers -s often X-A;", "not a status"],
    ["more_set_headers -x X-A;", "one of its options"],
    ['more_set_headers "X-*: b";', "not one header"],
    ['more_clear_input_headers "*";', "not a valid header name"],
    ["more_clear_input_headers X-User;", "authenticates a request before", BASIC],
    ["expires modified 1h;", "Only a time"],
    ["expires 1m1h;", "not a time"],
    ["proxy_redirect ~^a b;", "regular expression"],
    ["proxy_read_timeout 0;", "above zero"],
    ['sub_filter "" a;', "1 to 255 bytes"],
    ["sub_filter a b;", "HTTP/2", {}, { paths: { "/": "h2" } }],
    ["add_header X-A b;".repeat(129), "128 changes"],
  ])("%s closes the Ingress", (written, why, nginx = {}, rest = {}) => {
    const [message, ...others] = told(about(snippet("one", `\n# First.\n${written}`, nginx, rest)), "one");
    expect(message).toMatch(/^NotServed: .*configuration-snippet.* Line 3, "\w+": /);
    expect([message, others]).toEqual([expect.stringContaining(why), []]);
  });

  test.each([
    [{ "configuration-snippet": 'proxy_set_header Connection "upgrade";' }, "changes nothing"],
    [{ "server-snippet": "client_max_body_size 1g;" }, "use configuration-snippet"],
    [{ "server-snippet": "proxy_set_header X-A b;" }, "use configuration-snippet"],
  ])("%j gives only a note", (nginx, note) => {
    const result = about(ingress("one", { nginx }));
    expect([told(result, "one"), noted(result, "one")]).toEqual([[], [expect.stringContaining(note)]]);
  });

  test("proxy_read_timeout takes the annotation's place", () => {
    const ask = askerOf([ingressClass(), web, snippet("one", "proxy_read_timeout 1h;", { "proxy-read-timeout": "5" })]);
    expect(ask("http://one.test/").answers[0].outcomes[0].filters).toContain("timeouts: idle 3600000 ms");
  });

  test("a proxy whose headers are plain text gets no script for them", () => {
    const envoyOf = (written: string) => JSON.stringify(about(snippet("one", written)).proxies[0].envoy.routeTables);
    expect(envoyOf("proxy_hide_header X-A; add_header X-A b always;")).not.toContain("edit-headers");
    expect(envoyOf("add_header X-A b;")).toContain("edit-headers");
  });
});
