import { describe, expect, test } from "vitest";
import { digest } from "../../../../core/common/digest.ts";
import { MANIFEST_VERSION, MANIFEST_VERSION_LABEL } from "../../../../core/common/manifest-version.ts";
import { MANAGED_BY, MANAGED_BY_LABEL, SYSTEM_NAMESPACE } from "../../../../core/common/names.ts";
import { DEFAULT_SETTINGS } from "../../../../core/common/settings.ts";
import { selfManagedTemplate } from "../../../../core/translate/index.ts";
import { PODS_ANNOTATION } from "../../../../core/translate/proxy/pod-version.ts";
import { oidc, translated } from "../../../support/fixtures.ts";
import { gateway, namespaceNamed, route, service } from "../../../support/passes.ts";
import { BASICS, offering } from "../inputs/exposure/hop-fixtures.ts";
import { render } from "./fixtures.ts";

const [OLDER, NEWER] = [MANIFEST_VERSION - 1, MANIFEST_VERSION + 1];

const installed = (version) =>
  namespaceNamed(SYSTEM_NAMESPACE, { [MANAGED_BY_LABEL]: MANAGED_BY, [MANIFEST_VERSION_LABEL]: String(version) });
const recordOf = ({ metadata }) => JSON.parse(metadata.annotations[PODS_ANNOTATION]);
const deploymentUnder = (version, profile = {}) => render({ live: [installed(version)], profile }).deployment;
const freshUnder = (version, profile) => deploymentUnder(version, profile).spec;
const containerOf = ({ spec }) => spec.template.spec.containers[0];

/** As the release of that version would have made it: with another loader, and another default image. */
function madeBy(version, deployment) {
  const made = structuredClone(deployment);
  Object.assign(containerOf(made), { command: [`loader ${version}`], image: `envoy:${version}` });
  made.metadata.annotations[PODS_ANNOTATION] = JSON.stringify({ ...recordOf(made), version });
  return made;
}

test("the pod template, and the digest of what users ask, change only together with the version", () => {
  // After changing the template, raise MANIFEST_VERSION and note both here. `asked` must never change.
  const { deployment } = render({ profile: { image: "envoy:1", resources: { limits: { cpu: 1 } }, shutdown: {} } });
  expect([recordOf(deployment), digest(JSON.stringify(deployment.spec.template))]).toMatchInlineSnapshot(`
    [
      {
        "asked": "8e7695698a295654",
        "version": 2,
      },
      "f37856d793874794",
    ]
  `);
});

test.each([
  [OLDER, OLDER, true],
  [OLDER, MANIFEST_VERSION, false],
  [OLDER, NEWER, false],
  [NEWER, NEWER, true],
  [NEWER, MANIFEST_VERSION, false],
])("pods of version %i under manifests of version %i stay: %s", (pods, manifests, stay) => {
  const current = render().deployment;
  const live = madeBy(pods, current);
  const { deployment, proxy } = render({ live: [installed(manifests), live] });
  expect(deployment.spec.template).toEqual((stay ? live : current).spec.template);
  expect(proxy.keptVersion).toBe(stay ? pods : undefined);
});

test.each([
  { image: "envoy:pinned" },
  { imagePullSecrets: ["registry"] },
  { podSecurityContext: { runAsUser: 1 } },
  { resources: { requests: { cpu: "1" } } },
  { scheduling: { priorityClassName: "high" } },
  { workers: 4 },
  { shutdown: { delaySeconds: 1 } },
  { statusPort: 61021 },
  { metrics: { enabled: true } },
])("older pods roll when %j is set, and when it is removed", (profile) => {
  for (const [before, after] of [
    [{}, profile],
    [profile, {}],
  ]) {
    const live = [installed(OLDER), madeBy(OLDER, deploymentUnder(OLDER, before))];
    expect(render({ live, profile: before }).proxy.keptVersion).toBe(OLDER);
    expect(render({ live, profile: after }).deployment.spec).toEqual(freshUnder(OLDER, after));
  }
});

test("scaling, and a setting that only changes a default, roll no older pod", () => {
  const live = madeBy(OLDER, render().deployment);
  const profile = { autoscaling: { maxReplicas: 3 }, service: { externalTrafficPolicy: "Local" } };
  expect(render({ live: [installed(OLDER), live], profile }).deployment.spec.template).toEqual(live.spec.template);
});

