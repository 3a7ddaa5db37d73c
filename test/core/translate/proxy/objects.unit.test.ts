import { describe, expect, test } from "vitest";
import type { KubeObject } from "../../../../core/common/kube-object.ts";
import { PROXY_LABEL } from "../../../../core/common/names.ts";
import { DEFAULT_SETTINGS } from "../../../../core/common/settings.ts";
import { STATUS_PORT } from "../../../../core/delivery/status-port.ts";
import { assignAddresses } from "../../../../core/translate/proxy/addresses.ts";
import { planProxies } from "../../../../core/translate/proxy/planning.ts";
import { containerPortOf } from "../../../../core/translate/proxy/ports.ts";
import { renderProxy } from "../../../../core/translate/proxy/proxies.ts";
import { EMPTY, gateway, render, request, tcp } from "./fixtures.ts";

const GATEWAY_NAME_LABEL = "gateway.networking.k8s.io/gateway-name";

function foreign(kind: string, name: string): KubeObject {
  return { apiVersion: "v1", kind, metadata: { name, namespace: "shop" } };
}

function serviceNames(gateways: KubeObject[]) {
  const requests = gateways.map((owner) => request(owner, [80]));
  const sites = planProxies(requests, { objects: [] }, DEFAULT_SETTINGS).flatMap((plan) => plan.sites);
  return gateways.map((owner) => sites.find((site) => site.gateway === owner).serviceName);
}

function targets({ service }: ReturnType<typeof render>) {
  return Object.fromEntries(service.spec.ports.map(({ port, targetPort }) => [port, targetPort]));
}

describe("names", () => {
  test("a proxy's objects are named for their Gateway and owned by it", () => {
    const { objects: all, proxy } = render({ owner: gateway("edge", { uid: "1" }) });
    const account = { metadata: { name: `wakegate-proxy-${proxy.id}`, ownerReferences: [{ uid: "1" }] } };
    expect(proxy.access).toMatchObject([account, account, account]);
    const objects = all.filter((object) => !proxy.access.includes(object));
    expect(objects.map(({ kind }) => kind)).toEqual(["Secret", "Deployment", "Service"]);
    for (const { metadata } of objects) {
      expect(metadata).toMatchObject({
        name: "edge-wakegate",
        namespace: "shop",
        labels: { [GATEWAY_NAME_LABEL]: "edge" },
        ownerReferences: [{ kind: "Gateway", name: "edge", uid: "1" }],
      });
    }
  });

  test("Gateways whose names differ only where they are cut share no name, label or selector", () => {
    const stem = "x".repeat(63);
    const proxies = [stem, `${stem}-north`, `${stem}-south`, "a.b", "a-b"].map((name) =>
      render({ owner: gateway(name) }),
    );
    const labels = proxies.map(({ service }) => service.metadata.labels?.[GATEWAY_NAME_LABEL]);
    expect(labels[0]).toBe(stem);
    expect(new Set(labels).size).toBe(5);
    expect(new Set(proxies.map(({ service }) => service.metadata.name)).size).toBe(5);
    expect(new Set(proxies.map(({ service }) => service.spec.selector[PROXY_LABEL])).size).toBe(5);
  });

  test("the older Gateway gets a contested name, whatever the order", () => {
    const older = gateway("a.b", { creationTimestamp: "2026-01-01T00:00:00Z" });
    const [contested] = serviceNames([older]);
    const mimic = gateway(contested.replace(/-wakegate$/, ""), { creationTimestamp: "2026-01-02T00:00:00Z" });
    const [first, second] = serviceNames([older, mimic]);
    expect(serviceNames([mimic])).toEqual([contested]);
    expect(first).toBe(contested);
    expect(second).not.toBe(contested);
    expect(serviceNames([mimic, older])).toEqual([second, first]);
  });

  test("someone else's object keeps its name, and ours stays put once that object is gone", () => {
    const crowded = render({ live: [foreign("Service", "edge-wakegate"), foreign("Secret", "edge-wakegate-b2")] });
    expect(crowded.service.metadata.name).toMatch(/^edge-[0-9a-f]{8}-wakegate$/);
    expect(crowded.deployment.metadata.name).toBe("edge-wakegate");
    expect(JSON.stringify(crowded.deployment)).not.toContain("edge-wakegate-b2");
    expect(render({ live: crowded.objects }).objects).toEqual(crowded.objects);
  });

  test("an object with our labels in another namespace is not the proxy's", () => {
    const { service } = render();
    const status = { loadBalancer: { ingress: [{ ip: "192.0.2.1" }] } };
    const { plan } = render({ live: [{ ...service, status, metadata: { ...service.metadata, namespace: "other" } }] });
    expect(assignAddresses(plan.sole).addresses).toEqual([]);
  });

  test("a Service that lost its proxy label is repaired under its name", () => {
    const { service } = render();
    const { [PROXY_LABEL]: _, ...labels } = service.metadata.labels ?? {};
    expect(render({ live: [{ ...service, metadata: { ...service.metadata, labels } }] }).service).toEqual(service);
  });
});

describe("ports", () => {
  test("every listener port gets its own container port, outside the privileged and ephemeral ranges", () => {
    const ports = [1, 443, 1023, 1024, 5021, 10443, STATUS_PORT, 20443, 32767, 32768, 40443, 45021, 65535];
    const rendered = render({ ports: [...ports, 443, 443] });
    const containerPorts = tcp(...ports).map(containerPortOf(rendered.plan.sole));
    expect(rendered.service.spec.ports.map(({ targetPort }) => targetPort)).toEqual(containerPorts);
    expect(new Set(containerPorts).size).toBe(ports.length);
    expect(containerPorts.filter((port) => port < 1024 || port > 32767 || port === STATUS_PORT)).toEqual([]);
  });

  test("adding a listener moves no port and rolls no pod", () => {
    const before = render({ ports: [10080] });
    const after = render({ ports: [80, 10080], live: before.objects });
    expect(targets(after)).toEqual({ 80: 10081, 10080: 10080 });
    expect(after.deployment).toEqual(before.deployment);
    expect(targets(render({ ports: [80, 10080], live: [after.service] }))).toEqual(targets(after));
  });

  test("a new listener does not take the container port that the Service still sends another's traffic to", () => {
    expect(targets(render({ ports: [10080], live: render({ ports: [80] }).objects }))).toEqual({ 10080: 10081 });
  });

  test.each([
    "not JSON",
    '[{"port":80,"protocol":"TCP","containerPort":15021}]',
    '[{"port":80,"protocol":"TCP","containerPort":10443},{"port":443,"protocol":"TCP","containerPort":10443}]',
  ])("an edited record of ports is not believed: %s", (text) => {
    const { head } = render({ ports: [80, 443] });
    head.metadata.annotations = { "wakegate.dev/ports": text };
    expect(targets(render({ ports: [80, 443], live: [head] }))).toEqual({ 80: 10080, 443: 10443 });
  });
});

test("replicas are left to an autoscaler unless a number is set", () => {
  expect(render().deployment.spec).not.toHaveProperty("replicas");
  const settings = { ...DEFAULT_SETTINGS, proxyReplicas: 3 };
  const [plan] = planProxies([request(gateway("edge"), [])], { objects: [] }, settings);
  expect(renderProxy(plan, EMPTY).workload[0].spec).toHaveProperty("replicas", 3);
});

test("the loader holds nothing that Kubernetes would expand", () => {
  const [container] = render().deployment.spec.template.spec.containers;
  expect(container.command.join(" ")).not.toMatch(/\$\$|\$\(\w+\)/);
});
