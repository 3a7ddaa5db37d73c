import { describe, expect, test } from "vitest";
import { ACCESS_KINDS } from "../../../../core/common/names.ts";
import {
  gateway,
  gatewayClass,
  HTTP,
  service,
  site,
  statusOf,
  to,
  translated,
  verdicts,
} from "../../../support/fixtures.ts";
import { classWith, gatewayIn, gatewayWith, profile, profileRef, run, running, settled } from "../proxy/world.ts";

const podOf = (result) => result.one("Deployment").spec.template;

describe("profiles", () => {
  test("a Gateway's profile overrides its class's field by field", () => {
    const result = run([
      ...classWith({
        image: "example.com/envoy:1",
        autoscaling: { maxReplicas: 4 },
        resources: { requests: { cpu: 1 } },
        service: { type: "NodePort", annotations: { a: "class", b: "class" } },
      }),
      ...gatewayWith({
        replicas: 2,
        resources: { limits: { memory: "32Mi" } },
        service: { annotations: { b: "own" } },
      }),
    ]);
    const [{ image, resources }] = podOf(result).spec.containers;
    expect({ image, resources }).toEqual({
      image: "example.com/envoy:1",
      resources: { requests: { cpu: "1" }, limits: { memory: "32Mi" } },
    });
    expect(result.one("Deployment").spec.replicas).toBe(2);
    expect(result.all("HorizontalPodAutoscaler")).toEqual([]);
    expect(result.one("Service")).toMatchObject({
      metadata: { annotations: { a: "class", b: "own" } },
      spec: { type: "NodePort" },
    });
  });

  test.each([
    [{}, {}, 15, 30],
    [{}, { delaySeconds: 0 }, 0, 30],
    [{}, { delaySeconds: 120 }, 120, 150],
    [{}, { gracePeriodSeconds: 20 }, 10, 20],
    [{}, { gracePeriodSeconds: 5 }, 0, 5],
    [{ gracePeriodSeconds: 300, delaySeconds: 45 }, { delaySeconds: 5 }, 5, 300],
  ])("a class's shutdown %j and a Gateway's %j give a delay of %i s within %i s", (ofClass, own, delay, grace) => {
    const { spec } = podOf(run([...classWith({ shutdown: ofClass }), ...gatewayWith({ shutdown: own })]));
    expect(spec.terminationGracePeriodSeconds).toBe(grace);
    expect(Object.fromEntries(spec.containers[0].env.map(({ name, value }) => [name, value]))).toMatchObject({
      DRAIN_DELAY_SECONDS: String(delay),
      DRAIN_DEADLINE_SECONDS: String(grace - 2),
    });
  });

  test.each([{ annotations: { a: "b" } }, { externalTrafficPolicy: "Local" }, { loadBalancerClass: "nlb" }])(
    "a load balancer that is set up with %j gets longer to notice a stopping pod",
    (service) => {
      const { spec } = podOf(run(gatewayWith({ service })));
      expect(spec.terminationGracePeriodSeconds).toBe(60);
      expect(spec.containers[0].env).toContainEqual({ name: "DRAIN_DELAY_SECONDS", value: "30" });
    },
  );

  test.each([
    [{}, "25m"],
    [{ autoscaling: { maxReplicas: 4 } }, "100m"],
    [{ autoscaling: { maxReplicas: 4 }, resources: { requests: { cpu: "25m" } } }, "25m"],
  ])("with %j a pod requests %s of CPU", (spec, cpu) => {
    expect(podOf(run(gatewayWith(spec))).spec.containers[0].resources).toEqual({ requests: { cpu, memory: "64Mi" } });
  });

  test("turning autoscaling on keeps the replicas until the autoscaler has changed them", () => {
    const scaled = gatewayWith({ autoscaling: { maxReplicas: 9 } });
    const deployment = run([...scaled, ...run(gatewayWith({ replicas: 6 })).live]).one("Deployment");
    expect(deployment.spec.replicas).toBe(6);
    const resized = { ...deployment, spec: { ...deployment.spec, replicas: 4 } };
    expect(run([...scaled, resized]).one("Deployment").spec).not.toHaveProperty("replicas");
  });

  test("the installed class works without its profile, and any other needs its own", () => {
    const accepted = (name) => {
      const parametersRef = { ...profileRef(name), namespace: "wakegate-system" };
      return verdicts(statusOf(translated([gatewayClass("wakegate", { parametersRef })]), "GatewayClass/wakegate"))
        .Accepted;
    };
    expect([accepted("wakegate"), accepted("other")]).toEqual(["True/Accepted", "False/InvalidParameters"]);
  });

  test.each([
    [{}, { image: "x" }, "may set image"],
    [{}, { namespace: "kube-system" }, "may set namespace"],
    [{}, { mode: "Shared" }, "may set mode"],
    [{}, { podSecurityContext: {} }, "may set podSecurityContext"],
    [{ allowedLabels: [] }, { allowedLabels: ["*"] }, "may set allowedLabels"],
    [{ namespace: "proxies" }, { scheduling: { priorityClassName: "high" } }, "may set scheduling"],
    [{ namespace: "proxies" }, { replicas: 900 }, "may set replicas"],
    [{ mode: "Shared" }, { metrics: { enabled: true } }, "may set metrics"],
    [{ mode: "Shared" }, { service: { exposeStatusPort: true } }, "may set service.exposeStatusPort"],
    [{}, { service: { externalIPs: ["192.0.2.9"] } }, "externalIPs"],
    [{}, { replicas: 2, autoscaling: { maxReplicas: 3 } }, "not both"],
    [{ namespace: "proxies" }, { workers: 8 }, "may set workers"],
    [{ mode: "Shared" }, { shutdown: { delaySeconds: 0 } }, "may set shutdown"],
    [{ mode: "Shared" }, { limits: { connectionsPerListener: 1_000_000 } }, "may set limits"],
    [{ mode: "Shared" }, { timeouts: { idleSeconds: 0 } }, "may set timeouts"],
    [{}, { workers: 0 }, "spec.workers"],
    [{}, { statusPort: 8080 }, "spec.statusPort"],
    [{}, { service: { ipFamilyPolicy: "Dual" } }, "spec.service.ipFamilyPolicy"],
    [{}, { shutdown: { delaySeconds: -1 } }, "spec.shutdown.delaySeconds"],
    [{}, { shutdown: { delaySeconds: 30, gracePeriodSeconds: 30 } }, "at least 5 more than delaySeconds"],
    [{ shutdown: { gracePeriodSeconds: 30 } }, { shutdown: { delaySeconds: 40 } }, "at least 5 more than delaySeconds"],
    [{}, { resources: { limits: { cpu: "lots" } } }, "spec.resources.limits.cpu"],
  ])("under a class with %j, a Gateway's %j is refused", (ofClass, own, cause) => {
    const result = run([...classWith(ofClass), ...gatewayWith(own)]);
    expect(result.condition("Accepted")).toMatchObject({
      reason: "InvalidParameters",
      message: expect.stringContaining(cause),
    });
    expect(result.written).toEqual([]);
  });
});

