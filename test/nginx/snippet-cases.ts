import type { Site } from "./server.ts";

/** A request is `[METHOD] TARGET [from ADDRESS] [| name: value]...`. */
export interface Case {
  sites: Site[];
  requests: string[];
}

const API = "http://api.shop.svc.cluster.local:8080";
const server = (text: string, paths?): Site => ({ paths, nginx: { "server-snippet": text } });
const location = (text: string, paths?): Site => ({ paths, nginx: { "configuration-snippet": text } });
const of = (sites: Site | Site[], ...requests: string[]): Case => ({ sites: [sites].flat(), requests });
const FROM_EACH = ["127.0.1.1", "127.0.1.2", "127.0.2.1", "127.1.0.1"].map((address) => `from ${address}`);
const fromEach = (...targets: string[]) => targets.flatMap((target) => FROM_EACH.map((from) => `${target} ${from}`));

export const CASES: Record<string, Case> = {
  "an exact location, the longest prefix, then patterns in their order": of(
    server(`location = /a { return 200 exact; }
      location /a { return 200 short; }
      location /a/b { return 200 long; }
      location ^~ /a/c { return 200 stops; }
      location ~ \\.png$ { return 200 first; }
      location ~* \\.(png|gif)$ { return 200 second; }`),
    ...["/", "/a", "/a?x", "/ab", "/a/b", "/a/bc", "/a/b.png", "/a/c.png", "/x.PNG", "/x.gif?a", "/x?a.png", "/A"],
  ),
  "the Ingresses' own locations among the snippet's": of(
    [
      server("location /ap { return 410; } location /api/v1 { return 411; } location ~ i$ { return 412; }"),
      { paths: { "/api": "api", "Exact /mini": "other" } },
    ],
    ...["/ap", "/api", "/api/", "/apix", "/api/v1", "/api/v12", "/api/xi", "/mini", "/maxi"],
  ),
  "patterns of the Ingresses, which come before a snippet's plain prefix": of(
    {
      paths: { "/": "web", "/api/v[0-9]": "api" },
      nginx: {
        "use-regex": "true",
        "server-snippet": `location /p { return 410; } location ^~ /q { return 411; } location ~ v2 { return 412; }`,
      },
    },
    ...["/p", "/q", "/API/v1", "/api/v2"],
  ),
  "nested locations": of(
    server(`location /a { location /a/b { location ~ c$ { return 410; } return 411; } location ~ d$ { return 412; } return 413; }
      location ~ [cde]$ { location ~ ^/x { return 414; } return 415; }`),
    ...["/a", "/a/b", "/a/bc", "/a/bd", "/a/be", "/a/c", "/a/d", "/xc", "/yc"],
  ),
  "a location in a rule's own": of(
    location(`location = / { if ($http_x_app = "") { return 301 $scheme://$host/start; } } location /x { deny all; }`),
    ...["/", "/ | x-app: 1", "/x", "/y"],
  ),
  "locations for paths that no rule has": of(
    server(
      `location = /robots.txt { default_type text/plain; return 200 "User-agent: *\\n"; }
      location ~ ^/(?!app)[a-c]+$ { return 410; }`,
      { "/app": "web" },
    ),
    ...["/robots.txt", "/app", "/abc", "/z"],
  ),
  "a lookahead at the end of a pattern": of(
    server(`location ~ /\\.(?!well-known).* { deny all; } location ~* ^/(v\\d+)/(?!ok/) { return 302 /$1; }`),
    ...["/.git", "/a/.env", "/.w", "/.well", "/.well?-known", "/.well-known/a", "/.well-known/.a", "/.%20", "/a.b"],
    ...["/v1/", "/v12/OK/a", "/v1/ok", "/v1/no", "/v1"],
  ),
  "escapes in a path": of(
    server(`location "/a b" { return 410; } location /é { return 411; } location ~ ^/x.y$ { return 412; }
      location ~ "^/s[^\\s]+$" { return 413; } location /closed { deny all; }`),
    ...["/a%20b", "/%C3%A9", "/%c3%a9", "/x%20y", "/x%3Fy", "/x?y", "/sa%20b", "/sa%7Bb"],
    ...["/%63losed", "//closed", "/x/../closed", "/closed%2Fx", "/closed;x"],
  ),
  "internal and limit_except": of(
    server(`location /in { internal; return 200 inside; } rewrite ^/door$ /in;
      location /ro { limit_except GET { deny all; } return 200 read; }
      location /rw { limit_except GET { allow 127.0.1.1; deny all; } proxy_pass ${API}; }`),
    ...["/in", "/door", "/ro", "HEAD /ro", "POST /ro", ...fromEach("/rw", "PUT /rw")],
  ),
  proxy_pass: of(
    server(`location /a { proxy_pass ${API}; } location /b/ { proxy_pass ${API}/new/; } location = /c { proxy_pass ${API}/d; }
      location ~ ^/e/(.*) { proxy_pass ${API}/f/$1?g; } location /h { proxy_pass ${API}$request_uri; }
      location /i { rewrite ^/i(.*) /j$1 break; proxy_pass ${API}/unused; }`),
    ...["/a/x?q", "/b/x%20y?q", "/b?q", "/c?q", "/e/x?q", "/h/x?q", "/i/x?q"],
  ),
  "proxy_pass in an if": of(
    location(`if ($cookie_beta = 1) { proxy_pass ${API}; } if ($arg_plain) { set $x 1; }`),
    ...["/", "/ | cookie: a=b; beta=1", "/ | cookie: xbeta=1", "/ | cookie: beta=12", "/?plain=1 | cookie: Beta=1"],
  ),
  "allow and deny, of which the first that fits counts": of(
    location("deny 127.0.1.2; allow 127.0.1.0/24; deny 127.0.0.0/16; allow 127.0.2.1;"),
    ...fromEach("/"),
  ),
  "a server's allow and deny, which a location inherits unless it has some": of(
    [
      server(
        `allow 127.0.1.0/24; deny all; location /open { allow all; proxy_pass ${API}; } location = /r { return 204; }`,
      ),
      location("deny 127.0.1.1;", { "/own": "api" }),
      { paths: { "/other": "other" } },
      { paths: { "/listed": "other" }, nginx: { "whitelist-source-range": "127.0.2.1" } },
    ],
    ...fromEach("/", "/open", "/r", "/own", "/other", "/listed"),
  ),
  "return before a guard, and deny after the annotations' lists": of(
    {
      nginx: {
        "denylist-source-range": "127.0.1.1",
        "configuration-snippet": "if ($uri = /health) { return 200 up; } allow 127.0.1.0/24; deny all;",
      },
    },
    ...fromEach("/", "/health"),
  ),
  "conditions on each kind of variable": of(
    location(`if ($request_method !~ ^(GET|POST)$) { return 405; }
      if ($http_user_agent ~* (bot|spider)) { return 410; }
      if ($arg_a = 1) { return 411; }
      if ($args ~ (^|&)b=) { return 412; }
      if ($request_uri ~ "^/r\\?x$") { return 413; }
      if ($remote_addr = 127.0.2.1) { return 414; }
      if ($http_x_on) { return 415; }
      if ($scheme != http) { return 416; }
      if ($http_x_not ~ ^a*$) { break; }
      return 417;`),
    ...["PUT /", "/ | user-agent: A Bot", "/ | user-agent: \u00ff\u00fe bot \u00ff", "/?a=1", "/?A=1", "/?a=2&a=1"],
    ...["/?xa=1", "/?a&a=1", "/?a=12", "/?b=", "/?x&b=", "/?ab=", "/r?x", "/r", ...fromEach("/")],
    ...[
      "/ | x-envoy-external-address: 127.0.2.1",
      "/ | x-on: 0",
      "/ | x-on: 00",
      "/ | x-on: ",
      "/ | x-not: aa",
      "/ | x-not: b",
    ],
  ),
  "set, as a way to join conditions": of(
    location(`set $t ""; if ($arg_a) { set $t "\${t}a"; } if ($http_x_b = b) { set $t "\${t}b"; }
      if ($t = ab) { return 410; } if ($t) { return 302 /only/$t; } set $u /pre$uri; if ($u ~ ^/pre/x) { return 411; }`),
    ...["/", "/?a=1", "/ | x-b: b", "/?a=1 | x-b: b", "/x"],
  ),
  "groups of conditions": of(
    location(`if ($args ~ id=(\\d+)) { return 301 /item/$1; }
      if ($request_uri ~* ^/old/(?<rest>.*)) { return 308 https://new.test/$rest; }
      if ($http_x_lang ~ ^(de|fr)) { set $lang $1; rewrite ^/(.*) /$lang/$1 break; }
      if ($host ~ ^(\\w)) { rewrite ^/host$ /$1 break; }`),
    ...["/?x&id=12a", "/OLD/a?b=c", "/page?q | x-lang: fr-CH", "/page | x-lang: en", "/host"],
  ),
  "each form of return": of(
    server(`location /a { return 204; } location /b { return 418 "short & stout"; } location /c { return https://x.test$uri; }
      location /d { return 307 /e$is_args$args; } location /f { absolute_redirect off; return 302 /g; }
      location /h { return 301 $uri/; } location /i { default_type application/json; return 200 '{"host":"$host"}'; }`),
    ...["/a", "/b", "/c/x?q", "/d", "/d?q", "/d?", "/f", "/h", "/i"],
  ),
  "redirects by rewrite, with and without queries": of(
    location(`rewrite ^/a/(.*)$ /b/$1 permanent; rewrite ^/c$ /d?x=1 redirect; rewrite ^/e$ /f? redirect;
      rewrite ^/g$ /h?x=1? permanent; rewrite ^/i https://x.test$request_uri permanent; rewrite ^/j(.*) $scheme://x.test$1;
      rewrite ^(/k[^.]*[^/])$ $1/ permanent;`),
    ...["/a/x", "/c", "/e", "/g", "/i", "/j/x", "/kx", "/kx/"].flatMap((path) => [path, `${path}?q=1`]),
  ),
  "rewrites of the query": of(
    location(`rewrite ^/a/(\\d+)$ /item?id=$1 break; rewrite ^/b$ /c? break; rewrite ^/d$ /e?x=1? break;
      if ($uri = /f) { set $args $args&y=2; }`),
    ...["/a/12", "/b", "/d", "/f"].flatMap((path) => [path, `${path}?q=1`]),
  ),
  "a rewrite that lands in another rule, and meets its guard": of(
    [
      location("rewrite ^/go/(.*) /a$1 last; rewrite ^/fixed$ /admin/x last; rewrite ^/stay/(.*) /admin/$1 break;"),
      { paths: { "/admin": "other" }, nginx: { "whitelist-source-range": "127.0.1.2" } },
      { paths: { "/api": "api" } },
    ],
    ...fromEach("/go/dmin", "/go/dmin/x", "/fixed", "/stay/x"),
    ...["/go/pi/x?q", "/go/pix", "/go/"],
  ),
  "a server's rewrites, one after another": of(
    [
      server(`rewrite ^/v1/(.*) /v2/$1; rewrite ^/v2/(.*) /api/$1; rewrite ^/api/stop /halt last; rewrite ^/halt /never;
        location ~ \\.bak$ { deny all; }`),
      { paths: { "/api": "api" } },
    ],
    ...["/v1/x?q", "/v2/x", "/v1/stop", "/halt", "/v1/x.bak", "/v3/x"],
  ),
  "a rewrite into a rule with a rewrite-target": of(
    [
      {
        paths: { "/.*[.](html|txt)$": "web" },
        nginx: {
          "use-regex": "true",
          "configuration-snippet": `if ($uri !~ /plain) { rewrite ^(.*)$ /plain$uri last; }`,
        },
      },
      { paths: { "/plain/(.*)([.](html|txt))$": "api" }, nginx: { "rewrite-target": "/$1-x$2" } },
    ],
    ...["/a/b.html?q", "/plain/b.txt", "/a/plain.txt", "/a.png"],
  ),
  "a rewrite to a path that no rule has": of(
    location("rewrite ^/app/out(.*) /elsewhere$1 last;", { "/app": "web" }),
    ...["/app/out", "/app/in"],
  ),
  "a rewrite that never ends": of(
    location("rewrite ^/x(.*) /xx$1 last; rewrite ^/y(.*) /$1;"),
    "/x",
    "/yyyz",
    `/${"y".repeat(10)}`,
    `/${"y".repeat(11)}`,
  ),
  "break, which passes over rewrite-target": of(
    {
      paths: { "/app(/|$)(.*)": "web" },
      nginx: {
        "rewrite-target": "/$2",
        "configuration-snippet": `rewrite ^(/app)$ $1/ redirect; if ($arg_raw) { break; } rewrite ^/app/old/(.*) /app/new/$1;`,
      },
    },
    ...["/app", "/app/x", "/app/x?raw=1", "/app/old/x", "/APP/x"],
  ),
  "a rewrite-target that is a URL": of(
    { paths: { "/docs/(.*)": "web" }, nginx: { "rewrite-target": "https://docs.test/v2/$1" } },
    ...["/docs/a?x=1", "/DOCS/a%20b", "/docs/", "/other"],
  ),
  "a rewrite-target with a query or variables": of(
    [
      { paths: { "/q/(.*)": "web" }, nginx: { "rewrite-target": "/index.php?page=$1" } },
      { paths: { "/d/(.*)": "web" }, nginx: { "rewrite-target": "/$1?" } },
      { paths: { "/v": "web" }, nginx: { "rewrite-target": "/$host/$http_x_app$uri" } },
      { paths: { "/s(/.*)": "web" }, nginx: { "rewrite-target": "$scheme://x.test$1?" } },
    ],
    ...["/q/a", "/q/a?b=c", "/d/a?b", "/v/a?b | x-app: z", "/s/a?b"],
  ),
  "redirect annotations with variables and groups": of(
    [
      {
        paths: { "/a/(.*)": "web" },
        nginx: { "use-regex": "true", "permanent-redirect": "https://x.test/$1$is_args$args" },
      },
      { paths: { "/b": "web" }, nginx: { "temporal-redirect": "https://x.test$uri?from=$host" } },
    ],
    ...["/a/x", "/a/x?q", "/b/y?q"],
  ),
  "a host without paths": of({ paths: {}, nginx: { "permanent-redirect": "https://x.test$request_uri" } }, "/", "/a?b"),
  "a host without paths, and with a snippet": of(
    location("rewrite ^/a(.*) https://x.test$1 permanent;", {}),
    "/a/b",
    "/c",
  ),
  "app-root": of({ nginx: { "app-root": "/start$is_args$args" } }, "/", "/?x=1", "/a"),
  "app-root, which comes after the server's snippet": of(
    { nginx: { "app-root": "/start", "server-snippet": "if ($arg_x) { return 410; } rewrite ^/home$ /;" } },
    ...["/", "/?x=1", "/home", "/a"],
  ),
};
