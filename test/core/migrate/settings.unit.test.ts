import { describe, expect, test } from "vitest";
import { SETTINGS } from "../../../core/migrate/carry/catalogue.ts";
import { service } from "../../support/fixtures.ts";
import { app, configMap, controller, planned, WEB_PORTS } from "./fixtures.ts";

const plan = (settings, options = {}, ...more) => planned([...controller(settings, options), ...more]);

test("a controller without settings still has nginx's defaults to carry, and is served in the shadow", async () => {
  const { profile, manifests, isSafe } = await plan({});
  expect(isSafe).toBe(true);
  expect(manifests.map(({ kind, metadata }) => `${kind}/${metadata.name}`)).toEqual([
    "ProxyProfile/wakegate-nginx",
    "IngressClass/wakegate-nginx",
  ]);
  expect(profile).toEqual({
    replicas: 3,
    service: { type: "LoadBalancer" },
    accessLog: { enabled: true },
    http: { underscoreHeaders: "Drop" },
    ingress: {
      adopt: { class: "nginx", mode: "Shadow", withoutClass: false },
      annotationDefaults: { "proxy-body-size": "1m", "proxy-read-timeout": "60" },
      hsts: { maxAgeSeconds: 31_536_000, includeSubdomains: true },
      headers: { hide: ["Server"] },
      corsCredentialsForAnyOrigin: false,
    },
  });
});

test("each setting is listed once, and each that is given has an outcome, whatever its value", async () => {
  const names = Object.values(SETTINGS).flatMap((rows) => rows.flatMap((row) => row.names));
  expect(names).toEqual([...new Set(names)]);
  const keys = [...names.filter((name) => !name.startsWith("--")), "invented", "constructor"];
  for (const value of ["", "true", "0", "-1", "9".repeat(30), "a/b", '~(,"\n$x', "é".repeat(9000)]) {
    const { outcomes } = await plan(Object.fromEntries(keys.map((key) => [key, value])), {}, app("web"));
    expect(Object.keys(outcomes)).toEqual(expect.arrayContaining(keys));
  }
});

test.each([
  [{ hsts: "false" }, ({ ingress }) => ingress.hsts, undefined],
  [{ hsts: "no" }, ({ ingress }) => ingress.hsts.maxAgeSeconds, 31_536_000],
  [{ "proxy-read-timeout": "90s" }, ({ ingress }) => ingress.annotationDefaults["proxy-read-timeout"], "60"],
  [
    { "retry-non-idempotent": "true" },
    ({ ingress }) => ingress.annotationDefaults["proxy-next-upstream"],
    "error timeout non_idempotent",
  ],
  [{ "ssl-protocols": "TLSv1.3" }, ({ tls }) => tls, { minVersion: "1.3", maxVersion: "1.3" }],
  [{ "ssl-protocols": "TLSv1 TLSv1.2 TLSv1.3" }, ({ tls }) => tls.minVersion, "1.2"],
  [
    { "ssl-ciphers": "ECDHE-RSA-AES256-GCM-SHA384:DHE-RSA-AES256-GCM-SHA384" },
    ({ tls }) => tls.ciphers,
    ["ECDHE-RSA-AES256-GCM-SHA384"],
  ],
  [
    { "ssl-ecdh-curve": "X25519:prime256v1", "use-http2": "false" },
    ({ tls }) => tls,
    { curves: ["X25519", "P-256"], alpn: ["http/1.1"] },
  ],
  [{ "large-client-header-buffers": "4 32k" }, ({ limits }) => limits, { requestHeadersKiB: 128 }],
  [{ "keep-alive": "620" }, ({ timeouts }) => timeouts, { idleSeconds: 620 }],
  [{ "use-gzip": "true" }, ({ policy }) => policy.defaults.compression.algorithms, ["Gzip"]],
])("%j is carried as ingress-nginx reads it", async (settings, pick, expected) => {
  expect(pick((await plan(settings)).profile)).toEqual(expected);
});

test.each(["proxy-real-ip-cidr", "forwarded-for-header", "compute-full-forwarded-for", "global-auth-signin"])(
  "%s is not said to be carried while nothing turns it on",
  async (name) => {
    expect((await plan({ [name]: "true" })).outcomes[name]).toBe("needs nothing");
  },
);