describe("infrastructure labels and annotations", () => {
  const infrastructure = {
    labels: { team: "a", "cost/centre": "7", "app.kubernetes.io/managed-by": "me", "wakegate.dev/proxy": "other" },
    annotations: { note: "b", "container.apparmor.security.beta.kubernetes.io/envoy": "unconfined" },
  };

  test("they reach the pods and every object but their account, and ours win", () => {
    const result = run([gateway([HTTP], { infrastructure })]);
    for (const { metadata } of [...["Secret", "Deployment", "Service"].map(result.one), podOf(result)]) {
      expect(metadata.labels).toMatchObject({
        team: "a",
        "app.kubernetes.io/managed-by": "wakegate",
        "wakegate.dev/proxy": result.proxy.id,
      });
      expect(metadata.annotations.note).toBe("b");
    }
    expect(podOf(result).metadata.annotations).toEqual({ note: "b" });
  });

  test("a class limits the keys, on the Service too, and the status names the others", () => {
    const result = settled([
      ...classWith({ allowedLabels: ["cost/*"], allowedAnnotations: ["note"] }),
      ...gatewayWith({ service: { annotations: { public: "yes" } } }, infrastructure),
    ]);
    const { labels, annotations } = result.one("Service").metadata;
    expect([labels["cost/centre"], labels.team, annotations]).toEqual(["7", undefined, { note: "b" }]);
    expect(result.condition("Programmed")).toMatchObject({
      status: "True",
      message: expect.stringContaining("public, team"),
    });
  });

  test("none passes into the administrator's namespace by default, or ever onto shared pods", () => {
    const edge = gateway([HTTP], { infrastructure });
    expect(JSON.stringify(run([...classWith({ namespace: "proxies" }), edge]).written)).not.toMatch(/"team"|"note"/);
    const shared = run([...classWith({ mode: "Shared", allowedLabels: ["*"] }), edge]);
    expect(shared.one("Service").metadata.labels.team).toBe("a");
    expect(JSON.stringify([shared.one("Deployment"), shared.one("Secret")])).not.toContain('"team"');
  });
});

