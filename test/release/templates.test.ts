import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { install } from "../../cli/install/install.ts";
import { connectAsServiceAccount } from "../../cli/install/service-account.ts";
import { connect } from "../../cli/options/connect.ts";
import { createLogger } from "../../cli/terminal/logger.ts";
import { digest } from "../../core/common/digest.ts";
import { LAST_APPLIED_BY_KUBECTL } from "../../core/common/dropped-fields.ts";
import { INGRESS_CLASS_LABEL } from "../../core/common/names.ts";
import { DEFAULT_SETTINGS } from "../../core/common/settings.ts";
import { unpackVolume } from "../../core/delivery/bundle.ts";
import { LOADER_SCRIPT } from "../../core/delivery/loader/script.ts";
import { reconcileWithoutStore } from "../../core/reconcile/pass/reconcile.ts";
import { manifests } from "../../infra/manifests/index.ts";
import { startTestControlPlane } from "../support/control-plane.ts";
import { oidc } from "../support/fixtures.ts";
import {
  conditionOf,
  eventually,
  gateway,
  namespaceNamed,
  observed,
  pathTo,
  QUICK,
  route,
  service,
} from "../support/passes.ts";
import { useLastRelease } from "./last-release.ts";

// Proxies of many shapes, which the last release made. Every pass here is one after the table was lost.

const OWN_PROFILES = {
  plain: undefined,
  sized: { resources: { requests: { cpu: "0.5" }, limits: { memory: "1024Mi" } }, replicas: 2 },
  scaled: { autoscaling: { maxReplicas: 3 }, disruptionBudget: { minAvailable: 1 } },
  measured: { metrics: { enabled: true }, service: { exposeStatusPort: true, externalTrafficPolicy: "Local" } },
  touched: undefined,
  early: undefined,
  late: undefined,
};
const CLASS_PROFILES = {
  placed: {
    image: "registry.example.com/envoy:v1.39.0",
    imagePullSecrets: ["registry"],
    podSecurityContext: { runAsNonRoot: true, runAsUser: 1234 },
    scheduling: {
      nodeSelector: { pool: "edge" },
      tolerations: [{ key: "edge", operator: "Exists", value: "" }],
      topologySpreadConstraints: [{ maxSkew: 1, topologyKey: "zone", whenUnsatisfiable: "ScheduleAnyway" }],
    },
  },
  shared: { mode: "Shared" },
};

const POLICIES = "/apis/wakegate.dev/v1alpha1/namespaces/shop/routepolicies";

const release = useLastRelease();
let cluster, user, connection, before, oldManifests;

const profile = (namespace, name, spec) => ({
  apiVersion: "wakegate.dev/v1alpha1",
  kind: "ProxyProfile",
  metadata: { namespace, name },
  spec,
});
const policy = (name, spec) => ({
  ...profile("shop", name, { targetRefs: [{ kind: "HTTPRoute", name }], ...spec }),
  kind: "RoutePolicy",
});
const refTo = (name) => ({ group: "wakegate.dev", kind: "ProxyProfile", name });
const own = (name, spec = {}) => [
  profile("shop", name, spec),
  gateway("shop", name, {
    infrastructure: { parametersRef: refTo(name), labels: { team: "a" }, annotations: { note: name } },
  }),
];
const ofClass = (name, spec) => [
  profile("wakegate-system", name, spec),
  {
    apiVersion: "gateway.networking.k8s.io/v1",
    kind: "GatewayClass",
    metadata: { name },
    spec: {
      controllerName: DEFAULT_SETTINGS.controllerName,
      parametersRef: { ...refTo(name), namespace: "wakegate-system" },
    },
  },
  gateway("shop", name, { gatewayClassName: name }),
];

async function specsOf(plural, part = (spec) => spec) {
  const { items } = await cluster.request("GET", pathTo(plural));
  return Object.fromEntries(items.map(({ metadata, spec }) => [metadata.name.split("-")[0], part(spec)]));
}
/** A digest stands for the loader, which would fill a failure's report. */
const shortened = (key, value) => (key === "command" ? digest(value[2]) : value);
const templates = () => specsOf("deployments", ({ template }) => JSON.parse(JSON.stringify(template, shortened)));
const isNew = ({ spec }) => spec.containers[0].command === digest(LOADER_SCRIPT);