test("a sign-in host without a dot is not listed, since it would be sought in the proxy's namespace", async () => {
  const asking = (name, host) => app(name, { nginx: { "auth-url": `http://${host}/check` } });
  const { profile } = await plan({}, {}, asking("near", "sso:4180"), asking("far", "sso.example"));
  expect(profile.ingress.authHosts).toEqual(["sso.example:80"]);
});

describe("the client's address", () => {
  const cidr = { "proxy-real-ip-cidr": "10.0.0.0/8, 192.0.2.1" };
  const sources = ["10.0.0.0/8", "192.0.2.1"];
  const both = { "use-proxy-protocol": "true", "use-forwarded-headers": "true", ...cidr };
  test.each([
    [{ ...cidr, "forwarded-for-header": "CF-Connecting-IP" }, undefined],
    [{ "use-forwarded-headers": "true" }, { trustedHops: 1, trustedSources: ["0.0.0.0/0"] }],
    [
      { "enable-real-ip": "true", ...cidr },
      { trustedHops: 1, trustedSources: sources, addressOnly: true },
    ],
    [
      { "enable-real-ip": "true", "forwarded-for-header": "X-Client", ...cidr },
      { header: "X-Client", trustedSources: sources, addressOnly: true },
    ],
    [{ "use-proxy-protocol": "true", "enable-real-ip": "true" }, { proxyProtocol: true }],
    [both, { proxyProtocol: true, proxyProtocolSources: sources, trustedHops: 1, trustedSources: sources }],
  ])("under %j", async (settings, expected) => {
    expect((await plan(settings)).profile.clientAddress).toEqual(expected);
  });

  test("comes from no header where an older controller took it from the PROXY protocol", async () => {
    const { profile, outcomes } = await plan(both, { version: "v1.11.2" });
    expect(profile.clientAddress).toEqual({ proxyProtocol: true, proxyProtocolSources: sources });
    expect(outcomes["use-forwarded-headers"]).toBe("lost");
  });

  test("comes from nobody if the trusted peers cannot be read", async () => {
    const { profile, isSafe } = await plan({ "use-forwarded-headers": "true", "proxy-real-ip-cidr": "lb.example" });
    expect([profile.clientAddress, isSafe]).toEqual([undefined, false]);
  });
});

describe("a lost guard", () => {
  test.each([
    ["http-snippet", { "http-snippet": "deny 192.0.2.1;" }],
    ["server-snippet", { "server-snippet": "location /admin { deny all; }" }],
    ["enable-modsecurity", { "enable-modsecurity": "true" }],
    ["allowlist-source-range", { "allowlist-source-range": "10.0.0.0/8" }],
    ["block-user-agents", { "block-user-agents": "~*bot,~(?<!good)bot" }],
    ["proxy-set-headers", { "proxy-set-headers": "edge/not-given" }],
    ["template", {}, { container: { volumeMounts: [{ name: "own", mountPath: "/etc/nginx/template" }] } }],
    ["--annotations-prefix", {}, { args: ["--annotations-prefix", "ingress.kubernetes.io"] }],
    ["--configmap", {}, { args: ["--configmap=$(UNKNOWN)/nginx"] }],
    ["--watch-namespace", {}, { args: ["--watch-namespace=$(UNKNOWN)"] }],
    ["Service", {}, { service: { selector: { app: "other" } } }],
    ["address", {}, { service: { loadBalancerIP: "10.1.2.3" } }],
  ])("%s fails, and the proxy gets no outside address", async (name, settings, options = {}) => {
    const { isSafe, outcomes, profile } = await plan(settings, options);
    expect([isSafe, outcomes[name], profile.service.type]).toEqual([false, "guard lost", "ClusterIP"]);
  });

  test("can be accepted, by its own name alone", async () => {
    const objects = controller({ "enable-modsecurity": "true", "http-snippet": "x;" });
    expect((await planned(objects, { accepted: ["http-snippet"] })).isSafe).toBe(false);
    const { isSafe, profile } = await planned(objects, { accepted: ["http-snippet", "enable-modsecurity"] });
    expect([isSafe, profile.service.type]).toEqual([true, "LoadBalancer"]);
  });

  test("is none while it is switched off", async () => {
    expect((await plan({ "enable-modsecurity": "false", "http-snippet": " " })).isSafe).toBe(true);
  });

  test.each(["whitelist-source-range", "block-cidrs"])("a bad %s fails, and opens nothing", async (name) => {
    expect((await plan({ [name]: "10.0.0.0/33" }, {}, app("web"))).isSafe).toBe(false);
  });
});

