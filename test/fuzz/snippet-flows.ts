// Snippets that nginx accepts, over so few paths that their directives keep meeting each other.
import * as fc from "fast-check";
import { looseRegex, maybe, mostly, text as oddText, one, seldom, shape, some } from "./values.ts";

const text = (strings: TemplateStringsArray, ...parts) =>
  fc.tuple(...parts).map((all) => strings.reduce((sum, each, at) => sum + all[at - 1] + each));
const lines = (line, least: number, most: number) => some(line, least, most).map((all) => all.join("\n"));

const path = one("/a", "/b", "/a/b", "/api", "/api/a", "/c.php", "/admin", "/ab");
const pattern = fc.oneof(
  text`^${path}${one("$", "", "/(.*)", "/(.*)$", "(.*)", "(/|$)(.*)", "(/.*)?$", "/([^/]+)", "/?$")}`,
  one(
    "\\.php$",
    "^/(a|b)/(.+)$",
    "(?i)^/A/",
    "^/(?!api)(.*)/b$",
    "/b",
    "^/[a-c]+$",
    "^(.*)/$",
    "^/(?<word>\\w+?)b(.*)",
  ),
);
const target = text`${path}${one("", "", "/$1", "/$2", "$uri", "/$v")}${one("", "", "", "?", "?n=1", "?n=$1")}`;
const url = fc.oneof(
  target,
  text`${one("https://x.test", "$scheme://$host")}${one("/", "$uri", "$request_uri", "/$1")}`,
);
const range = one("127.0.1.1", "127.0.1.0/24", "127.0.0.0/16", "127.0.1.2", "127.0.2.1", "all");

const condition = fc.oneof(
  text`$uri ${one("~", "~*", "!~")} "${pattern}"`,
  text`$uri ${one("=", "!=")} ${path}`,
  text`${one("$http_x_a", "$cookie_c", "$args", "$v")}${one("", " = 1", ' = ""', " != x", " ~ ^(.)", " !~* X", " ~ ^1?$")}`,
  one("$request_method = POST", "$scheme = http", "$request_uri ~ ^/a/(.*)", "$is_args", "$arg_q = 1"),
);
const step = fc.oneof(
  { weight: 4, arbitrary: text`rewrite "${pattern}" ${target} ${one("", "last", "last", "break", "break")};` },
  { weight: 1, arbitrary: text`rewrite "${pattern}" ${url} ${one("redirect", "permanent")};` },
  { weight: 1, arbitrary: text`set $v ${one("1", "x", '""', "$http_x_a", "1$v", "$1")};` },
);
const end = fc.oneof(text`return ${one("403", "404", "410", "200 text")};`, text`return 302 ${url};`, one("break;"));
const conditional = text`if (${condition}) { ${lines(step, 0, 1)} ${fc.oneof(one(""), end)} }`;
const access = text`${one("allow", "deny")} ${range};`;
const directive = mostly(fc.oneof(step, conditional), access, 4);
const content = fc.oneof(end, one("proxy_pass http://other.shop.svc.cluster.local:8080;", "deny all;"));
const match = fc.oneof(
  text`${one("=", "^~", "")} ${one("/a", "/b", "/a/b", "/ap", "/api/a", "/c.php")}`,
  text`${one("~", "~*")} "${pattern}"`,
);
const locations = fc
  .uniqueArray(fc.tuple(match, lines(directive, 0, 2), content), {
    maxLength: 3,
    selector: ([each]) => each.replace("^~", ""),
  })
  .map((all) => all.map(([each, ...inner]) => `location ${each} { ${inner.join("\n")} }`).join("\n"));

export const serverSnippet = text`set $v "";\n${lines(directive, 0, 3)}\n${locations}`;
export const locationSnippet = text`set $v $v;\n${lines(directive, 1, 3)}`;

const quoted = (value) => value.map((each) => `"${each.replace(/["\\]/g, "\\$&")}"`);
const [anyRegex, anyText] = [quoted(looseRegex), quoted(oddText)];
const subject = one("$uri", "$request_uri", "$args", "$arg_a", "$cookie_a", "$host", "$http_a", "$remote_addr");

/** Directives with any text in place of their patterns and values. Most of them nginx would refuse. */
export const oddSnippet = fc.oneof(
  text`location ${one("~", "~*")} ${anyRegex} { return 302 /$1; }`,
  text`location ${one("", "=")} ${anyText} { default_type ${mostly(one("a/b"), anyText)}; return 200 ${anyText}; }`,
  text`if (${subject} ${one("~", "!~*")} ${anyRegex}) { rewrite ^ /$1?$2 ${one("break", "redirect")}; }`,
  text`if (${subject} = ${anyText}) { return 301 ${anyText}; }`,
  text`rewrite ${anyRegex} ${fc.oneof(anyText, one("/$1/$2"))} ${one("", "last", "break", "permanent")};`,
  text`set $args ${anyText}; deny ${mostly(range, anyText)};`,
);

const set = (all) => Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined));

/** The annotations of three Ingresses that share a host. */
export const sharedHost = fc.tuple(
  shape({
    "server-snippet": mostly(serverSnippet, one(undefined), 3),
    "configuration-snippet": maybe(locationSnippet),
  }).map(set),
  shape({
    "configuration-snippet": seldom(locationSnippet, 2),
    "rewrite-target": seldom(one("/", "/b?n=2", "/a$uri", "https://x.test/api")),
  }).map(set),
  shape({ "whitelist-source-range": "127.0.1.2" }),
);

const requestPath = text`${fc.oneof(path, one("", "/x", "/A"))}${one("", "/", "/b", "/api", "/admin", "/a/b", "/x.php", "b")}`;

/** In the form of the cases that nginx is compared on. */
export const request = text`${one("", "", "POST ")}${requestPath.map((each) => each.replace(/^\/?/, "/"))}${one("", "", "?q=1", "?1")} from ${one("127.0.1.1", "127.0.1.2", "127.0.2.1")}${one("", " | x-a: 1", " | x-a: x")}${one("", " | cookie: b=2; c=1")}`;
