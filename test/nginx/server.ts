/** An Ingress of one host. `paths` gives a Service by `path` or `pathType path`, and `nginx` has no prefixes. */
export interface Site {
  paths?: Record<string, string>;
  nginx?: Record<string, string>;
}

const rewrites = ({ path, nginx }) => Boolean(nginx["rewrite-target"]) && nginx["rewrite-target"] !== path;

/** The directives that steer a request, in the order of ingress-nginx's template. The Ingresses come oldest first. */
export function serverOf(sites: Site[], addresses: Record<string, string>): string {
  const rules = sites.flatMap(({ paths = { "/": "web" }, nginx = {} }) =>
    Object.entries(paths).map(([key, service]) => {
      const [path, type = "Prefix"] = key.split(" ").reverse();
      return { path, type, service, nginx };
    }),
  );
  if (!rules.some(({ path, type }) => path === "/" && type !== "Exact")) {
    const pathless = sites.find(({ paths }) => paths && Object.keys(paths).length === 0);
    rules.push({ path: "/", type: "Prefix", service: undefined, nginx: pathless?.nginx ?? {} });
  }
  const isRegex = rules.some((rule) => rewrites(rule) || rule.nginx["use-regex"]);
  const matchesOf = ({ path, type }) => {
    if (isRegex) return [`~* "^${path}"`];
    if (type === "Exact") return [`= "${path}"`];
    return type === "Prefix" && path !== "/" ? [`"${path}/"`, `= "${path}"`] : [`"${path}"`];
  };
  const root = sites.map(({ nginx }) => nginx?.["app-root"]).find(Boolean);
  const text = [
    // There are no files to serve, and an answer's type is not taken from the path.
    "root /nonexistent; types {} default_type text/html;",
    // ingress-nginx sets its headers in each location, so one of a snippet's own inherits none.
    "proxy_set_header Host $proxy_host;",
    sites.map(({ nginx }) => nginx?.["server-snippet"]).find(Boolean),
    root && `if ($uri = /) { return 302 $scheme://$http_host${root}; }`,
    ...rules
      .sort((a, b) => b.path.length - a.path.length)
      .flatMap((rule) => matchesOf(rule).map((match) => `location ${match} {\n${locationOf(rule, addresses)}\n}`)),
  ];
  return lines(text).replace(/(\w+)\.shop\.svc\.cluster\.local/g, (_, name) => addresses[name]);
}

const lines = (all) => all.filter(Boolean).join("\n");

function locationOf(rule, addresses) {
  const { path, service, nginx } = rule;
  const each = (name, verb) => nginx[name]?.split(",").map((range) => `${verb} ${range};`) ?? [];
  const moved = nginx["temporal-redirect"] ?? nginx["permanent-redirect"];
  return lines([
    ...each("denylist-source-range", "deny"),
    ...each("whitelist-source-range", "allow"),
    nginx["whitelist-source-range"] && "deny all;",
    "proxy_set_header Host $http_host;",
    nginx["configuration-snippet"],
    nginx["relative-redirects"] && "absolute_redirect off;",
    moved && `return ${nginx["temporal-redirect"] ? 302 : 301} ${moved};`,
    rewrites(rule) && `rewrite "(?i)${path}" ${nginx["rewrite-target"]} break;`,
    // Without it nginx looks for a file, and answers 404 as its default backend would.
    service && `proxy_pass http://${addresses[service]}:8080;`,
  ]);
}
