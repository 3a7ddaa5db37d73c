import "reflect-metadata";
import { randomBytes } from "node:crypto";
import { readFile } from "node:fs/promises";
import { Pkcs10CertificateRequest } from "@peculiar/x509";
import { describe, expect, test } from "vitest";
import { SERVICE_ACCOUNT_USER } from "../../core/common/names.ts";
import { runCommand } from "../support/command.ts";
import { startFront } from "../support/front.ts";
import { eventually, gateway, namespaceNamed, pathTo } from "../support/passes.ts";
import { clientPair, exists, expectNewRouteServed, SYSTEM, signClient, useFleet, WEBHOOK } from "./cluster-fleet.ts";

const REQUESTS = "/apis/certificates.k8s.io/v1/certificatesigningrequests";
const RENEWAL = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies/wakegate-certificate-renewal";
const TOKEN_RENEWAL = "/apis/rbac.authorization.k8s.io/v1/namespaces/wakegate-system/roles/wakegate-token-renewal";
const EKS_ROLE = "/apis/rbac.authorization.k8s.io/v1/namespaces/wakegate-system/roles/wakegate-eks";

const fleet = useFleet(1);
const { run, json, file } = fleet;
const user = () => `--kubeconfig ${fleet.clusters[0].kubeconfigPath}`;
const through = async ({ url, ca }) => `--server ${url} --server-ca ${await file("front.crt", ca)}`;

async function givenFiles(subject) {
  const { cert, key } = await clientPair(fleet.clusters[0], subject);
  return `--credentials certificate --client-certificate ${await file("c.crt", cert)} --client-key ${await file("c.key", key)}`;
}

