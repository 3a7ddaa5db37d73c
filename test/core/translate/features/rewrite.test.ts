import { expect, test } from "vitest";
import { filters, gateway, regexPath, rewrite, site, to, translated } from "../../../support/fixtures.ts";
import { policy } from "../../../support/policies.ts";
import { backends, serve } from "../../../support/serve.ts";
import { ref } from "../../../support/servers.ts";
import { askerOf } from "../../inspect/explain/ask.ts";

const [web, other] = await backends("web", "other");
const by = (pattern: string, replacement: string) => ({ rewrite: { pattern, replacement } });
const NOBODY = { addresses: { allow: [] } };

/** The rule `open` has the rewrite, and the rule `shut` lets nobody in. */
const beside = (name: string, spec: object, shut: object, guard: object = NOBODY) => [
  site(name, to("web", "/", { name: "open" }), { ...shut, name: "shut" }),
  policy(`${name}-open`, `HTTPRoute/${name}/open`, spec),
  policy(`${name}-shut`, `HTTPRoute/${name}/shut`, guard),
];

const objects = [
  gateway(),
  web,
  other,
  policy("all", "Gateway/edge", by(String.raw`/users/(\d+)/(\w+)(/.*)?`, "/$2/100%/$10$3")),
  site(
    "wide",
    to("web"),
    to("web", "/users/7", filters(rewrite({ path: { type: "ReplaceFullPath", replaceFullPath: "/own" } }))),
  ),
  site("lifted", to("web")),
  policy("lifted", "lifted", { rewrite: {} }),
  site("glued", to("web")),
  policy("glued", "glued", by("/files(.*)", "/static/$1")),
  ...beside("strip", by("/public/(.*)", "/$1"), to("web", "/admin")),
  ...beside("suffix", by(String.raw`/(.*)\.html`, "/$1"), to("web", regexPath("/a+/secret"))),
  ...beside("quoted", by("/public/(.*)", "/$1"), to("web", regexPath(String.raw`/\Qa.b`))),
  ...beside("apart", by("/public/(.*)", "/$1"), to("other", "/admin")),
  ...beside("spare", { ...by("/public/(.*)", "/$1"), fallback: { service: ref("other") } }, to("other", "/admin")),
  ...beside("meant", by("/public/(.*)", "/admin/assets/$1"), to("web", "/admin")),
  ...beside("broken", by("/public/(.*)", "/$1"), to("web", "/admin"), { addresses: { allow: ["typo"] } }),
  site("within", to("web"), to("web", "/admin", { name: "shut" })),
  policy("within", "within", by("/admin/(.*)", "/$1")),
  policy("within-shut", "HTTPRoute/within/shut", NOBODY),
];
const { send } = await serve(objects);
const ask = askerOf(objects);

test.each([
  ["wide.test/users/42/posts?q=/users/1/a", "/posts/100%/420?q=/users/1/a"],
  ["wide.test/users/42/posts/a%2Fb", "/posts/100%/420/a%2Fb"],
  ["wide.test/USERS/42/posts", "/USERS/42/posts"],
  ["wide.test/v1/users/42/posts", "/v1/users/42/posts"],
  ["wide.test/users/42/posts-old", "/users/42/posts-old"],
  ["wide.test/users/7/posts", "/own"],
  ["lifted.test/users/42/posts", "/users/42/posts"],

  ["glued.test/files-a..b", "/static/-a..b"],
  ["glued.test/files../admin", 403],
  ["glued.test/files.%2e%2Fadmin", 403],
  ["glued.test/files%252e%252e;/admin", 403],
  ["glued.test/files/..%2Fadmin", 400],

  ["strip.test/public/administer?to=/admin", "/administer?to=/admin"],
  ["strip.test/public/my%20file/a%2Fb;c", "/my%20file/a%2Fb;c"],
  ["strip.test/public/admin", 403],
  ["strip.test//public//admin/users", 403],
  ["strip.test/public/admin;x", 403],
  ["strip.test/public/admin%2Fusers", 403],
  ["strip.test/public/%2561dmin", 403],
  ["strip.test/public/;/admin", 403],
  ["suffix.test/b/secret.html", "/b/secret"],
  ["suffix.test/aa/secret.html", 403],
  ["suffix.test/aa/./..html", "/aa/."],
  ["quoted.test/public/a.b", 403],
  ["broken.test/public/admin", 403],
  ["apart.test/public/admin", "/admin"],
  ["spare.test/public/admin", 403],
  ["meant.test/public/logo", "/admin/assets/logo"],
  ["within.test/admin/users", 403],
  ["within.test/admin;x/users", 400],
])("%s comes to %s, as explain says", async (url, expected) => {
  const { status, received } = await send(`http://${url}`, { headers: { "x-wakegate-path": "/harmless" } });
  expect(received?.url ?? status).toBe(expected);
  const [outcome] = ask(`http://${url}`, { clientAddress: "127.0.0.1" }).answers[0].outcomes;
  expect(outcome.path ?? outcome.status).toBe(expected);
});

test.each([
  [by("/(a", "/b"), "spec.rewrite.pattern: The regular expression"],
  [by("/a)|(b", "/b"), "spec.rewrite.pattern: The regular expression"],
  [by("/(?=a)", "/b"), "spec.rewrite.pattern: The regular expression"],
  [by("/(a)", "/$2"), "spec.rewrite.replacement: The pattern has no group for $2"],
  [by("/(a)", String.raw`/\1`), "A group is written as $1"],
  [by("(/a)", "$1"), 'It must start with "/"'],
  [by("/a", "/b?c"), "cannot hold a query"],
  [{ rewrite: { pattern: "/a" } }, "It needs both"],
])("%j is refused", (spec, message) => {
  const { diagnostics } = translated([gateway(), web, site("it", to("web")), policy("it", "it", spec)]);
  expect(diagnostics.map((each) => each.message)).toEqual([expect.stringContaining(message)]);
});
