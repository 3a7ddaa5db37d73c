import { expect, test } from "vitest";
import { keyPair, tlsSecret } from "../../../../support/certificates.ts";
import { endpointSlice } from "../../../../support/fixtures.ts";
import { namespaceNamed, pathTo, service, usePasses } from "../../../../support/passes.ts";
import { secret, stored, tls } from "./fixtures.ts";

const rig = usePasses({ crds: "none" });
const INGRESSES = "/apis/networking.k8s.io/v1/namespaces/shop/ingresses";
const ADDRESS = [{ ip: "192.0.2.1" }];
const list = async (path: string) => (await rig.cluster.request("GET", path)).items;
const addresses = async () =>
  Object.fromEntries(
    (await list(INGRESSES)).map(({ metadata, status }) => [metadata.name, status.loadBalancer.ingress]),
  );

async function settle() {
  expect((await rig.pass()).report.failures).toEqual([]);
  expect((await rig.pass()).writes).toEqual([]);
}

test("without any Gateway API CRD, Ingresses get a proxy, addresses and Events, and the load balancer goes only with the class", async () => {
  await rig.cluster.apply([
    namespaceNamed("shop"),
    service("shop", "web"),
    endpointSlice("web", "web", [{ name: "http", port: 8080 }], [{ addresses: ["192.0.2.7"] }]),
    tlsSecret("open", await keyPair("open.test")),
    stored("open", { tls: tls("open", "open.test") }),
    stored("guarded", { nginx: { "auth-type": "basic", "auth-secret": "users" } }),
    stored("foreign", { ingressClassName: "other" }),
  ]);
  await settle();
  expect((await rig.get("deployments", "wakegate-system")).items).toHaveLength(1);
  const [{ metadata }] = (await rig.get("services", "wakegate-system")).items;
  await rig.cluster.request("PATCH", `${pathTo("services", "wakegate-system", metadata.name)}/status`, {
    status: { loadBalancer: { ingress: ADDRESS } },
  });
  await settle();
  expect(await addresses()).toEqual({ open: ADDRESS, guarded: undefined, foreign: undefined });
  expect(await list("/api/v1/namespaces/shop/events?fieldSelector=source=wakegate")).toMatchObject([
    { involvedObject: { name: "guarded" }, reason: "NotServed", message: expect.stringContaining("shop/users") },
  ]);

  await rig.cluster.apply(secret("users", { auth: "ann:{PLAIN}secret" }));
  await settle();
  expect(await addresses()).toEqual({ open: ADDRESS, guarded: ADDRESS, foreign: undefined });

  await rig.cluster.request("DELETE", `${INGRESSES}/open`);
  await rig.cluster.request("PATCH", `${INGRESSES}/guarded`, { spec: { ingressClassName: "other" } });
  await settle();
  expect(await addresses()).toEqual({ guarded: undefined, foreign: undefined });
  expect((await rig.get("services", "wakegate-system")).items).toMatchObject([{ metadata: { uid: metadata.uid } }]);

  await rig.cluster.request("DELETE", "/apis/networking.k8s.io/v1/ingressclasses/wakegate");
  await settle();
  for (const plural of ["deployments", "services"])
    expect((await rig.get(plural, "wakegate-system")).items).toEqual([]);
});

test("a pass reads the ConfigMap of custom-headers, and delivers a change to it", async () => {
  const headers = (value: string) => ({
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name: "headers", namespace: "shop" },
    data: { "X-A": value },
  });
  await rig.cluster.apply([
    namespaceNamed("shop"),
    service("shop", "web"),
    headers("one"),
    stored("custom", { nginx: { "custom-headers": "shop/headers" } }),
  ]);
  await settle();
  expect(
    await list("/api/v1/namespaces/shop/events?fieldSelector=reason=NotServed,involvedObject.name=custom"),
  ).toEqual([]);
  await rig.cluster.apply(headers("two"));
  expect(JSON.stringify((await rig.pass()).writes)).toContain("secrets");
  expect((await rig.pass()).writes).toEqual([]);
});
