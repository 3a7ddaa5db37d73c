export interface HeaderCase {
  server?: string;
  location?: string;
  path?: string;
  sent?: string[];
  /** What the backend adds to its answer. */
  returned?: string[];
  body?: string;
  /** With a 200 from the backend. `>` marks a header that the backend gets, and `<` one that the client gets. */
  shows: Record<string, unknown>;
}

const HTML = ["Content-Type: text/html; charset=utf-8", 'ETag: "1"', "Last-Modified: Mon, 01 Jan 2024 00:00:00 GMT"];
const each = (directive: string, names: string) =>
  names
    .split(" ")
    .map((name) => `${directive} V-${name.replaceAll("_", "-")} "[$${name}]";`)
    .join("\n");
const VARIABLES =
  "scheme https host http_host request_method request_uri uri args is_args query_string arg_a arg_none cookie_b " +
  "cookie_none http_x_one http_none remote_addr remote_user server_protocol server_name content_type " +
  "proxy_add_x_forwarded_for http_x_forwarded_for http_x_real_ip ssl_protocol ssl_client_verify";
const ODD_REQUEST = {
  path: "/a//b?ba=0&A=%20x&a=2&c",
  sent: [
    "Cookie: ab=1; B=two=2; c=3",
    "X-One: %REQ(host)% $host",
    `Authorization: Basic ${btoa("ann lee:pass:word")}`,
    "X-Forwarded-For: 192.0.2.1, 192.0.2.2",
    "X-Real-IP: 192.0.2.3",
    "Content-Type: text/plain",
  ],
};

