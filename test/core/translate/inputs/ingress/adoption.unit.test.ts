import { describe, expect, test } from "vitest";
import { DEFAULT_SETTINGS } from "../../../../../core/common/settings.ts";
import { diffFiles } from "../../../../../core/inspect/diff/diff.ts";
import { objectsOf } from "../../../../../core/translate/index.ts";
import { gateway, NOW, service, translated } from "../../../../support/fixtures.ts";
import { memoryCluster } from "../../proxy/memory-cluster.ts";
import { classWith, gatewayWith, profile } from "../../proxy/world.ts";
import { ingress, ingressClass, SHARING_EDGE, told } from "./fixtures.ts";

const [APP, PROFILE, NGINX] = ["Ingress/shop/app", "ProxyProfile/infra/own", "IngressClass/nginx"];
const [THEIRS, OURS] = [[{ ip: "198.51.100.1" }], [{ ip: "192.0.2.1" }]];
const DEFAULT = { annotations: { "ingressclass.kubernetes.io/is-default-class": "true" } };
const parameters = { apiGroup: "wakegate.dev", kind: "ProxyProfile", name: "own", namespace: "infra" };
const web = service("web");
const adopter = ingressClass("adopter", { parameters });
const theirs = (name = "nginx", metadata = {}) => ingressClass(name, { controller: "k8s.io/ingress-nginx" }, metadata);
const asking = (mode = "Shadow", more = {}) => ({ ingress: { adopt: { class: "nginx", mode, ...more } } });
const adopting = (mode = "Shadow", more = {}) => profile(asking(mode, more), "infra");
const named = (name: string | undefined, rest = {}) => ingress("app", { ingressClassName: name, ...rest });
const annotated = (name: string) => named(undefined, { annotations: { "kubernetes.io/ingress.class": name } });
const app = { ...named("nginx"), status: { loadBalancer: { ingress: THEIRS } } };
const shown = (cluster) => cluster.get(APP).status?.loadBalancer?.ingress;
const running = (mode: string) => memoryCluster([web, theirs(), adopter, adopting(mode), app]);
const workload = (cluster) => [...cluster.ours("Service"), ...cluster.ours("Deployment")];

test.each([
  ["names the class", [theirs(), adopting(), named("nginx")], ["nginx"]],
  ["names it by the annotation", [theirs(), adopting(), annotated("nginx")], ["nginx"]],
  ["names it, with no such IngressClass", [adopting(), named("nginx")], ["nginx"]],
  ["names an alias", [adopting("Shadow", { aliases: ["public"] }), theirs("public"), named("public")], ["nginx"]],
  ["names an alias by the annotation", [adopting("Shadow", { aliases: ["Pub"] }), annotated("Pub")], ["nginx"]],
  ["names another class", [theirs("internal"), adopting(), named("internal")], []],
  ["names none", [theirs(), adopting(), named(undefined)], []],
  ["names none, under withoutClass", [adopting("Shadow", { withoutClass: true }), named(undefined)], ["nginx"]],
  ["names none, and the class is the default", [theirs("nginx", DEFAULT), adopting(), named(undefined)], ["nginx"]],
  [
    "names none, and the default class declines it",
    [theirs("nginx", DEFAULT), adopting("Shadow", { withoutClass: false }), named(undefined)],
    [],
  ],
  [
    "names none, and one of ours is the default",
    [ingressClass("wakegate", {}, DEFAULT), adopting("Shadow", { withoutClass: true }), named(undefined)],
    ["wakegate"],
  ],
  ["names the adopter", [adopting(), named("adopter")], ["adopter"]],
])("the proxy of an Ingress that %s", (_name, objects, proxies) => {
  expect(translated([web, adopter, ...objects]).proxies.map(({ gateways }) => gateways[0].name)).toEqual(proxies);
});