describe("a NetworkPolicy", () => {
  const office = { from: [{ ipBlock: { cidr: "192.0.2.0/24" } }] };
  const everyone = { from: [{ ipBlock: { cidr: "0.0.0.0/0" } }] };
  test.each([
    [false, [{ ingress: [office] }]],
    [false, [{ podSelector: { matchLabels: { app: "nginx" } } }]],
    [false, [{ ingress: [{ from: [{ namespaceSelector: {} }] }] }]],
    [false, [{ ingress: [{ from: [{ ipBlock: { cidr: "0.0.0.0/0", except: ["192.0.2.0/24"] } }] }] }]],
    [false, [{ ingress: [office, { ports: [{ port: 443 }, { port: 80, protocol: "UDP" }] }] }]],
    [true, [{}, { ingress: [{ ports: [{ port: "http" }, { port: 400, endPort: 500 }] }] }]],
    [true, [{ ingress: [office, everyone] }]],
    [true, [{ policyTypes: ["Egress"] }]],
    [true, [{ podSelector: { matchLabels: { app: "other" } } }]],
    [true, [{}], "shop"],
  ])("is safe to leave behind (%s) with %j", async (expected, specs, namespace = "edge") => {
    const type = { apiVersion: "networking.k8s.io/v1", kind: "NetworkPolicy" };
    const policies = specs.map((spec, at) => ({ ...type, metadata: { name: `policy-${at}`, namespace }, spec }));
    const { isSafe, outcomes } = await plan({}, {}, ...policies);
    expect([isSafe, outcomes.NetworkPolicy]).toEqual([expected, expected ? undefined : "guard lost"]);
  });
});

test("no credential is printed", async () => {
  const migration = await plan(
    {
      "global-auth-url": "https://user:hunter2@sso.example/check?api_key=hunter2&rd=$request_uri",
      "global-auth-snippet": 'proxy_set_header Authorization "Bearer hunter2"; proxy_set_header X-Auth-Host $host;',
      "ssl-session-ticket-key": "hunter2",
      "http-snippet": "set $key hunter2;",
      "proxy-set-headers": "edge/headers",
    },
    { args: ["--maxmind-license-key", "hunter2"] },
    configMap("headers", { "X-Api-Token": "hunter2", "X-Up": "Basic hunter2", "X-Token": "$http_x_key" }),
    app("web"),
  );
  expect(JSON.stringify(migration)).not.toContain("hunter2");
  expect(migration.profile.ingress.headers.request).toEqual({
    "X-Api-Token": "",
    "X-Up": "",
    "X-Token": "$http_x_key",
  });
  expect(migration.profile.ingress.globalAuth.snippet).toContain("X-Auth-Host $host;");
  expect(migration.outcomes).toMatchObject({ "global-auth-url": "guard lost", "global-auth-snippet": "guard lost" });
});

