import { keyPair, tlsSecret } from "../support/certificates.ts";
import { gateway, namespaceNamed, route, service, slice } from "../support/passes.ts";

const to = (name, weight = 1) => ({ name, port: 80, weight });
const under = (value) => [{ path: { type: "PathPrefix", value } }];
const on = (name, sectionName) => [{ namespace: "edge", name, sectionName }];
const allowedRoutes = { namespaces: { from: "All" } };
const HOST = "shop.example.com";

const backend = (namespace, name, ready = true) => [service(namespace, name), slice(namespace, name, ready)];

const shopRoute = (name, path, ...backendRefs) =>
  route("shop", name, name, {
    parentRefs: on("public", "https"),
    hostnames: [HOST],
    rules: [{ matches: under(path), backendRefs }],
  });

export const cartRoute = (share) => shopRoute("cart", "/cart", to("cart-v1", 100 - share), to("cart-v2", share));

/** Two Gateways and six routes. One names a Service that does not exist, and one Service has no ready pod. */
export async function shop() {
  const tls = { certificateRefs: [{ name: "shop" }] };
  return [
    ...["edge", "shop", "ops"].map((name) => namespaceNamed(name)),
    tlsSecret("shop", await keyPair(HOST), "edge"),
    gateway("edge", "public", {
      listeners: [
        { name: "http", protocol: "HTTP", port: 80 },
        { name: "https", protocol: "HTTPS", port: 443, tls, allowedRoutes },
      ],
    }),
    gateway("edge", "staff", { listeners: [{ name: "http", protocol: "HTTP", port: 8080, allowedRoutes }] }),
    ...["cart-v1", "cart-v2", "storefront"].flatMap((name) => backend("shop", name)),
    ...backend("shop", "search", false),
    ...backend("ops", "grafana"),
    route("edge", "to-https", "", {
      parentRefs: on("public", "http"),
      hostnames: [HOST],
      rules: [{ filters: [{ type: "RequestRedirect", requestRedirect: { scheme: "https", statusCode: 301 } }] }],
    }),
    cartRoute(10),
    shopRoute("checkout", "/checkout", to("payments")),
    shopRoute("search", "/search", to("search")),
    shopRoute("storefront", "/", to("storefront")),
    route("ops", "grafana", "grafana", { parentRefs: on("staff") }),
  ];
}

export const LONG_NAMESPACE = "team-customer-platform-production-europe-west";

/** Routes for a listener and a Gateway that do not exist, and one under a wildcard that uses its backends in two rules. */
export function oddities() {
  const split = (path, blue) => ({ matches: under(path), backendRefs: [to("blue", blue), to("green", 100 - blue)] });
  return [
    route("shop", "blog", "", {
      parentRefs: on("public", "htps"),
      rules: [{ matches: under("/posts"), backendRefs: [to("wordpress")] }],
    }),
    route("shop", "wiki", "storefront", { parentRefs: on("pubilc") }),
    namespaceNamed(LONG_NAMESPACE),
    ...["blue", "green"].flatMap((name) => backend(LONG_NAMESPACE, name)),
    route(LONG_NAMESPACE, "tenants", "", {
      parentRefs: on("staff"),
      hostnames: ["*.tenants.example.com"],
      rules: [split("/api", 90), split("/app", 50)],
    }),
  ];
}