async function pass() {
  const requests = [];
  const context = { settings: DEFAULT_SETTINGS, timing: QUICK, logger: createLogger("silent"), now: Date.now };
  const report = await reconcileWithoutStore({ ...context, connection: observed(connection, requests) });
  expect(report.failures).toEqual([]);
  return { ...report, writes: requests.filter(({ method }) => method !== "GET").map(({ path }) => path) };
}

beforeAll(async () => {
  cluster = await startTestControlPlane({ crds: "experimental" });
  oldManifests = await release.run("manifests");
  // The profile among them is refused until its CRD is served.
  await eventually(() => cluster.apply(oldManifests));
  await eventually(() =>
    cluster.apply([
      namespaceNamed("shop"),
      namespaceNamed("mesh", { "istio-injection": "enabled" }),
      { ...service("shop", "web"), spec: { ...service("shop", "web").spec, sessionAffinity: "ClientIP" } },
      ...Object.entries(OWN_PROFILES).flatMap(([name, spec]) => own(name, spec)),
      ...Object.entries(CLASS_PROFILES).flatMap(([name, spec]) => ofClass(name, spec)),
      gateway("mesh", "meshed"),
      route("shop", "home", "web", { parentRefs: [{ name: "plain" }] }),
    ]),
  );
  await release.run(`reconcile --kubeconfig ${cluster.kubeconfigPath}`);
  user = await connect({ kubeconfig: cluster.kubeconfigPath });
  connection = await connectAsServiceAccount(user);

  const sidecar = { name: "sidecar", image: "sidecar", securityContext: { allowPrivilegeEscalation: false } };
  const additions = [
    { op: "add", path: "/spec/template/spec/containers/-", value: sidecar },
    { op: "add", path: "/spec/template/metadata/annotations/restartedAt", value: "yesterday" },
  ];
  await cluster.request(
    "PATCH",
    pathTo("deployments", "shop", "touched-wakegate"),
    additions,
    "application/json-patch+json",
  );
  before = { templates: await templates(), services: await specsOf("services") };
});

afterAll(() => cluster?.stop());

test("no pod template changes, but for what a user changed while no pass ran", async () => {
  await cluster.apply(own("early", { resources: { requests: { memory: "128Mi" } } }));
  const { awaitsUpgrade } = await pass();
  const { early, ...others } = await templates();

  expect(Object.keys(others)).toHaveLength(9);
  expect(others).toEqual({ ...before.templates, early: undefined });
  expect(early.spec.containers[0].resources).toEqual({ requests: { cpu: "25m", memory: "128Mi" } });
  expect(await specsOf("services")).toEqual(before.services);
  expect(awaitsUpgrade).toEqual([
    "The pods of 10 proxies stay at version 1.",
    "Changes to some backends' pods wait for the resync.",
  ]);
  expect((await pass()).writes).toEqual([]);
  before.templates.early = early;
});

test("a new Gateway passes the old write policy, and a user's change rolls only its own proxy", async () => {
  await cluster.apply([gateway("shop", "fresh"), ...own("late", { resources: { limits: { cpu: 1 } } })]);
  await pass();
  const { fresh, late, ...others } = await templates();
  expect([isNew(fresh), isNew(late)]).toEqual([true, true]);
  expect(late.spec.containers[0].resources.limits).toEqual({ cpu: "1" });
  expect(others).toEqual({ ...before.templates, late: undefined });
});

test("a role that lacks the kinds which the cluster does not use fails no pass", async () => {
  const unused = ["listenersets", "grpcroutes", "tlsroutes", "tcproutes", "udproutes", "referencegrants"].concat(
    "staticroutes",
    "exposures",
    "exposurelinks",
    "ingresses",
    "ingressclasses",
  );
  const path = "/apis/rbac.authorization.k8s.io/v1/clusterroles/wakegate";
  const rules = (await cluster.request("GET", path)).rules
    .map((rule) => ({ ...rule, resources: rule.resources.filter((resource) => !unused.includes(resource)) }))
    .filter(({ resources }) => resources.length > 0);
  await cluster.request("PATCH", path, { rules });
  await eventually(async () => {
    const [note] = (await pass()).awaitsUpgrade;
    expect(note.replace("Wakegate may not list ", "").slice(0, -1).split(", ").sort()).toEqual(unused.toSorted());
  });

  await cluster.apply(route("shop", "more", "web", { parentRefs: [{ name: "plain" }] }));
  expect((await pass()).writes).toContain(pathTo("secrets", "shop", "plain-wakegate"));
  const { status } = await cluster.request("GET", pathTo("httproutes", "shop", "more"));
  expect(conditionOf(status.parents[0].conditions, "Accepted").status).toBe("True");
});