describe("the Service", () => {
  const aws = "service.beta.kubernetes.io/aws-load-balancer";
  test("stays internal and limited, and leaves the old one its address and names", async () => {
    const kept = {
      externalTrafficPolicy: "Local",
      loadBalancerSourceRanges: ["10.0.0.0/8"],
      loadBalancerClass: "x/nlb",
    };
    const annotations = {
      [`${aws}-scheme`]: "internal",
      [`${aws}-private-ipv4-addresses`]: "10.0.0.9",
      [`${aws}-name`]: "edge",
      [`${aws}-healthcheck-port`]: "10254",
      "metallb.io/loadBalancerIPs": "10.0.0.9",
      "external-dns.alpha.kubernetes.io/hostname": "*.example.com",
      "meta.helm.sh/release-name": "nginx",
    };
    const { profile, isSafe, outcomes } = await plan(
      {},
      { annotations, service: { ...kept, loadBalancerIP: "10.0.0.9" } },
    );
    expect(profile.service).toEqual({ type: "LoadBalancer", ...kept, annotations: { [`${aws}-scheme`]: "internal" } });
    expect([isSafe, outcomes.address]).toEqual([true, "lost"]);
  });

  test("is the published one of several", async () => {
    const [, , first] = controller();
    const inside = { ...first, metadata: { name: "z", namespace: "edge", annotations: { internal: "true" } } };
    const { profile, outcomes } = await plan({}, { args: ["--publish-service=$(POD_NAMESPACE)/z"] }, inside);
    expect([profile.service.annotations, outcomes["Service/edge/nginx"]]).toEqual([{ internal: "true" }, "lost"]);
  });

  test.each(["NodePort", "ClusterIP"])("of type %s keeps the addresses that a node's port saw", async (type) => {
    const service = { type, ...(type === "NodePort" && { externalTrafficPolicy: "Cluster" }) };
    const { profile, isSafe } = await plan({}, { kind: "DaemonSet", pod: { hostNetwork: true }, service });
    expect([profile.service, isSafe]).toEqual([{ type, externalTrafficPolicy: "Local" }, true]);
  });

  test("does not get a port that only another Service has, and that port is lost", async () => {
    const [, , first] = controller();
    const ports = [{ port: 53, protocol: "UDP" }];
    const other = { ...first, metadata: { name: "dns", namespace: "edge" }, spec: { ...first.spec, ports } };
    const args = ["--udp-services-configmap=edge/udp"];
    const { all, outcomes } = await plan({}, { args }, other, configMap("udp", { 53: "shop/dns:53" }));
    expect([all("Gateway"), outcomes["UDP port 53"]]).toEqual([[], "lost"]);
  });

  test("serves no plain HTTP where the old one had none", async () => {
    const { profile } = await plan({}, { service: { ports: WEB_PORTS.slice(1) } });
    expect(profile.ingress.annotationDefaults["force-ssl-redirect"]).toBe("true");
    const ports = [
      { port: 80, targetPort: 2443 },
      { port: 443, targetPort: "http" },
    ];
    const { all } = await plan({}, { service: { ports } });
    expect(all("Gateway")[0].spec.listeners.map(({ name }) => name)).toEqual(["http-443"]);
  });

  test("takes plain HTTP on 443 where the load balancer ends TLS", async () => {
    const ports = WEB_PORTS.map((port) => ({ ...port, targetPort: "http" }));
    const { profile, all } = await plan({}, { annotations: { [`${aws}-ssl-ports`]: "https" }, service: { ports } });
    expect(profile.service.annotations).toEqual({ [`${aws}-ssl-ports`]: "443" });
    expect(all("Gateway")[0].spec.listeners.map(({ name }) => name)).toEqual(["http-80", "http-443"]);
  });
});

test("only the TCP and UDP ports that clients could reach are opened, under the Service's numbers", async () => {
  const ports = [...WEB_PORTS, { port: 22, targetPort: 2222 }, { port: 25 }, { port: 53, protocol: "UDP" }];
  const { all, outcomes, warnings } = await plan(
    {},
    { args: ["--tcp-services-configmap=edge/tcp", "--udp-services-configmap", "edge/udp"], service: { ports } },
    configMap("tcp", { 2222: "shop/git:ssh", 5432: "shop/db:5432", 25: "shop/mail:25::PROXY" }),
    configMap("udp", { 53: "shop/dns:53" }),
    service("git", { ports: [{ name: "ssh", port: 2200 }] }),
    service("dns", { ports: [{ port: 53, protocol: "UDP" }] }),
  );
  expect(all("Gateway")[0].spec.listeners.map(({ name }) => name)).toEqual(["http-80", "tcp-22", "udp-53"]);
  expect(all("TCPRoute")[0].spec.rules).toEqual([{ backendRefs: [{ namespace: "shop", name: "git", port: 2200 }] }]);
  expect(outcomes).toMatchObject({ "TCP port 5432": "needs nothing", "TCP port 25": "lost" });
  expect(warnings).toEqual([]);
});

test("an autoscaler is carried in place of the replicas", async () => {
  const metrics = [{ resource: { name: "cpu", target: { averageUtilization: 50 } } }];
  const spec = { scaleTargetRef: { kind: "Deployment", name: "nginx" }, minReplicas: 2, maxReplicas: 9, metrics };
  const metadata = { name: "nginx", namespace: "edge" };
  const { profile } = await plan(
    {},
    {},
    { apiVersion: "autoscaling/v2", kind: "HorizontalPodAutoscaler", metadata, spec },
  );
  expect(profile.autoscaling).toEqual({ minReplicas: 2, maxReplicas: 9, targetCPUUtilizationPercentage: 50 });
  expect(profile.replicas).toBeUndefined();
});
