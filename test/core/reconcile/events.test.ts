import { expect, test } from "vitest";
import { reconcileWithoutStore } from "../../../core/reconcile/pass/reconcile.ts";
import { keyPair, tlsSecret } from "../../support/certificates.ts";
import { gateway, namespaceNamed, pathTo, route, service, slice, usePasses } from "../../support/passes.ts";

const rig = usePasses();
// The API server records Events of its own about Services.
const eventsIn = async (namespace) =>
  (await rig.cluster.request("GET", `/api/v1/namespaces/${namespace}/events?fieldSelector=source=wakegate`)).items
    .map(({ involvedObject: { kind, name }, reason }) => `${kind}/${name} ${reason}`)
    .sort();

const https = (hostname, secret) => ({
  name: hostname.split(".")[0],
  protocol: "HTTPS",
  port: 443,
  hostname,
  tls: { certificateRefs: [{ name: secret }] },
});

test("each warning becomes one Event, with or without stored state", async () => {
  const shop = await rig.newShop();
  const labelled = service(shop, "idle");
  labelled.metadata.labels = { "wakegate.dev/routing": "endpoints" };
  await rig.cluster.apply([
    tlsSecret("expired", await keyPair("home.example.com", { expired: true }), shop),
    tlsSecret("wildcard", await keyPair("*.example.com"), shop),
    gateway(shop, "gw", {
      listeners: [
        https("home.example.com", "expired"),
        https("unused.example.com", "wildcard"),
        https("deep.down.example.com", "wildcard"),
      ],
    }),
    route(shop, "deep", "down", { hostnames: ["deep.down.example.com"] }),
    route(shop, "twin", "web", { hostnames: ["home.example.com"] }),
    service(shop, "down"),
    labelled,
    slice(shop, "web", true),
    slice(shop, "down", false),
    {
      apiVersion: "wakegate.dev/v1alpha1",
      kind: "RoutePolicy",
      metadata: { namespace: shop, name: "stray" },
      spec: { targetRefs: [{ group: "gateway.networking.k8s.io", kind: "HTTPRoute", name: "gone" }] },
    },
  ]);
  await rig.pass();
  expect(await eventsIn(shop)).toEqual([
    "Gateway/gw CertificateExpired",
    "Gateway/gw CertificateMismatch",
    "Gateway/gw UnusedTLSHost",
    "HTTPRoute/twin Conflicted",
    expect.stringMatching(/^RoutePolicy\/stray /),
    "Service/down NoReadyEndpoints",
    "Service/idle Unused",
  ]);

  const idle = await rig.pass();
  expect(idle.requests.filter(({ path }) => /events|endpointslices/.test(path))).toEqual([]);
  expect((await rig.pass({ timing: { endpointCheckMs: 0 } })).writes).toEqual([]);
  expect((await reconcileWithoutStore(rig.context())).changes).toEqual([]);
});

test("a backend that loses its pods is noticed by the periodic check", async () => {
  const shop = await rig.newShop();
  await rig.cluster.apply(slice(shop, "web", true));
  await rig.pass();
  await rig.cluster.apply(slice(shop, "web", false));
  await rig.pass();
  expect(await eventsIn(shop)).toEqual([]);
  await rig.pass({ timing: { endpointCheckMs: 0 } });
  expect(await eventsIn(shop)).toEqual(["Service/web NoReadyEndpoints"]);
});

test("an Ingress gets its class's address, and an Event if a guard cannot be honoured", async () => {
  const ingress = (name, annotations) => ({
    apiVersion: "networking.k8s.io/v1",
    kind: "Ingress",
    metadata: { namespace: "legacy", name, annotations },
    spec: {
      ingressClassName: "wakegate",
      rules: [
        {
          host: `${name}.example.com`,
          http: {
            paths: [{ path: "/", pathType: "Prefix", backend: { service: { name: "web", port: { name: "http" } } } }],
          },
        },
      ],
    },
  });
  await rig.cluster.apply([
    namespaceNamed("legacy"),
    service("legacy", "web"),
    slice("legacy", "web", true),
    ingress("open"),
    ingress("guarded", { "nginx.ingress.kubernetes.io/server-snippet": "include extra.conf;" }),
  ]);
  expect((await rig.pass()).report.failures).toEqual([]);
  const [{ metadata }] = (await rig.get("services", "wakegate-system")).items;
  await rig.cluster.request("PATCH", `${pathTo("services", "wakegate-system", metadata.name)}/status`, {
    status: { loadBalancer: { ingress: [{ ip: "192.0.2.1" }] } },
  });
  await rig.pass();

  const { items } = await rig.cluster.request("GET", "/apis/networking.k8s.io/v1/namespaces/legacy/ingresses");
  expect(items.map(({ status }) => status.loadBalancer.ingress)).toEqual([undefined, [{ ip: "192.0.2.1" }]]);
  expect(await eventsIn("legacy")).toEqual([expect.stringMatching(/^Ingress\/guarded /)]);
  expect((await rig.pass()).writes).toEqual([]);
});