test("a field that an old CRD drops on its way in gives a warning", async () => {
  await createWithRecord(policy("late", { maxRequestBodyBytes: 10, compression: {} }));
  const { diagnostics, awaitsUpgrade } = await pass();
  expect(awaitsUpgrade.join()).toContain("RoutePolicy/shop/late has lost spec.compression,");
  expect(diagnostics.filter(({ object }) => object.name === "late").map(({ reason }) => reason)).toContain(
    "FieldDropped",
  );
});

/** As `kubectl apply` creates it. */
function createWithRecord(sent) {
  const annotations = { [LAST_APPLIED_BY_KUBECTL]: JSON.stringify(sent) };
  return cluster.request("POST", POLICIES, { ...sent, metadata: { ...sent.metadata, annotations } });
}

const accepted = async (name) => {
  const { status } = await cluster.request("GET", `${POLICIES}/${name}`);
  return conditionOf(status.ancestors[0].conditions, "Accepted");
};
const CLOSED_FOR_SIGN_IN = { status: "False", message: expect.stringMatching(/spec.basicAuth.* serve nobody\.$/) };
const SIGN_IN = { basicAuth: { secretRefs: [{ name: "users" }] } };
const ON_HOME = { targetRefs: [{ kind: "HTTPRoute", name: "home" }] };

test("a guard that it drops closes its targets, and one that was patched away does not", async () => {
  await createWithRecord(policy("dropped", { ...ON_HOME, ...SIGN_IN }));
  await createWithRecord(policy("patched", { ...ON_HOME, addresses: { allow: ["192.0.2.0/24"] } }));
  await cluster.request("PATCH", `${POLICIES}/dropped`, { spec: { webSockets: false } });
  await cluster.request("PATCH", `${POLICIES}/patched`, { spec: { addresses: null } });
  await pass();
  expect([await accepted("dropped"), await accepted("patched")]).toMatchObject([
    CLOSED_FOR_SIGN_IN,
    { status: "True" },
  ]);
});

test("with the new manifests every proxy gets the new pods, and what others added stays", async () => {
  await install(user.connection, manifests(DEFAULT_SETTINGS));
  await eventually(async () => expect((await pass()).awaitsUpgrade).toEqual([]));
  const all = await templates();
  expect(Object.values(all).map(isNew)).toEqual(Array(11).fill(true));
  expect(all.touched.spec.containers.map(({ name }) => name)).toEqual(["envoy", "sidecar"]);
  expect(all.touched.metadata.annotations.restartedAt).toBe("yesterday");
});

test("the dropped guard's targets stay closed then, until it is applied again", async () => {
  expect(await accepted("dropped")).toMatchObject(CLOSED_FOR_SIGN_IN);
  const annotations = { [LAST_APPLIED_BY_KUBECTL]: JSON.stringify(policy("dropped", ON_HOME)) };
  await cluster.request("PATCH", `${POLICIES}/dropped`, { metadata: { annotations } });
  await pass();
  expect((await accepted("dropped")).status).toBe("True");
  for (const name of ["dropped", "patched"]) await cluster.request("DELETE", `${POLICIES}/${name}`);
});

