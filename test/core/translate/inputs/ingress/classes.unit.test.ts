import { describe, expect, test } from "vitest";
import { objectsOf } from "../../../../../core/translate/index.ts";
import { gateway, service, statusOf, translated } from "../../../../support/fixtures.ts";
import { ingress, ingressClass, SHARING_EDGE, told } from "./fixtures.ts";

const web = service("web");
const DEFAULT = { annotations: { "ingressclass.kubernetes.io/is-default-class": "true" } };
const theirs = (name: string, metadata = {}) => ingressClass(name, { controller: "example.com/other" }, metadata);
const classless = ingress("app", { ingressClassName: undefined });
const legacy = (name: string, rest = {}) =>
  ingress("app", { ingressClassName: undefined, annotations: { "kubernetes.io/ingress.class": name }, ...rest });
const servedBy = (objects) => translated([web, ...objects]).proxies.map(({ gateways }) => gateways[0].name);
const objectsIn = ({ proxies }) => proxies.flatMap(objectsOf);

test.each([
  ["our class", [ingressClass(), ingress("app")], ["wakegate"]],
  ["the class wakegate without its object", [ingress("app")], ["wakegate"]],
  ["a second class of ours", [ingressClass("inner"), ingress("app", { ingressClassName: "inner" })], ["inner"]],
  ["the legacy annotation", [legacy("wakegate")], ["wakegate"]],
  ["no class, where ours is the default", [ingressClass("wakegate", {}, DEFAULT), classless], ["wakegate"]],
  ["no class and no default", [ingressClass(), classless], []],
  ["no class, where theirs is the default", [ingressClass(), theirs("nginx", DEFAULT), classless], []],
  ["their legacy annotation, where ours is the default", [ingressClass("wakegate", {}, DEFAULT), legacy("nginx")], []],
  ["their class and our legacy annotation", [legacy("wakegate", { ingressClassName: "nginx" })], []],
  ["a class wakegate that is another controller's", [theirs("wakegate"), ingress("app")], []],
  ["a class that shares a Gateway", [SHARING_EDGE, gateway(), ingress("app")], ["edge"]],
])("the proxy of an Ingress with %s", (_name, objects, proxies) => {
  expect(servedBy(objects)).toEqual(proxies);
});

test("a class without Ingresses has no proxy", () => {
  expect(servedBy([ingressClass()])).toEqual([]);
});

test("a class's proxy is in wakegate-system, with both ports before any certificate", () => {
  const objects = objectsIn(translated([web, ingress("app")]));
  expect(new Set(objects.map(({ metadata }) => metadata.namespace))).toEqual(new Set(["wakegate-system"]));
  expect(objects.find(({ kind }) => kind === "Service").spec.ports.map(({ port }) => port)).toEqual([80, 443]);
});

describe("parameters", () => {
  const profile = { apiGroup: "wakegate.dev", kind: "ProxyProfile", name: "big", namespace: "shop" };

  test("a ProxyProfile shapes the proxy", () => {
    const big = { apiVersion: "wakegate.dev/v1alpha1", kind: "ProxyProfile", metadata: profile, spec: { replicas: 7 } };
    const translation = translated([web, big, ingressClass("wakegate", { parameters: profile }), ingress("app")]);
    expect(objectsIn(translation).find(({ kind }) => kind === "Deployment").spec.replicas).toBe(7);
  });

  test.each([
    [profile, /shop\/big/],
    [{ ...profile, namespace: undefined }, /needs scope Namespace/],
    [{ kind: "ConfigMap", name: "big" }, /must name a ProxyProfile/],
    [SHARING_EDGE.spec.parameters, /Gateway shop\/edge, which is missing/],
  ])("%j cannot be used, and shows on the class's Ingresses", (parameters, cause) => {
    const translation = translated([web, ingressClass("wakegate", { parameters }), ingress("app")]);
    expect(translation.proxies).toEqual([]);
    expect(told(translation, "app")).toEqual([expect.stringMatching(cause)]);
  });
});

describe("status.loadBalancer", () => {
  const showing = (object, point: object) => ({ ...object, status: { loadBalancer: { ingress: [point] } } });
  const OURS = { hostname: "lb.example.com" };
  const statusAmong = (objects, point = OURS) => {
    const planned = objectsIn(translated([web, ...objects])).find(({ kind }) => kind === "Service");
    return statusOf(translated([web, ...objects, showing(planned, point)]), "Ingress/shop/app");
  };

  test.each([OURS, { ip: "192.0.2.1" }])("is %j, of the class's proxy or the shared Gateway", (point) => {
    for (const around of [[], [SHARING_EDGE, gateway()]]) {
      expect(statusAmong([...around, ingress("app")], point)).toEqual({ loadBalancer: { ingress: [point] } });
    }
  });

  test("is kept when the Ingress is refused", () => {
    const refused = ingress("app", { nginx: { "server-snippet": "include extra.conf;" } });
    expect(statusAmong([showing(refused, OURS)])).toEqual({ loadBalancer: { ingress: [OURS] } });
  });

  test("keeps another controller's address until ours has one", () => {
    const moving = showing(ingress("app"), { ip: "192.0.2.9" });
    expect(statusOf(translated([web, moving]), "Ingress/shop/app")).toBeUndefined();
    expect(statusAmong([moving])).toEqual({ loadBalancer: { ingress: [OURS] } });
  });
});