describe("nothing is adopted by", () => {
  test.each([
    ["a profile that no class names", [adopting()]],
    ["another controller's class", [adopting(), ingressClass("adopter", { controller: "example.com/x", parameters })]],
    ["a Gateway's own profile", [...gatewayWith(asking()), SHARING_EDGE]],
    ["a GatewayClass that no IngressClass leads to", [...classWith(asking()), gateway()]],
  ])("%s", (_name, objects) => {
    expect(memoryCluster([web, theirs(), app, ...objects]).holders("app.test")).toEqual([]);
  });

  test("the record of a proxy that a tenant can edit", () => {
    const cluster = memoryCluster([web, theirs(), app, ...classWith(asking()), gateway(), SHARING_EDGE]);
    expect(cluster.holders("app.test")).toEqual(["shop"]);
    cluster.remove(PROFILE);
    expect(cluster.holders("app.test")).toEqual([]);
  });
});

test("shadow, takeover and the way back change no Service, pod or configuration", () => {
  const cluster = running("Shadow");
  const served = () => [workload(cluster), cluster.ours("Secret").map(({ data }) => data.head)];
  const before = served();
  expect([cluster.holders("app.test"), shown(cluster)]).toEqual([["wakegate-system"], THEIRS]);
  cluster.apply(adopting("TakeOver"));
  expect([served(), shown(cluster)]).toEqual([before, OURS]);
  expect(cluster.apply(adopting("Shadow")).statuses).toEqual([]);
  expect(served()).toEqual(before);
});

test("ending an adoption removes the proxy, and no address but its own", () => {
  for (const [mode, left] of [
    ["Shadow", THEIRS],
    ["TakeOver", undefined],
  ]) {
    for (const end of [
      (cluster) => cluster.apply(profile({}, "infra")),
      (cluster) => cluster.remove("IngressClass/adopter"),
    ]) {
      const cluster = running(mode);
      end(cluster);
      expect([cluster.ours(), shown(cluster)]).toEqual([[], left]);
    }
  }
});

test("the address outlasts ingress-nginx's class, its return as ours, and the adoption", () => {
  const cluster = running("TakeOver");
  const before = workload(cluster);
  for (const step of [
    () => cluster.remove(NGINX),
    () => cluster.apply(ingressClass("nginx")),
    () => cluster.apply(ingressClass("nginx", { parameters })),
    () => cluster.remove("IngressClass/adopter"),
    () => cluster.apply(profile({}, "infra")),
  ]) {
    expect(step().diagnostics).toEqual([]);
    expect([workload(cluster), cluster.holders("app.test"), shown(cluster)]).toEqual([
      before,
      ["wakegate-system"],
      OURS,
    ]);
  }
});

describe.each([
  ["Shadow", THEIRS],
  ["TakeOver", OURS],
])("%s goes on as it was", (mode, address) => {
  test.each([
    ["without the profile", (cluster) => cluster.remove(PROFILE)],
    ["with a mistake in the profile", (cluster) => cluster.apply(adopting("Both"))],
    ["with mistyped parameters", (cluster) => cluster.apply(ingressClass("adopter", { parameters: { kind: "X" } }))],
  ])("%s", (_name, mistake) => {
    const cluster = running(mode);
    const before = workload(cluster);
    expect(told(mistake(cluster), "app")).toEqual([expect.stringContaining("Its proxy stays as it is")]);
    cluster.apply(ingress("later", { ingressClassName: "nginx" }));
    expect([workload(cluster), cluster.holders("later.test"), shown(cluster)]).toEqual([
      before,
      ["wakegate-system"],
      address,
    ]);
  });
});

test("a class that shares a Gateway adopts onto that, also while the profile is missing", () => {
  const spec = (mode) => classWith({ namespace: "infra", ...asking(mode) });
  const cluster = memoryCluster([web, theirs(), app, ...spec("Shadow"), gateway(), SHARING_EDGE]);
  expect([cluster.holders("app.test"), shown(cluster)]).toEqual([["infra"], THEIRS]);
  cluster.apply(spec("TakeOver"));
  cluster.remove(PROFILE);
  expect([cluster.holders("app.test"), shown(cluster)]).toEqual([["infra"], OURS]);
});

