import { describe, expect, test } from "vitest";
import { MAX_PORTS } from "../../../../core/translate/proxy/ports.ts";
import { gateway, HTTP, service } from "../../../support/fixtures.ts";
import { classWith, gatewayIn, run, running } from "./world.ts";

const listening = ({ proxy }) => proxy.envoy.listeners.map(({ address }) => address.socket_address.port_value);
const targetOf = ({ spec }) => spec.ports[0].targetPort;

test("in the administrator's namespace, objects have no owner and look-alike Gateways share no name", () => {
  const gateways = [
    ["a-b", "c"],
    ["a", "b-c"],
  ].map(([namespace, name]) => gateway([HTTP], {}, { namespace, name, uid: name }));
  const { written } = run([...classWith({ namespace: "proxies" }), ...gateways]);
  expect(new Set(written.map(({ kind, metadata }) => kind + metadata.name)).size).toBe(12);
  for (const { metadata } of written) {
    expect(metadata).toMatchObject({
      namespace: "proxies",
      name: expect.stringMatching(/^(a-b-c-[0-9a-f]{8}-wakegate|wakegate-proxy-[0-9a-f]{16})$/),
    });
    expect(metadata).not.toHaveProperty("ownerReferences");
  }
});

describe("a shared proxy", () => {
  const shared = classWith({ mode: "Shared" });

  test("gains a Gateway without a change to its pods or to another's Service", () => {
    const before = run([...shared, gatewayIn("shop")]);
    const after = run([...shared, gatewayIn("blog"), gatewayIn("shop"), ...before.live]);
    expect(after.written.map(({ kind }) => kind)).toEqual([
      "Secret",
      "ServiceAccount",
      "Role",
      "RoleBinding",
      "Deployment",
      "Service",
      "Service",
    ]);
    expect(after.proxy.access).toEqual(before.proxy.access);
    expect(after.proxy).toMatchObject({ namespace: "infra", gateways: [{ namespace: "blog" }, { namespace: "shop" }] });
    expect(after.one("Deployment")).toEqual(before.one("Deployment"));
    expect(after.serviceOf("shop")).toEqual(before.serviceOf("shop"));
    expect(new Set(listening(after))).toEqual(new Set(after.all("Service").map(targetOf)));
    expect(listening(after)).toHaveLength(2);
  });

  test("hands out no port that a departed Gateway's Service still targets", () => {
    const wanted = targetOf(run([...shared, gatewayIn("blog")]).serviceOf("blog"));
    const departed = run([...shared, gatewayIn("shop")]).serviceOf("shop");
    departed.spec.ports[0].targetPort = wanted;
    const first = run([...shared, gatewayIn("blog"), departed]);
    expect(listening(first)).toEqual([wanted + 1]);
    expect(listening(run([...shared, gatewayIn("blog"), ...first.live]))).toEqual([wanted + 1]);
  });

  test("keeps the Service of a Gateway that is not accepted, and goes on managing the rest", () => {
    const before = run([...shared, gatewayIn("blog"), gatewayIn("shop")]);
    const broken = gatewayIn("blog", [HTTP], { addresses: [{ type: "example.com/odd", value: "x" }] });
    const after = run([...shared, broken, gatewayIn("shop"), ...before.live]);
    expect(after.kept).toEqual([`Service/infra/${before.serviceOf("blog").metadata.name}`]);
    expect(after.written).toEqual(before.written.filter((object) => object !== before.serviceOf("blog")));
  });

  test("takes over a Gateway's Service in the same namespace, and so its address", () => {
    const before = run([...classWith({ namespace: "infra" }), gatewayIn("shop")]);
    const starting = run([...shared, gatewayIn("shop"), ...running(before.live)]);
    expect(starting.all("Service")).toEqual([]);
    const after = run([...shared, gatewayIn("shop"), ...running(starting.live)]);
    expect(after.one("Service").metadata.name).toBe(before.one("Service").metadata.name);
    expect(after.one("Service").spec.selector).toEqual(after.one("Deployment").spec.selector.matchLabels);
  });

  test("tells the Gateway whose ports do not fit, and its record fits in an annotation", () => {
    const listeners = Array.from({ length: 50 }, (_, at) => ({ name: `l${at}`, protocol: "TCP", port: 60_000 + at }));
    const tenants = Array.from({ length: MAX_PORTS / 50 }, (_, at) => gatewayIn(`t${at}`, listeners));
    const result = run([...shared, ...tenants, gatewayIn("zoo")]);
    expect(new Set(listening(result)).size).toBe(MAX_PORTS);
    expect(result.condition("Programmed", "zoo").reason).toBe("NoResources");
    expect(JSON.stringify(result.one("Secret").metadata.annotations).length).toBeLessThan(256 * 1024);
  });
});

describe("a self-managed Gateway", () => {
  const naming = (value) => gatewayIn("shop", [HTTP], { addresses: [{ type: "Hostname", value }] });
  const front = (targetPort) => service("front", { ports: [{ port: 80, targetPort }] });

  test.each(["front", "front.shop", "front.shop.svc", "front.shop.svc.cluster.local"])(
    "at %s gets only a Secret, with its Service's ports",
    (value) => {
      const first = run([naming(value), front(8000)]);
      expect(first.written.map(({ kind }) => kind)).toEqual(["Secret"]);
      expect(listening(first)).toEqual([8000]);
      expect(first.status().addresses).toMatchObject([{ type: "Hostname", value }]);
      expect(first.condition("Programmed").reason).toBe("Pending");
      const pods = [{ namespace: "shop", name: "p", proxy: first.proxy.id, outcome: "pending" }];
      const moved = run([naming(value), front(9000), ...first.live], { pods });
      expect([listening(moved), moved.condition("Programmed").status]).toEqual([[9000], "True"]);
    },
  );

  test.each([80, "http", 15021])("is told that Envoy cannot listen on the targetPort %s", (targetPort) => {
    expect(run([naming("front"), front(targetPort)]).condition("Programmed")).toMatchObject({
      reason: "AddressNotUsable",
      message: expect.stringContaining("TCP port 80 with a targetPort such as 10080"),
    });
  });

  test.each([
    ["fornt", "does not exist"],
    ["front.other.svc", "is not in the Gateway's namespace"],
    ["edge-wakegate", "is Wakegate's own"],
  ])("at %s loses nothing, and learns that the Service %s", (value, cause) => {
    const before = run([gatewayIn("shop")]);
    const after = run([naming(value), service("front", {}, { namespace: "other" }), ...before.live]);
    expect(after.live).toEqual(before.live);
    expect(after.condition("Programmed").message).toContain(cause);
  });

  test("loses our Deployment and Service, but not the user's that has the pods' labels", () => {
    const before = run([gatewayIn("shop")]);
    const { labels } = before.one("Deployment").metadata;
    const theirs = { apiVersion: "apps/v1", kind: "Deployment", metadata: { namespace: "shop", name: "mine", labels } };
    expect(run([naming("front"), front(8000), ...before.live, theirs]).kept).toEqual(["Deployment/shop/mine"]);
  });

  test("is refused by a class that keeps proxies, and so keys, in its own namespace", () => {
    const result = run([...classWith({ namespace: "proxies" }), naming("front"), front(8000)]);
    expect([result.condition("Accepted").reason, result.written]).toEqual(["UnsupportedAddress", []]);
  });
});