test("an older template whose loader somebody else has replaced is repaired", () => {
  const live = madeBy(OLDER, deploymentUnder(OLDER));
  const fieldsV1 = {
    "f:spec": { "f:template": { "f:spec": { "f:containers": { 'k:{"name":"envoy"}': { "f:image": {} } } } } },
  };
  live.metadata.managedFields = [{ manager: "wakegate", operation: "Apply", fieldsV1 }];
  expect(render({ live: [installed(OLDER), live] }).deployment.spec).toEqual(freshUnder(OLDER));
});

test("pods get no account under the first manifests, whose policy refuses one, or where others run them", () => {
  const { proxy, deployment } = render({ live: [installed(1)] });
  const selfManaged = selfManagedTemplate({ name: "edge", namespace: "shop" }, {}, DEFAULT_SETTINGS);
  expect([proxy.access, deployment.spec.template]).toEqual([[], selfManaged]);
  expect(JSON.stringify(selfManaged.spec)).not.toMatch(/"serviceAccount/);
  expect(render({ live: [installed(2)] }).deployment.spec.template.spec).toHaveProperty("serviceAccountName");
});

test("pods that have their account do not roll when the namespace loses its version", () => {
  const made = deploymentUnder(MANIFEST_VERSION);
  expect(render({ live: [installed(1), made] }).deployment.spec.template).toEqual(made.spec.template);
});

describe("a route with a guard", () => {
  const shop = (guard) => [
    namespaceNamed("shop"),
    { ...service("shop", "web"), spec: { ...service("shop", "web").spec, clusterIP: "10.0.0.1" } },
    gateway("shop"),
    route("shop", "home"),
    {
      apiVersion: "v1",
      kind: "Secret",
      metadata: { namespace: "shop", name: "client" },
      data: { "client-secret": btoa("s") },
    },
    {
      apiVersion: "wakegate.dev/v1alpha1",
      kind: "RoutePolicy",
      metadata: { namespace: "shop", name: "guard" },
      spec: { targetRefs: [{ kind: "HTTPRoute", name: "home" }], ...guard },
    },
  ];
  const forwards = ({ proxies }) => JSON.stringify(proxies[0].envoy.routeTables).includes('"cluster":"shop/web');

  test("that older pods cannot run is closed until the last of them has gone", () => {
    const objects = shop({ oidc });
    const old = madeBy(1, translated(objects).proxies[0].workload[0]);
    const waiting = translated([...objects, installed(1), old]);
    expect([forwards(waiting), waiting.proxies[0].envoy.secrets]).toEqual([false, []]);
    expect(waiting.diagnostics).toMatchObject([{ reason: "AwaitsUpgrade", object: { kind: "Gateway" } }]);
    expect(waiting.awaitsUpgrade).toEqual([
      "Routes with oidc are closed on older pods.",
      "The pods of 1 proxy stay at version 1.",
    ]);

    const upgraded = [...objects, installed(MANIFEST_VERSION)];
    const [rolling] = translated([...upgraded, old]).proxies[0].workload;
    const withPods = (replicas, observedGeneration) => ({
      ...rolling,
      metadata: { ...rolling.metadata, generation: 2 },
      status: { observedGeneration, replicas, updatedReplicas: 1 },
    });
    expect([withPods(1, 1), withPods(2, 2)].map((live) => forwards(translated([...upgraded, live])))).toEqual([
      false,
      false,
    ]);
    const done = translated([...upgraded, withPods(1, 2)]);
    expect([forwards(done), done.awaitsUpgrade]).toEqual([true, undefined]);
    expect(recordOf(done.proxies[0].workload[0])).not.toHaveProperty("replacing");
  });

  test("that older pods cannot run is closed for another cluster's hops too", () => {
    const onGateway = shop({ oidc, targetRefs: [{ kind: "Gateway", name: "edge" }] });
    const rest = onGateway.filter(({ kind }) => kind !== "Gateway" && kind !== "HTTPRoute");
    const objects = [...BASICS, ...rest, ...offering("web", "west", { serviceRef: { name: "web", port: 80 } })];
    const [{ envoy, workload }] = translated(objects).proxies;
    const waiting = translated([...objects, installed(1), madeBy(1, workload[0])]);
    const signsIn = ({ routeTables }) => JSON.stringify(routeTables).includes("login.example.com");
    expect([envoy, waiting.proxies[0].envoy].map(signsIn)).toEqual([true, false]);
    expect(waiting.awaitsUpgrade).toContain("Routes with oidc are closed on older pods.");
  });

  test("that only a newer release's CRD knows is closed", () => {
    expect(forwards(translated([...shop({}), installed(NEWER)]))).toBe(true);
    expect(forwards(translated([...shop({ passkeys: {} }), installed(NEWER)]))).toBe(false);
  });
});
