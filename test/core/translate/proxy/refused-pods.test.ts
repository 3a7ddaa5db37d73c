import { afterAll, beforeAll, expect, test } from "vitest";
import { type LocalNode, startNode } from "../../../../infra/local/node/index.ts";
import { conditionOf, eventually, gateway, namespaceNamed, service, usePasses } from "../../../support/passes.ts";

const rig = usePasses();
let node: LocalNode;
beforeAll(async () => {
  node = await startNode({ cluster: rig.cluster });
});
afterAll(() => node?.stop());

const ADMISSION = "admissionregistration.k8s.io/v1";
const ON_PODS = [{ apiGroups: [""], apiVersions: ["v1"], resources: ["pods"], operations: ["CREATE"] }];
const selecting = (namespace) => ({ matchLabels: { "kubernetes.io/metadata.name": namespace } });

/** Each makes the API server refuse a namespace's new proxy pods, and returns the path whose deletion lifts that. */
const REFUSALS = {
  async quota(namespace) {
    const hard = { "limits.cpu": "4", "limits.memory": "4Gi" };
    const path = `/api/v1/namespaces/${namespace}/resourcequotas/q`;
    await rig.cluster.apply({
      apiVersion: "v1",
      kind: "ResourceQuota",
      metadata: { namespace, name: "q" },
      spec: { hard },
    });
    // No controller runs here to do it.
    await rig.cluster.request("PATCH", `${path}/status`, {
      status: { hard, used: { "limits.cpu": "0", "limits.memory": "0" } },
    });
    return path;
  },
  async range(namespace) {
    const limits = [{ type: "Container", min: { memory: "1Gi" } }];
    await rig.cluster.apply({
      apiVersion: "v1",
      kind: "LimitRange",
      metadata: { namespace, name: "r" },
      spec: { limits },
    });
    return `/api/v1/namespaces/${namespace}/limitranges/r`;
  },
  async policy(name) {
    const validations = [{ expression: "'team' in object.metadata.labels", message: "Every pod needs a team." }];
    const matchConstraints = { resourceRules: ON_PODS, namespaceSelector: selecting(name) };
    await rig.cluster.apply([
      {
        apiVersion: ADMISSION,
        kind: "ValidatingAdmissionPolicy",
        metadata: { name },
        spec: { matchConstraints, validations },
      },
      {
        apiVersion: ADMISSION,
        kind: "ValidatingAdmissionPolicyBinding",
        metadata: { name },
        spec: { policyName: name, validationActions: ["Deny"] },
      },
    ]);
    return `/apis/${ADMISSION}/validatingadmissionpolicybindings/${name}`;
  },
};

/** Admission learns of a new rule a moment after it is stored. */
async function refusePods(kind, namespace) {
  const path = await REFUSALS[kind](namespace);
  const containers = [{ name: "a", image: "a", resources: { requests: { memory: "1Mi" } } }];
  const pod = { metadata: { name: "probe", labels: { a: "b" } }, spec: { containers } };
  await eventually(() =>
    expect(rig.cluster.request("POST", `/api/v1/namespaces/${namespace}/pods?dryRun=All`, pod)).rejects.toThrow(
      "forbidden",
    ),
  );
  return () => rig.cluster.request("DELETE", path);
}

const programmedIs = (namespace, expected) =>
  eventually(async () => {
    await rig.pass();
    const { conditions } = (await rig.get("gateways", namespace, "gw")).status;
    expect(conditionOf(conditions, "Programmed")).toMatchObject(expected);
  });
const RUNNING = { status: "True", message: "The proxy is running." };

test.each([
  ["quota", "failed quota: q: must specify limits.cpu"],
  ["range", "minimum memory usage per Container is 1Gi"],
  ["policy", "Every pod needs a team."],
])("Programmed quotes a %s that refuses the pods, until it is lifted", async (kind, cause) => {
  await rig.cluster.apply(namespaceNamed(kind));
  const lift = await refusePods(kind, kind);
  await rig.cluster.apply(gateway(kind));
  await programmedIs(kind, { status: "False", reason: "NoResources", message: expect.stringContaining(cause) });
  await lift();
  await programmedIs(kind, RUNNING);
});

test("a rollout that is refused while the old pod serves leaves Programmed True, and is quoted", async () => {
  const shop = await rig.newShop();
  await programmedIs(shop, RUNNING);
  const lift = await refusePods("quota", shop);
  await rig.cluster.apply(gateway(shop, "gw", { infrastructure: { annotations: { roll: "1" } } }));
  await programmedIs(shop, { status: "True", message: expect.stringContaining("failed quota: q") });
  await lift();
  await programmedIs(shop, RUNNING);
});

test("an Ingress is told why its class's proxy gets no pod", async () => {
  await refusePods("range", "wakegate-system");
  const spec = { ingressClassName: "wakegate", defaultBackend: { service: { name: "web", port: { number: 80 } } } };
  await rig.cluster.apply([
    service("default", "web"),
    { apiVersion: "networking.k8s.io/v1", kind: "Ingress", metadata: { namespace: "default", name: "home" }, spec },
  ]);
  await eventually(async () =>
    expect((await rig.pass()).report.diagnostics).toContainEqual(
      expect.objectContaining({
        object: expect.objectContaining({ kind: "Ingress", name: "home" }),
        message: expect.stringContaining("minimum memory usage per Container is 1Gi"),
      }),
    ),
  );
});