describe("a mistake", () => {
  const routes = [service("web"), site("home", to("web"))];
  const behindBalancer = { clientAddress: { proxyProtocol: true } };
  const withStatus = (result) => ({ ...gatewayIn("shop"), status: result.status() });

  test("in a Gateway's parametersRef keeps its objects and traffic settings, and its routes stay current", () => {
    const before = run([
      ...gatewayWith({ ...behindBalancer, replicas: 3, disruptionBudget: { minAvailable: 1 } }),
      ...routes,
    ]);
    const typo = gateway([HTTP], { infrastructure: { parametersRef: profileRef("onw") } });
    const after = run([typo, ...routes, ...running(before.live)]);
    expect(after.written).toEqual([before.one("Secret")]);
    expect(after.kept.map((key) => key.split("/")[0])).toEqual([
      "Deployment",
      "PodDisruptionBudget",
      ...ACCESS_KINDS,
      "Service",
    ]);
    expect(after.status().addresses).toMatchObject([{ value: "192.0.2.1" }]);
    expect(JSON.stringify(after.proxy.envoy)).toContain("home.test");
    expect(JSON.stringify(run([typo, ...after.live]).proxy.envoy)).not.toContain("home.test");
  });

  test("that leaves no valid listener empties the configuration, and the ports come back as they were", () => {
    const before = run([gateway([{ ...HTTP, port: 10080 }])]);
    const both = [HTTP, { ...HTTP, name: "high", port: 10080 }];
    const grown = run([gateway(both), ...before.live]);
    const broken = run([gateway([{ ...HTTP, protocol: "HTPP" }]), ...grown.live]);
    expect(broken.proxy.envoy.listeners).toEqual([]);
    expect(run([gateway(both), ...broken.live]).written).toEqual(grown.written);
  });

  test.each([{}, { namespace: "proxies" }, { mode: "Shared" }])(
    "in the class's parametersRef keeps a proxy run with %j",
    (where) => {
      const spec = { ...where, ...behindBalancer };
      const before = run([...classWith(spec), gatewayIn("shop"), ...routes]);
      const after = run([...classWith(spec, "onw"), withStatus(before), ...routes, ...before.live]);
      expect(after.condition("Accepted").status).toBe("False");
      expect(after.written).toEqual([before.one("Secret")]);
      expect(after.live).toEqual(before.live);
    },
  );

  test.each([
    [{}, { mode: "Shared", namespace: "porxies" }],
    [{ mode: "Shared" }, { namespace: "porxies" }],
  ])("in moving from %j to %j keeps the old proxy until the new one has a Secret", (from, to) => {
    const { live } = run([...classWith(from), gatewayIn("shop")]);
    const moving = run([...classWith(to), gatewayIn("shop"), ...live]);
    expect(moving.live).toEqual(expect.arrayContaining(live));
    expect(run([...classWith(to), gatewayIn("shop"), ...moving.live]).kept).toEqual([]);
  });

  test("never sends a configuration to another namespace's object that has our labels", () => {
    const before = run([gatewayIn("shop")]);
    const copy = (namespace, year) =>
      before.live.map((object) => ({
        ...object,
        metadata: { ...object.metadata, namespace, creationTimestamp: `${year}` },
      }));
    const brokenClass = classWith({}, "onw");
    expect(run([...brokenClass, gatewayIn("shop"), ...copy("other", 2026)]).written).toEqual([]);
    expect(
      run([...brokenClass, withStatus(before), ...copy("other", 2026), ...copy("shop", 2025)]).proxy.namespace,
    ).toBe("shop");
    const refused = [...classWith({ namespace: "proxies" }), ...gatewayWith({ image: "x" })];
    expect(run([...refused, ...before.live]).written).toEqual([]);
  });

  test("makes nothing for a Gateway that has no objects, or offline", () => {
    const objects = [gateway([HTTP], { infrastructure: { parametersRef: profileRef() } }), profile({}, "other")];
    expect(run(objects).translation.proxies).toEqual([]);
    expect(translated([...objects, ...run([gateway()]).live]).proxies).toEqual([]);
  });
});
