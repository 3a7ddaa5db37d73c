import { readFile } from "node:fs/promises";
import { beforeAll, describe, expect, test } from "vitest";
import { parse } from "yaml";
import { connect } from "../../cli/options/connect.ts";
import { toYaml } from "../../cli/terminal/yaml.ts";
import { DEFAULT_SETTINGS } from "../../core/common/settings.ts";
import { send } from "../../core/kube/http.ts";
import { migrate } from "../../core/migrate/migrate.ts";
import { readCluster } from "../../core/migrate/read/cluster.ts";
import { app, configMap, controller, WEB_PORTS } from "../core/migrate/fixtures.ts";
import { secret } from "../core/translate/inputs/ingress/fixtures.ts";
import { keyPair, tlsSecret } from "../support/certificates.ts";
import { runCommand } from "../support/command.ts";
import { useFiles } from "../support/files.ts";
import { service } from "../support/fixtures.ts";
import { eventually, namespaceNamed, observed, pathTo, usePasses } from "../support/passes.ts";

const OPTIONS = { settings: DEFAULT_SETTINGS, now: new Date() };
const { save } = useFiles();

describe("on files", () => {
  test("it tells of settings and Ingresses, and a lost guard exits with 1 until it is accepted", async () => {
    const items = [...controller({ "enable-modsecurity": "true" }), service("web"), app("shop")];
    const path = save("list.yaml", toYaml({ apiVersion: "v1", kind: "List", items }));
    const { code, stdout } = await runCommand(["migrate", "-f", path]);
    expect(code).toBe(1);
    expect(stdout).toMatch(/guard lost +enable-modsecurity +Wakegate has no web application firewall/);
    expect(stdout).toMatch(/ready +shop\/shop\n/);
    expect(stdout).toContain("mode: Shadow");
    const accepted = await runCommand([
      "migrate",
      "-f",
      path,
      "--accept",
      "enable-modsecurity",
      "--take-over",
      "-o",
      "json",
    ]);
    expect([accepted.code, JSON.parse(accepted.stdout).manifests[0].spec.ingress.adopt.mode]).toEqual([0, "TakeOver"]);
  });

  test("a NetworkPolicy that closes the controller's namespace is a lost guard", async () => {
    const metadata = { name: "closed", namespace: "edge" };
    const policy = { apiVersion: "networking.k8s.io/v1", kind: "NetworkPolicy", metadata, spec: { podSelector: {} } };
    const { code, stdout } = await runCommand(["migrate", "-f", save("closed.yaml", toYaml(...controller(), policy))]);
    expect([code, stdout]).toEqual([1, expect.stringContaining("--accept=NetworkPolicy")]);
  });

  test("without a cluster or files it exits with 2", async () => {
    expect(await runCommand(["migrate"])).toEqual({
      code: 2,
      stdout: "",
      stderr: expect.stringContaining("give --kubeconfig or -f"),
    });
  });
});

