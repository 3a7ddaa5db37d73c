import { describe, expect, test } from "vitest";
import { keyPair, tlsSecret } from "../../../../support/certificates.ts";
import { gateway, HTTP, https, service, translated } from "../../../../support/fixtures.ts";
import { memoryCluster } from "../../proxy/memory-cluster.ts";
import { classWith, profile } from "../../proxy/world.ts";
import { exposed, exposure, WILDCARD } from "../exposure/fixtures.ts";
import { ingress, ingressClass, SHARING_EDGE, told } from "./fixtures.ts";

const APP = "Ingress/shop/app";
const web = service("web");
const closed = ingress("app", { nginx: { "server-snippet": "include extra.conf;" } });
const shown = (cluster) => cluster.get(APP).status?.loadBalancer?.ingress;
const parameters = { apiGroup: "wakegate.dev", kind: "ProxyProfile", name: "own", namespace: "infra" };

describe("an Ingress's address", () => {
  test.each([
    ["a guard that cannot be honoured", closed],
    ["a missing password file", ingress("app", { nginx: { "auth-type": "basic", "auth-secret": "gone" } })],
    ["a spec that is not valid", ingress("app", { rules: "none" })],
    ["its class's mistyped parameters", ingressClass("wakegate", { parameters })],
  ])("stays through %s", (_name, mistake) => {
    for (const around of [[ingressClass()], [SHARING_EDGE, gateway()]]) {
      const cluster = memoryCluster([...around, web, ingress("app")]);
      expect(cluster.apply(mistake).diagnostics).toContainEqual(expect.objectContaining({ severity: "error" }));
      expect(shown(cluster)).toEqual([{ ip: "192.0.2.1" }]);
    }
  });

  test("follows a Gateway that moves, also while the Ingress is refused", () => {
    const cluster = memoryCluster([...classWith({}), SHARING_EDGE, gateway(), web, ingress("app")]);
    cluster.apply(closed, classWith({ namespace: "proxies" }));
    cluster.startPods();
    expect(shown(cluster)).toEqual([{ ip: "192.0.2.1" }]);
    cluster.giveAddresses();
    expect(shown(cluster)).toEqual([{ ip: "192.0.2.2" }]);
  });

  test("stays another controller's while the Ingress is refused", () => {
    const theirs = [{ ip: "198.51.100.1" }];
    expect(shown(memoryCluster([web, { ...closed, status: { loadBalancer: { ingress: theirs } } }]))).toEqual(theirs);
  });
});

describe("a class's load balancer", () => {
  test.each([[[ingressClass()]], [[]]])("outlasts the last Ingress, and the next has its address", (around) => {
    const cluster = memoryCluster([...around, web, ingress("app")]);
    const before = [...cluster.ours("Service"), ...cluster.ours("Deployment")];
    cluster.remove(APP);
    expect([...cluster.ours("Service"), ...cluster.ours("Deployment")]).toEqual(before);
    expect(cluster.holders("app.test")).toEqual([]);
    cluster.apply(ingress("app"));
    expect(shown(cluster)).toEqual([{ ip: "192.0.2.1" }]);
  });

  test.each(["wakegate", "inner"])("goes with the class %s, before or after its last Ingress", (name) => {
    const keys = [APP, `IngressClass/${name}`];
    for (const order of [keys, keys.toReversed()]) {
      const cluster = memoryCluster([ingressClass(name), web, ingress("app", { ingressClassName: name })]);
      for (const key of order) cluster.remove(key);
      expect(cluster.ours()).toEqual([]);
    }
  });

  test("goes with the last Ingress under whenUnused: Delete, or when that is set later", () => {
    const deleting = profile({ whenUnused: "Delete" }, "infra");
    const cluster = memoryCluster([ingressClass("wakegate", { parameters }), deleting, web, ingress("app")]);
    expect(cluster.ours("Service")).toHaveLength(1);
    cluster.remove(APP);
    expect(cluster.ours()).toEqual([]);

    cluster.apply(profile({}, "infra"), ingress("app"));
    cluster.remove(APP);
    cluster.remove("ProxyProfile/infra/own");
    expect(cluster.ours("Service")).toHaveLength(1);
    cluster.apply(deleting);
    expect(cluster.ours()).toEqual([]);
  });

  test("is not made for a class that never had an Ingress", () => {
    expect(memoryCluster([ingressClass(), ingressClass("inner")]).ours()).toEqual([]);
  });
});

describe("a class that turns from its own proxy to a Gateway", () => {
  const namespaces = (cluster) => [...new Set(cluster.ours().map(({ metadata }) => metadata.namespace))];
  const serving = (cluster) => cluster.ours().filter(({ kind }) => kind !== "Secret");

  test("keeps its proxy current, and its address, until the Gateway has pods and an address", () => {
    const cluster = memoryCluster([ingressClass(), web, ingress("app")]);
    const before = serving(cluster);
    expect(told(cluster.apply(SHARING_EDGE, gateway(), ingress("new")), "app")).toEqual([
      expect.stringContaining("until Gateway/shop/edge has ready pods and an address"),
    ]);
    for (const step of [cluster.startPods, cluster.giveAddresses]) {
      expect(serving(cluster)).toEqual(expect.arrayContaining(before));
      expect([shown(cluster), cluster.holders("new.test")]).toEqual([
        [{ ip: "192.0.2.1" }],
        ["shop", "wakegate-system"],
      ]);
      step();
    }
    expect([shown(cluster), namespaces(cluster)]).toEqual([[{ ip: "192.0.2.2" }], ["shop"]]);
  });

  test("waits for a running Gateway's pods to load the Ingresses", () => {
    const cluster = memoryCluster([ingressClass(), gateway(), web, ingress("app")]);
    const podOf = ({ proxies }) =>
      proxies
        .filter(({ namespace }) => namespace === "shop")
        .map(({ id, namespace, revision }) => ({ namespace, name: "p", proxy: id, revision, outcome: "loaded" }));
    const [address, earlier] = [shown(cluster), podOf(cluster.pass())];
    cluster.put(SHARING_EDGE);
    const later = podOf(cluster.pass({ pods: earlier }));
    expect([shown(cluster), cluster.ours("Service").length]).toEqual([address, 2]);
    cluster.pass({ pods: later });
    expect(namespaces(cluster)).toEqual(["shop"]);
  });

  test("waits while the Gateway refuses an Ingress that it serves, and can be called off", () => {
    const elsewhere = { ...ingress("blog"), metadata: { name: "blog", namespace: "blog" } };
    const cluster = memoryCluster([ingressClass(), gateway(), web, ingress("app"), elsewhere]);
    const before = [serving(cluster), shown(cluster)];
    expect(told(cluster.apply(SHARING_EDGE), "app")).toEqual([expect.stringContaining("accepts Ingress/blog/blog")]);
    expect([serving(cluster), shown(cluster)]).toEqual(before);
    expect(told(cluster.apply(ingressClass()), "app")).toEqual([]);
    expect([serving(cluster), shown(cluster)]).toEqual(before);
  });
});

test("an Exposure's URL stays HTTPS when its listener's Secret goes", async () => {
  const edge = gateway([
    { ...HTTP, hostname: "*.plain.test", name: "other" },
    WILDCARD,
    https("tls", WILDCARD.hostname),
  ]);
  const objects = [edge, web, exposure("web")];
  const { endpoint } = exposed(translated([...objects, tlsSecret("tls", await keyPair(WILDCARD.hostname))]));
  expect(endpoint).toMatch(/^https:/);
  expect(exposed(translated(objects)).endpoint).toBe(endpoint);
});