describe("fields that the old CRDs lack", () => {
  const uploads = profile("wakegate-system", "uploads", {
    ingress: { annotationDefaults: { "proxy-body-size": "100m" } },
  });
  const guard = policy("home", { oidc });
  const bundleOf = async (namespace, name) => {
    const { data } = await cluster.request("GET", pathTo("secrets", namespace, name));
    const volume = Object.entries(data).map(([key, text]) => [key, Buffer.from(text, "base64")]);
    return unpackVolume(Object.fromEntries(volume)).files;
  };
  const ingressBundle = async () => {
    const { items } = await cluster.request("GET", `${pathTo("deployments")}?labelSelector=${INGRESS_CLASS_LABEL}`);
    return bundleOf(items[0].metadata.namespace, items[0].metadata.name);
  };
  const lost = async () => (await pass()).awaitsUpgrade.filter((note) => note.includes("has lost"));
  let limited;

  test("a field that a user removes, or sends empty, is not taken for a lost one", async () => {
    await cluster.apply([
      {
        apiVersion: "v1",
        kind: "Secret",
        metadata: { namespace: "shop", name: "client" },
        stringData: { "client-secret": "s" },
      },
      uploads,
      guard,
      policy("more", { addresses: { allow: ["192.0.2.0/24"] }, maxRequestBodyBytes: 10 }),
      {
        apiVersion: "networking.k8s.io/v1",
        kind: "IngressClass",
        metadata: { name: "uploads" },
        spec: {
          controller: DEFAULT_SETTINGS.controllerName,
          parameters: { apiGroup: "wakegate.dev", kind: "ProxyProfile", scope: "Namespace", ...uploads.metadata },
        },
      },
      {
        apiVersion: "networking.k8s.io/v1",
        kind: "Ingress",
        metadata: { namespace: "shop", name: "files" },
        spec: { ingressClassName: "uploads", defaultBackend: { service: { name: "web", port: { number: 80 } } } },
      },
    ]);
    await cluster.request("PATCH", `${POLICIES}/more`, { spec: { addresses: null } });
    const empty = policy("empty", { addresses: null, maxRequestBodyBytes: 10 });
    await cluster.request("POST", POLICIES, empty);
    // A server-side apply would own a field that it sends as null.
    await expect(cluster.apply(policy("applied", { addresses: null }))).rejects.toThrow("422");
    expect(await lost()).toEqual([]);
    expect([(await accepted("home")).status, (await accepted("more")).status]).toEqual(["True", "True"]);
    limited = await ingressBundle();
    expect(JSON.stringify(limited)).toContain(String(100 * 2 ** 20));
  });

  test("when the old manifests come back, a body limit of 100 MB stays, a sign-in closes, and the pass says so", async () => {
    await cluster.apply(oldManifests);
    const notes = [
      "ProxyProfile/wakegate-system/uploads has lost spec.ingress, and must be applied again under a CRD that has it.",
      "RoutePolicy/shop/home has lost spec.oidc, and must be applied again under a CRD that has it.",
    ];
    await eventually(async () => expect(await lost()).toEqual(notes));
    // Again, since a pass has now written the policy's status.
    expect(await lost()).toEqual(notes);
    expect(await ingressBundle()).toEqual(limited);
    expect(await accepted("home")).toMatchObject({
      status: "False",
      message: expect.stringMatching(/^It has lost spec.oidc.* its targets serve nobody\.$/),
    });
  });

  test("after the upgrade the sign-in stays closed until it is applied again", async () => {
    await install(user.connection, manifests(DEFAULT_SETTINGS));
    await eventually(async () => expect(await lost()).toEqual([expect.stringContaining("RoutePolicy/shop/home")]));
    expect((await accepted("home")).status).toBe("False");
    await cluster.apply(guard);
    expect(await lost()).toEqual([]);
    expect((await accepted("home")).status).toBe("True");
    expect(await ingressBundle()).toEqual(limited);
  });

  test("a profile whose field admission removes says how to do without it", async () => {
    const path = "/apis/wakegate.dev/v1alpha1/namespaces/shop/proxyprofiles/plain";
    // Admission runs once the field has its owner, and leaves an object like this one.
    const fieldsV1 = { "f:spec": { "f:replicas": {} } };
    const owner = {
      manager: "helm",
      operation: "Update",
      apiVersion: "wakegate.dev/v1alpha1",
      fieldsType: "FieldsV1",
      fieldsV1,
    };
    await cluster.apply(own("plain"));
    await cluster.request("PATCH", path, { metadata: { managedFields: [owner] } });
    const verdict = async () => {
      await pass();
      return conditionOf(
        (await cluster.request("GET", pathTo("gateways", "shop", "plain"))).status.conditions,
        "Accepted",
      );
    };
    const { message } = await verdict();
    const [, patch] = message.match(
      /admission webhook.* `kubectl -n shop patch ProxyProfile plain --type merge -p '(.+)'`/,
    );
    await cluster.request("PATCH", path, JSON.parse(patch));
    expect((await verdict()).status).toBe("True");
  });
});