describe("on a cluster", async () => {
  const rig = usePasses();
  const pair = await keyPair("default.test");
  const HASH = "{SHA}W6ph5Mm5Pz8GgiULbPgzG37mj9g=";
  const settings = {
    "global-auth-url": "http://web.shop.svc:8080/check",
    "whitelist-source-range": "10.0.0.0/8",
    "block-cidrs": "10.6.0.0/16",
    "block-user-agents": "~*bot",
    "use-forwarded-headers": "true",
    "ssl-protocols": "TLSv1.3",
    "http-redirect-code": "301",
    "add-headers": "edge/headers",
  };
  const args = [
    "--tcp-services-configmap=edge/tcp",
    "--udp-services-configmap=edge/udp",
    "--default-ssl-certificate=edge/default",
  ];
  const ports = [...WEB_PORTS, { name: "db", port: 5432 }, { name: "dns", port: 53, protocol: "UDP" }];

  beforeAll(() =>
    rig.cluster.apply(
      [
        ...["edge", "shop"].map((name) => namespaceNamed(name)),
        ...controller(settings, { args, service: { ports, externalTrafficPolicy: "Local" } }),
        ...controller({}, { name: "inner", kind: "DaemonSet", args: ["--default-backend-service=shop/web"] }),
        configMap("headers", { "X-Frame-Options": "DENY" }),
        configMap("tcp", { 5432: "shop/web:8080" }),
        configMap("udp", { 53: "shop/dns:53" }),
        tlsSecret("default", pair, "edge"),
        secret("users", { auth: `ada:${HASH}` }),
        service("web", { clusterIP: undefined }),
        service("dns", { clusterIP: undefined, ports: [{ port: 53, protocol: "UDP" }] }),
        app("shop"),
        app("staff", { ingressClassName: "inner", nginx: { "auth-type": "basic", "auth-secret": "users" } }),
      ].map(({ metadata: { creationTimestamp: _age, generation: _count, ...metadata }, ...rest }) => ({
        ...rest,
        metadata,
      })),
    ),
  );

  /** The kubeconfig of a user who may get and list only these. */
  async function reader(name: string, resources: string[]) {
    const rbac = "rbac.authorization.k8s.io";
    const account = { kind: "ServiceAccount", name, namespace: "edge" };
    await rig.cluster.apply([
      { apiVersion: "v1", kind: account.kind, metadata: { name, namespace: "edge" } },
      {
        apiVersion: `${rbac}/v1`,
        kind: "ClusterRole",
        metadata: { name },
        rules: [{ apiGroups: ["*"], resources, verbs: ["get", "list"] }],
      },
      {
        apiVersion: `${rbac}/v1`,
        kind: "ClusterRoleBinding",
        metadata: { name },
        roleRef: { apiGroup: rbac, kind: "ClusterRole", name },
        subjects: [account],
      },
    ]);
    const { status } = await rig.cluster.request("POST", `/api/v1/namespaces/edge/serviceaccounts/${name}/token`, {
      spec: {},
    });
    const config = parse(await readFile(rig.cluster.kubeconfigPath, "utf8"));
    config.users[0].user = { token: status.token };
    return save(name, toYaml(config));
  }

  async function asReader(name: string, resources: string[]) {
    const { connection } = await connect({ kubeconfig: await reader(name, resources) });
    // A new role binding takes a moment to count, and until then everything would seem unreadable.
    await eventually(() => send(connection, { path: pathTo("services") }));
    const { isSafe, ingresses, controllers } = await migrate(await readCluster(connection), OPTIONS);
    const lost = controllers.flatMap((each) => each.settings).filter(({ outcome }) => outcome === "guard lost");
    return { isSafe, verdicts: ingresses.map(({ verdict }) => verdict), lost: lost.map((setting) => setting.name) };
  }

  test("it sends nothing but GETs, even as the administrator", async () => {
    const requests = [];
    const { connection } = await connect({ kubeconfig: rig.cluster.kubeconfigPath });
    const inventory = await readCluster(observed(connection, requests));
    const migration = await migrate(inventory, OPTIONS);
    expect(migration).toMatchObject({
      isSafe: true,
      warnings: [],
      ingresses: [{ verdict: "ready" }, { verdict: "ready" }],
    });
    expect(new Set(requests.map(({ method }) => method))).toEqual(new Set(["GET"]));
  });

  test("a user who may read no Secret gets verdicts, and one who may not read the settings fails", async () => {
    const basics = ["ingresses", "services"];
    const workloads = [...basics, "deployments", "daemonsets"];
    expect(await asReader("viewer", [...workloads, "configmaps"])).toEqual({
      isSafe: true,
      verdicts: ["ready", "unchecked"],
      lost: [],
    });
    expect(await asReader("blind", workloads)).toMatchObject({
      isSafe: false,
      lost: expect.arrayContaining(["--configmap"]),
    });
    expect(await asReader("tenant", basics)).toMatchObject({ isSafe: false, lost: ["controller"] });
  });

  test("the API server takes the manifests whole, and a pass then serves both classes in the shadow", async () => {
    const { code, stdout, stderr } = await runCommand([
      "migrate",
      "--kubeconfig",
      rig.cluster.kubeconfigPath,
      "-o",
      "yaml",
    ]);
    expect([code, stderr]).toEqual([0, expect.stringContaining("Ingresses: 2 ready.")]);
    for (const hidden of [HASH, btoa(pair.key).slice(40, 80)]) expect(stdout + stderr).not.toContain(hidden);
    // A server-side apply refuses a field that the schema lacks.
    await rig.cluster.apply(stdout);
    await rig.pass();
    const { items } = await rig.cluster.request("GET", "/api/v1/namespaces/wakegate-system/services");
    const opened = items.map(
      ({ spec }) => `${spec.externalTrafficPolicy} ${spec.ports.map(({ port }) => port).sort((a, b) => a - b)}`,
    );
    expect(opened.sort()).toEqual(["Cluster 80,443", "Local 53,80,443,5432"]);
    const { connection } = await connect({ kubeconfig: rig.cluster.kubeconfigPath });
    const again = await migrate(await readCluster(connection), OPTIONS);
    expect([again.isSafe, toYaml(...again.manifests)]).toEqual([true, stdout]);
  });
});