test("a takeover replaces no address before a pod is ready, nor that of an Ingress that is refused", () => {
  const closed = {
    ...ingress("closed", { ingressClassName: "nginx", nginx: { "auth-type": "digest" } }),
    status: app.status,
  };
  const cluster = memoryCluster([web, theirs(), adopter, app, closed]);
  cluster.apply(adopting("TakeOver"));
  cluster.giveAddresses();
  expect(shown(cluster)).toEqual(THEIRS);
  cluster.startPods();
  expect([shown(cluster), cluster.get("Ingress/shop/closed").status]).toEqual([OURS, app.status]);
});

test("the Service gets external-dns's annotations only with the takeover", () => {
  const annotations = { "external-dns.alpha.kubernetes.io/hostname": "*.shop.test", "example.com/type": "nlb" };
  const keysIn = (mode: string) => {
    const { proxies } = translated([
      web,
      adopter,
      app,
      profile({ ...asking(mode), service: { annotations } }, "infra"),
    ]);
    return Object.keys(proxies.flatMap(objectsOf).find(({ kind }) => kind === "Service").metadata.annotations);
  };
  expect([keysIn("Shadow"), keysIn("TakeOver")]).toEqual([["example.com/type"], Object.keys(annotations)]);
});

describe("an address that another controller wrote", () => {
  const minutesAgo = (minutes: number) => new Date(NOW.getTime() - minutes * 60_000).toISOString();
  const managed = (object, entry) => ({ ...object, metadata: { ...object.metadata, managedFields: [entry] } });
  const fieldsV1 = { "f:status": { "f:loadBalancer": { "f:ingress": {} } } };
  const balancer = { ...service("controller"), spec: { type: "LoadBalancer" }, status: app.status };

  test.each([
    ["before the takeover is replaced", 70, [theirs()], OURS],
    ["after it stays", 59, [theirs()], THEIRS],
    ["after it stays while a Service has it", 59, [balancer], THEIRS],
    ["after it is replaced once the class and the Service are gone", 59, [], OURS],
    ["again and again without either is replaced ever later", 29, [], THEIRS],
  ])("%s", (_name, minutes, around, address) => {
    const written = managed(app, { manager: "nginx-ingress-controller", time: minutesAgo(minutes), fieldsV1 });
    const cluster = memoryCluster([
      web,
      adopter,
      managed(adopting("TakeOver"), { time: minutesAgo(60) }),
      written,
      ...around,
    ]);
    expect(shown(cluster)).toEqual(address);
    expect(told(cluster.pass(), "app")).toEqual(
      address === OURS ? [] : [expect.stringMatching(/^StatusContested: nginx-/)],
    );
  });
});

test("a profile is told if its adoption does not hold, or will lose Ingresses with the class", () => {
  const second = [
    ingressClass("second", { parameters: { ...parameters, name: "second" } }),
    profile(asking(), "infra", "second"),
  ];
  const toldWith = (name: string, ...objects) => told(translated([web, adopter, ...objects]), name, "ProxyProfile");
  expect(toldWith("second", adopting(), app, ...second)).toEqual([expect.stringContaining(`${PROFILE} adopts it`)]);
  expect(toldWith("own", adopting(), app, ingressClass("again", { parameters }))).toEqual([]);
  const independent = [ingressClass("nginx", { parameters: { ...parameters, name: "b" } }), profile({}, "infra", "b")];
  expect(toldWith("own", adopting(), app, ...independent)).toEqual([expect.stringContaining("parameters of its own")]);
  expect(toldWith("own", adopting("TakeOver"), theirs("nginx", DEFAULT), named(undefined))).toEqual([
    expect.stringContaining("Set spec.ingress.adopt.withoutClass"),
  ]);
});

test("diff tells a shadow from a takeover", async () => {
  const subject = { settings: DEFAULT_SETTINGS, now: Date.now };
  const base = [web, theirs(), adopter, app];
  const texts = async (before, after) =>
    (await diffFiles(subject, [...base, before], [...base, after])).traffic.map(({ text }) => text);
  expect(await texts(profile({}, "infra"), adopting())).toContain(
    "IngressClass/nginx is now served, with adopted classes: nginx in the shadow",
  );
  expect(await texts(adopting(), adopting("TakeOver"))).toEqual([
    'IngressClass/nginx changes adopted classes from "nginx in the shadow" to "nginx taken over"',
  ]);
});