describe("credentials", { timeout: 180_000 }, () => {
  test("GitOps: applied manifests and --no-install give a working doorbell, behind a path prefix", async () => {
    const [cluster] = fleet.clusters;
    const env = { WAKEGATE_DOORBELL_SECRET: randomBytes(32).toString("hex") };
    expect((await run(`add c ${user()} --no-install`, env)).stderr).toContain("apply `wakegate manifests` first");

    const { uid } = (await cluster.request("GET", "/api/v1/namespaces/kube-system")).metadata;
    const printed = await runCommand(["manifests", "--doorbell", "--cluster-id", uid], { ...fleet.env(), ...env });
    // The profile among them is refused until its CRD is served.
    await eventually(() => cluster.apply(printed.stdout));
    await cluster.apply([namespaceNamed("shop"), gateway("shop")]);
    // This control plane has no token controller, so the test fills the Secret in.
    const { token } = (await cluster.request("POST", `${SYSTEM}/serviceaccounts/wakegate/token`, { spec: {} })).status;
    await cluster.request("PATCH", `${SYSTEM}/secrets/wakegate-token`, { data: { token: btoa(token) } });
    const { resourceVersion } = (await cluster.request("GET", WEBHOOK)).metadata;

    const front = await startFront(cluster, "/k8s/clusters/c-1");
    const { value, stderr } = await json(
      `add c ${user()} --no-install --resync-seconds 86400 ${await through(front)}`,
      env,
    );
    expect(value).toMatchObject({ server: front.url, status: { health: "healthy", doorbell: "heard" } });
    expect(stderr).not.toMatch(new RegExp(`expires|${env.WAKEGATE_DOORBELL_SECRET}`));
    await expectNewRouteServed(cluster, "gitops");
    expect([...front.tokens]).toEqual([`Bearer ${token}`]);
    expect((await cluster.request("GET", WEBHOOK)).metadata.resourceVersion).toBe(resourceVersion);
    await json("remove c");
  });

  test("a rotation by selector keeps the CA of an address that the kubeconfig does not know", async () => {
    const [cluster] = fleet.clusters;
    const front = await startFront(cluster);
    await json(`add c ${user()} --label env=far --resync-seconds 86400 ${await through(front)}`);
    const tokens = front.tokens.size;

    const { value } = await json(`rotate --selector env=far ${user()} --only credential`);
    expect(value.clusters).toMatchObject([{ name: "c", outcome: "rotated" }]);
    expect(front.tokens.size).toBe(tokens + 1);
    await expectNewRouteServed(cluster, "rotated");

    const other = await startFront(cluster);
    const moved = await run(`rotate c ${user()} --only credential --server ${other.url}`);
    expect(moved.stderr).toMatch(/certificate.*c keeps its old credential/s);
    await json("remove c");
  });

  test.each([[[{ CN: ["admin"] }]], [[{ O: ["system:masters"] }, { CN: [SERVICE_ACCOUNT_USER] }]]])(
    "a certificate with other rights than Wakegate's is refused: %j",
    async (subject) => {
      const result = await run(`add c ${user()} ${await givenFiles(subject)}`);
      expect(result).toMatchObject({
        code: 2,
        stderr: expect.stringContaining(`must be for CN=${SERVICE_ACCOUNT_USER}`),
      });
    },
  );

  test("a given client certificate runs passes", async () => {
    const { value } = await json(
      `add c ${user()} --resync-seconds 86400 ${await givenFiles([{ CN: [SERVICE_ACCOUNT_USER] }])}`,
    );
    expect(value).toMatchObject({ credentials: "certificate", status: { health: "healthy", doorbell: "heard" } });
    await expectNewRouteServed(fleet.clusters[0], "given");
    expect((await run(`upgrade c ${user()} --dry-run`)).stdout).toContain("note: the worker can renew only");
  });

  test("a certificate from the cluster's signer runs passes", async () => {
    const [cluster] = fleet.clusters;
    const rotating = json(`rotate c ${user()} --only credential`);
    const approved = await eventually(async () => {
      const [item] = (await cluster.request("GET", REQUESTS)).items;
      expect(item?.status.conditions).toMatchObject([{ type: "Approved" }]);
      return item;
    });
    const { subjectName, publicKey } = new Pkcs10CertificateRequest(atob(approved.spec.request));
    const certificate = btoa(await signClient(cluster, subjectName, publicKey));
    await cluster.request("PATCH", `${REQUESTS}/${approved.metadata.name}/status`, { status: { certificate } });

    const { value, stderr } = await rotating;
    expect(value.status.health).toBe("healthy");
    expect(stderr).toMatch(/The certificate expires on.*cannot revoke a certificate/s);
    expect((await cluster.request("GET", REQUESTS)).items).toEqual([]);
    await expectNewRouteServed(cluster, "signed");
  });

  test("doctor compares the certificate's renewal, and an upgrade mends it for the same request", async () => {
    const [cluster] = fleet.clusters;
    const { spec } = await cluster.request("GET", RENEWAL);
    await cluster.request("PATCH", RENEWAL, { spec: { validations: [{ expression: "true", message: "Anything." }] } });
    const [diagnosed, printed] = await Promise.all(
      ["doctor", "manifests"].map((command) => runCommand([command, ...user().split(" ")])),
    );
    expect(diagnosed.stdout).toMatch(/failed +rbac .*wakegate-certificate-renewal lacks spec.validations/);
    expect(printed.stderr).toContain("ClusterRole/wakegate-certificate-renewal is left out");
    const [{ changes, notes }] = (await json(`upgrade c ${user()} --no-wait`)).value.clusters;
    expect([changes.map(({ object }) => object), notes]).toEqual([
      ["ValidatingAdmissionPolicy/wakegate-certificate-renewal"],
      [],
    ]);
    expect((await cluster.request("GET", RENEWAL)).spec).toEqual(spec);
    expect(await exists(cluster, TOKEN_RENEWAL)).toBe(false);
    await json("remove c");
  });

  test("eks takes its names from the ARN, makes no token, and may impersonate only the service account", async () => {
    const [cluster] = fleet.clusters;
    expect((await run(`add c ${user()} --credentials eks`)).stderr).toContain("give --eks-cluster and --eks-region");

    const arn = "arn:aws:eks:eu-west-1:111122223333:cluster/shop";
    const kubeconfig = await file(
      "eks.yaml",
      (await readFile(cluster.kubeconfigPath, "utf8")).replaceAll("wakegate-local", arn),
    );
    const front = await startFront(
      cluster,
      "",
      await clientPair(cluster, [{ O: ["wakegate:eks"] }, { CN: ["worker"] }]),
    );
    const { value, stderr } = await json(
      `add c --kubeconfig ${kubeconfig} --credentials eks --resync-seconds 86400 ${await through(front)}`,
    );
    expect(value).toMatchObject({ credentials: "eks", status: { health: "healthy", doorbell: "heard" } });
    expect(stderr).toMatch(/aws eks create-access-entry --cluster-name shop --region eu-west-1 .* wakegate:eks/);
    await expectNewRouteServed(cluster, "eks");
    expect([...front.tokens][0]).toMatch(/^Bearer k8s-aws-v1\./);
    expect((await cluster.request("GET", `${SYSTEM}/secrets`)).items).toEqual([]);

    const may = async (verb, resource, name) => {
      const spec = {
        groups: ["wakegate:eks"],
        resourceAttributes: { namespace: "wakegate-system", verb, resource, name },
      };
      return (await cluster.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", { spec })).status
        .allowed;
    };
    expect(await may("impersonate", "serviceaccounts", "wakegate")).toBe(true);
    expect(await may("impersonate", "serviceaccounts", "default")).toBe(false);
    expect(await may("list", "secrets")).toBe(false);
  });

  test("an uninstall keeps another controller's class, and a namespace that holds someone's objects", async () => {
    const [cluster] = fleet.clusters;
    const classPath = pathTo("gatewayclasses", "", "wakegate");
    const { apiVersion, kind } = await cluster.request("GET", classPath);
    await cluster.request("DELETE", classPath);
    await cluster.apply([
      { apiVersion, kind, metadata: { name: "wakegate" }, spec: { controllerName: "example.com/other" } },
      { apiVersion: "v1", kind: "ConfigMap", metadata: { namespace: "wakegate-system", name: "notes" } },
    ]);
    expect(await exists(cluster, EKS_ROLE)).toBe(true);
    const { stdout } = await run(`remove c --uninstall ${user()}`);
    expect(stdout).toMatch(/kept +GatewayClass\/wakegate: .*example.com\/other.*kept +Namespace.*ConfigMap\/notes\n/s);
    expect(await Promise.all([classPath, SYSTEM, EKS_ROLE].map((path) => exists(cluster, path)))).toEqual([
      true,
      true,
      false,
    ]);
  });
});