export const HEADER_CASES: Record<string, HeaderCase> = {
  "add_header adds to the backend's, and to errors only with always": {
    location:
      'add_header X-A one; add_header X-B "100% %REQ(host)%" always; add_header X-B two always; add_header X-C "";',
    returned: ["X-A: backend"],
    shows: { "< x-a": "backend,one", "< x-b": "100% %REQ(host)%,two", "< x-c": undefined },
  },
  "add_header is inherited by a block that has none": {
    server: "add_header X-A server;",
    location: "expires 1h;",
    shows: { "< x-a": "server", "< cache-control": "max-age=3600", "< expires": "in 60 minutes" },
  },
  "add_header in a location hides the server's": {
    server: "add_header X-A server always;",
    location: "add_header X-B location always;",
    shows: { "< x-a": undefined, "< x-b": "location" },
  },
  "add_header in an if that holds hides the location's": {
    location: "add_header X-A location; if ($arg_a) { add_header X-B first; } if ($arg_b) { add_header X-C last; }",
    path: "/?a=1&b=1",
    shows: { "< x-a": undefined, "< x-b": undefined, "< x-c": "last" },
  },
  "add_header replaces a validator": {
    location: `add_header ETag '"2"'; add_header Last-Modified "";`,
    returned: HTML,
    shows: { "< etag": '"2"', "< last-modified": undefined },
  },
  "a preflight answered by hand": {
    location: `if ($request_method = GET) {
      add_header Access-Control-Allow-Origin $http_origin; add_header Content-Length 0; return 204; }`,
    sent: ["Origin: https://a.test"],
    shows: { status: 204, "< access-control-allow-origin": "https://a.test" },
  },
  "add_header on a redirect": {
    location: "add_header X-A $host; add_header X-B plain always; return 301 https://$host$uri$is_args$args;",
    path: "/a?b",
    shows: { status: 301, "< x-b": "plain" },
  },
  "add_header on a refusal": {
    location: "add_header X-A usual; add_header X-B $host always; deny all;",
    shows: { status: 403, "< x-a": undefined },
  },
  "variables in a response's headers": {
    ...ODD_REQUEST,
    location: `${each("add_header", `${VARIABLES} status sent_http_x_a upstream_http_x_a`)} proxy_set_header X-One other;`,
    returned: ["X-A: backend"],
    shows: { "< v-arg-a": "[%20x]", "< v-cookie-b": "[two=2]", "< v-remote-user": "[ann lee]", "< v-uri": "[/a/b]" },
  },
  "variables in a request's headers": {
    ...ODD_REQUEST,
    location: each("proxy_set_header", VARIABLES),
    shows: {
      "> v-proxy-add-x-forwarded-for": "[192.0.2.1, 192.0.2.2, 127.0.1.1]",
      "> v-request-uri": `[${ODD_REQUEST.path}]`,
    },
  },
  "variables of a request that has little": {
    location: each("proxy_set_header", VARIABLES),
    path: "/?",
    shows: { "> v-is-args": "[]", "> v-http-x-forwarded-for": "[]" },
  },
  "a snippet's own variables and captures": {
    location: 'set $a "x$arg_a"; if ($uri ~ ^/(\\w+)/) { set $a $a-$1; } add_header X-A $a; proxy_set_header X-A $a;',
    path: "/shop/cart?a=1",
    shows: { "< x-a": "x1-shop", "> x-a": "x1-shop" },
  },
  "a rewrite reads the request as it came": {
    location: "proxy_set_header X-A other; rewrite ^ /to/$http_x_a?b=$http_x_a break;",
    sent: ["X-A: a"],
    shows: { line: "GET /to/a?b=a HTTP/1.1", "> x-a": "other" },
  },
  "proxy_hide_header, and the hidden value under another name": {
    location: "proxy_hide_header X-A; add_header X-B $upstream_http_x_a always; add_header X-A own always;",
    returned: ["X-A: backend"],
    shows: { "< x-a": "own", "< x-b": "backend" },
  },
  "proxy_hide_header in a location hides the server's": {
    server: "proxy_hide_header X-A;",
    location: "proxy_hide_header X-B;",
    returned: ["X-A: a", "X-B: b", "X-B: c"],
    shows: { "< x-a": "a", "< x-b": undefined },
  },
  "proxy_pass_header lifts it": {
    server: "proxy_hide_header X-A; proxy_hide_header X-B;",
    location: "proxy_pass_header x-a;",
    returned: ["X-A: a", "X-B: b"],
    shows: { "< x-a": "a", "< x-b": undefined },
  },
  "proxy_set_header replaces the client's in every spelling, and an empty one removes it": {
    location:
      'proxy_set_header X-A one; proxy_set_header x-a two; proxy_set_header X-B ""; proxy_set_header X-C $arg_c;',
    sent: ["X-A: client", "X_A: client", "X-B: client", "X_B: client", "X-C: client", "X-D: client"],
    shows: { "> x-a": "one,two", "> x_a": undefined, "> x-b": undefined, "> x-c": undefined, "> x-d": "client" },
  },
  "proxy_set_header reads the client's headers, whatever it sets before": {
    location: "proxy_set_header X-A $http_x_b; proxy_set_header X-B $http_x_a;",
    sent: ["X-A: a", "X-B: b"],
    shows: { "> x-a": "b", "> x-b": "a" },
  },
  "proxy_set_header adds to what ingress-nginx sets": {
    location: 'proxy_set_header X-Real-IP $http_x_a; proxy_set_header X-Forwarded-Host "";',
    sent: ["X-A: 192.0.2.1"],
    shows: { "> x-real-ip": "127.0.1.1,192.0.2.1" },
  },
  "proxy_set_header in the server does not reach an Ingress's location": {
    server: "proxy_set_header X-A server; client_max_body_size 1; proxy_cookie_path / /x/;",
    returned: ["Set-Cookie: a=b; Path=/"],
    shows: { "> x-a": undefined, "< set-cookie": "a=b; Path=/" },
  },
  ...Object.fromEntries(
    Object.entries({
      "1y1M 2w": "max-age=35337600",
      "0": "max-age=0",
      "-1": "no-cache",
      epoch: "no-cache",
      max: "max-age=315360000",
      off: "private",
    }).map(([time, control]) => [
      `expires ${time}`,
      {
        server: "expires 5m;",
        location: `expires "${time}"; add_header Cache-Control public;`,
        returned: ["Cache-Control: private", "Expires: 0"],
        shows: { "< cache-control": `${control},public` },
      },
    ]),
  ),
  "redirects and cookies, each by the first rule that matches": {
    server: `location / {
      proxy_pass http://web.shop.svc.cluster.local:8080;
      proxy_redirect http://inner/a/ /first/; proxy_redirect http://inner/ /second/; proxy_redirect /first/ /again/;
      proxy_cookie_domain .inner.test $host; proxy_cookie_path /a/ /b/; proxy_cookie_path / "/; Secure"; }`,
    returned: [
      "Location: http://inner/a/b?c",
      "Refresh: 0; URL=http://inner/b",
      "Set-Cookie: a=1; domain=.INNER.test; path=/a/x",
      "Set-Cookie: b=2; Path=/; Domain=x.inner.test; HttpOnly",
    ],
    shows: { "< refresh": "0; URL=/second/b" },
  },
  "sub_filter once for each text, in any case": {
    location: "sub_filter </head> '<i>$arg_a</i></head>'; sub_filter ab X; sub_filter abc Y;",
    path: "/?a=%C3%A9",
    returned: HTML,
    body: "aabc</HEAD>abc</head>abc</hea",
    shows: { body: "aXc<i>%C3%A9</i></head>Y</head>abc</hea", "< etag": undefined },
  },
  "sub_filter everywhere, for other types": {
    server: "sub_filter_once off; sub_filter_types text/css; sub_filter_last_modified on; sub_filter aa a;",
    returned: ["Content-Type: text/css", ...HTML.slice(1)],
    body: "aaaaa \xff aa",
    shows: { body: "aaa \xff a", "< etag": 'W/"1"' },
  },
  "sub_filter leaves another type alone": {
    location: "sub_filter a b;",
    returned: ["Content-Type: application/json", 'ETag: "1"'],
    body: "a",
    shows: { body: "a", "< etag": '"1"' },
  },
  "more_set_headers replaces on every status, from the server inwards": {
    server: 'more_set_headers "X-A: server" "X-B: server" "X-C: server";',
    location:
      'more_set_headers "X-B:  location"; more_set_headers "X-D:" X-E; if ($arg_a) { more_set_headers "X-C: if"; }',
    path: "/?a=1",
    returned: ["X-A: one", "X-A: two", "X-D: d", "X-E: e"],
    shows: { "< x-a": "server", "< x-b": "location", "< x-c": "if", "< x-d": undefined, "< x-e": undefined },
  },
  "more_set_headers by status and type": {
    location: `more_set_headers -s "404 500" "X-A: error"; more_set_headers "X-B: html" -t "text/plain text/html";
      more_set_headers -s 200 -t text/css "X-C: css"; more_set_headers "X-D: $arg_none"; more_clear_headers -s 404 X-E;`,
    returned: [...HTML, "X-D: d", "X-E: e"],
    shows: { "< x-a": undefined, "< x-b": "html", "< x-c": undefined, "< x-d": undefined, "< x-e": "e" },
  },
  "more_clear_headers runs before add_header, wherever it stands": {
    location: 'add_header X-A added always; add_header X-In-C added; more_clear_headers X-A "x-in-*";',
    returned: ["X-A: backend", "X-In-A: a", "X-In-B: b", "X-Inner: kept"],
    shows: { "< x-a": "added", "< x-in-a": undefined, "< x-in-c": "added", "< x-inner": "kept" },
  },
  "more_set_input_headers changes the request, and so its variables": {
    server: 'more_set_input_headers "X-A: server $http_x_a" "X-E: server";',
    location: `more_set_input_headers -r "X-B: replaced" "X-C: replaced"; more_set_input_headers "X-Real-IP: 192.0.2.1";
      more_set_input_headers -t text/plain "X-T: plain"; more_set_input_headers -t text/css "X-U: css";
      proxy_set_header X-D "$http_x_a $http_x_e";`,
    sent: ["X-A: a", "X-B: b", "Content-Type: text/plain"],
    shows: {
      "> x-a": "server a",
      "> x-d": "a server",
      "> x-b": "replaced",
      "> x-c": undefined,
      "> x-real-ip": "127.0.1.1",
      "> x-t": "plain",
    },
  },
  "more_clear_input_headers spares what ingress-nginx sets": {
    location: 'more_clear_input_headers Cookie "X-*"; proxy_set_header Was "[$http_x_a]";',
    sent: ["Cookie: a=b", "X-A: a", "X_B: b", "Kept: yes"],
    shows: { "> cookie": undefined, "> x-a": undefined, "> x_b": undefined, "> x-scheme": "http", "> was": "[]" },
  },
};
