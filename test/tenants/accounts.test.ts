import { describe, expect, test } from "vitest";
import { PROXY_ACCOUNT_PREFIX, RBAC_GROUP } from "../../core/common/names.ts";
import { describeError } from "../../core/kube/errors.ts";
import { send } from "../../core/kube/http.ts";
import { gatewayId } from "../../core/translate/snapshot/placements.ts";
import { conditionOf, eventually, gateway, pathTo, reply } from "../support/passes.ts";
import { useTenants } from "./rig.ts";

const rig = useTenants();
const nameIn = (shop) => PROXY_ACCOUNT_PREFIX + gatewayId(gateway(shop));
const podSpecIn = async (shop) => (await rig.get("deployments", shop, "gw-wakegate")).spec.template.spec;
const namesOf = async (plural, shop) => (await rig.list(plural, shop)).map(({ metadata }) => metadata.name);

async function newProxy() {
  const shop = await rig.newShop();
  expect((await rig.pass()).report.failures).toEqual([]);
  return shop;
}

describe("a proxy's account", () => {
  test("may get and watch the Secrets that its pods mount, and has no other right of its own", async () => {
    const [shop, other] = [await newProxy(), await newProxy()];
    const { serviceAccountName, volumes } = await podSpecIn(shop);
    const mounted = [...new Set(volumes[0].projected.sources.map(({ secret }) => secret.name))];
    const may = async (verb, name, namespace = shop, resource = "secrets") => {
      const spec = {
        user: `system:serviceaccount:${shop}:${serviceAccountName}`,
        resourceAttributes: { verb, name, namespace, resource },
      };
      return (await rig.cluster.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", { spec })).status
        .allowed;
    };
    await eventually(async () => expect(await may("get", "gw-wakegate")).toBe(true));
    for (const name of mounted) expect([await may("get", name), await may("watch", name)]).toEqual([true, true]);
    const beyond = [
      ...["get", "watch", "list"].flatMap((verb) => [
        may(verb, "cert"),
        may(verb, ""),
        may(verb, "gw-wakegate", other),
      ]),
      ...["patch", "update", "delete", "create"].map((verb) => may(verb, "gw-wakegate")),
      ...["configmaps", "pods", "services"].map((resource) => may("get", "gw-wakegate", shop, resource)),
    ];
    expect(await Promise.all(beyond)).not.toContain(true);
    expect((await rig.get("roles", shop, nameIn(shop))).rules).toMatchObject([{ resourceNames: mounted }]);
  });

  test("gets no label or annotation from the Gateway", async () => {
    const shop = await rig.newShop();
    const infrastructure = { labels: { team: "a" }, annotations: { "eks.amazonaws.com/role-arn": "admin" } };
    await rig.cluster.apply(gateway(shop, "gw", { infrastructure }));
    expect((await rig.pass()).report.failures).toEqual([]);
    const { labels, annotations } = (await rig.get("serviceaccounts", shop, nameIn(shop))).metadata;
    expect([labels.team, Object.keys(annotations)]).toEqual([undefined, ["wakegate.dev/applied-hash"]]);
  });

  test("goes when a class turns it off, but not before the last pod that runs as it", async () => {
    const shop = await rig.newShop();
    await rig.setClass(shop, {});
    await rig.cluster.apply(gateway(shop, "gw", { gatewayClassName: shop }));
    await rig.pass();
    await rig.setClass(shop, { watchSecret: false });
    expect((await rig.pass()).report.failures).toEqual([]);
    const { serviceAccountName, volumes } = await podSpecIn(shop);
    expect([serviceAccountName, volumes.map(({ name }) => name)]).toEqual([undefined, ["config", "work"]]);
    expect(await namesOf("serviceaccounts", shop)).toEqual([nameIn(shop)]);

    const { generation } = (await rig.get("deployments", shop, "gw-wakegate")).metadata;
    const status = { observedGeneration: generation, replicas: 1, updatedReplicas: 1, readyReplicas: 1 };
    await rig.cluster.request("PATCH", `${pathTo("deployments", shop, "gw-wakegate")}/status`, { status });
    await rig.pass();
    for (const plural of ["serviceaccounts", "roles", "rolebindings"]) expect(await namesOf(plural, shop)).toEqual([]);
  });

  test("does not displace one that an administrator gave the pods", async () => {
    const shop = await rig.newShop();
    await rig.setClass(shop, { watchSecret: false });
    await rig.cluster.apply(gateway(shop, "gw", { gatewayClassName: shop }));
    await rig.pass();
    const spec = { template: { spec: { serviceAccountName: "mesh" } } };
    await rig.cluster.request("PATCH", pathTo("deployments", shop, "gw-wakegate"), { spec });
    await rig.setClass(shop, { replicas: 2 });
    expect((await rig.pass()).report.failures).toEqual([]);
    expect([(await podSpecIn(shop)).serviceAccountName, await namesOf("roles", shop)]).toEqual(["mesh", []]);
  });

  test("that the API server refuses leaves pods that follow their volume, and the status says why", async () => {
    const shop = await rig.newShop();
    const intercept = ({ method, path }, send) =>
      method === "PATCH" && path.includes("/serviceaccounts/") ? reply(403, { message: "exceeded quota" }) : send();
    await rig.pass({ intercept });
    const { writes } = await rig.pass({ intercept });
    expect(writes.filter(({ path }) => path.includes("/deployments/"))).toEqual([]);
    expect((await podSpecIn(shop)).serviceAccountName).toBeUndefined();
    const { conditions } = (await rig.get("gateways", shop, "gw")).status;
    expect(conditionOf(conditions, "Programmed").message).toContain("exceeded quota");
    await rig.pass();
    expect((await podSpecIn(shop)).serviceAccountName).toBe(nameIn(shop));
  });
});

describe("somebody else's namesake", () => {
  const rbac = `${RBAC_GROUP}/v1`;
  const everySecret = [{ apiGroups: [""], resources: ["secrets"], verbs: ["get"] }];
  test.each([
    ["serviceaccounts", { apiVersion: "v1", kind: "ServiceAccount" }, false],
    ["roles", { apiVersion: rbac, kind: "Role", rules: everySecret }, true],
  ])("among the %s is left alone, never bound, and rolls no pod again", async (plural, fields, runsAsAccount) => {
    const shop = await rig.newShop();
    await rig.cluster.apply({ ...fields, metadata: { namespace: shop, name: nameIn(shop) } });
    const before = await rig.get(plural, shop, nameIn(shop));
    for (const isThorough of [false, true]) expect((await rig.pass({ isThorough })).report.failures).toEqual([]);
    const { metadata, spec } = await rig.get("deployments", shop, "gw-wakegate");
    expect([metadata.generation, "serviceAccountName" in spec.template.spec]).toEqual([1, runsAsAccount]);
    expect([await rig.get(plural, shop, nameIn(shop)), await namesOf("rolebindings", shop)]).toEqual([before, []]);
    await rig.remove("gateways", shop, "gw");
  });
});

describe("Wakegate itself", () => {
  let shop;
  const refusalOf = (method, path, body) =>
    send(rig.connection, {
      method,
      path,
      body,
      query: { dryRun: "All" },
      ...(method === "PATCH" && { contentType: "application/merge-patch+json" }),
    }).then(() => "allowed", describeError);
  const patching = async (plural, patch) => {
    shop ??= await newProxy();
    const body = JSON.parse(JSON.stringify(patch).replaceAll("SHOP", shop).replaceAll("NAME", nameIn(shop)));
    return refusalOf("PATCH", pathTo(plural, shop, plural === "deployments" ? "gw-wakegate" : nameIn(shop)), body);
  };
  const rule = (fields) => ({
    rules: [{ apiGroups: [""], resources: ["secrets"], verbs: ["get"], resourceNames: ["gw-wakegate"], ...fields }],
  });
  const subject = (fields) => ({ subjects: [{ kind: "ServiceAccount", name: "NAME", namespace: "SHOP", ...fields }] });
  const pod = (spec) => ({ spec: { template: { spec } } });
  const token = (fields) =>
    pod({
      volumes: ["config", "work", "account"].map((name) => ({
        name,
        projected: { sources: [{ serviceAccountToken: { path: "t", ...fields } }] },
      })),
    });

  test.each([
    ["roles", rule({}), "allowed"],
    ["roles", rule({ resourceNames: null }), "by name"],
    ["roles", rule({ resourceNames: ["cert"] }), "by name"],
    ["roles", rule({ resourceNames: ["wakegate-token"] }), "by name"],
    ["roles", rule({ verbs: ["get", "patch"] }), "by name"],
    ["roles", rule({ verbs: ["list"] }), "by name"],
    ["roles", rule({ resources: ["secrets", "services"] }), "by name"],
    ["rolebindings", subject({}), "allowed"],
    ["rolebindings", subject({ name: "default" }), "same name"],
    ["rolebindings", subject({ namespace: "default" }), "same name"],
    ["rolebindings", { subjects: [{ kind: "Group", name: "NAME" }] }, "same name"],
    [
      "serviceaccounts",
      { metadata: { annotations: { "eks.amazonaws.com/role-arn": "admin" } } },
      "no label or annotation",
    ],
    ["serviceaccounts", { metadata: { labels: { "azure.workload.identity/use": "true" } } }, "no label or annotation"],
    ["serviceaccounts", { imagePullSecrets: [{ name: "registry" }] }, "no Secret"],
    ["deployments", token({}), "allowed"],
    ["deployments", token({ audience: "sts.amazonaws.com" }), "no token but its own"],
    ["deployments", pod({ serviceAccountName: "default" }), "no service account but"],
    ["deployments", pod({ serviceAccountName: `${PROXY_ACCOUNT_PREFIX}other` }), "no service account but"],
    ["deployments", pod({ serviceAccountName: null, serviceAccount: null }), "no token but its own"],
  ])("patches %s with %j: %s", async (plural, patch, outcome) => {
    expect(await patching(plural, patch)).toContain(outcome);
  });

  test("binds no other role, and touches no other account, not even its own", async () => {
    shop ??= await newProxy();
    const { metadata, subjects } = await rig.get("rolebindings", shop, nameIn(shop));
    const name = `${PROXY_ACCOUNT_PREFIX}new`;
    const binding = {
      metadata: { name, labels: metadata.labels },
      roleRef: { apiGroup: RBAC_GROUP, kind: "ClusterRole", name: "wakegate" },
      subjects: [{ ...subjects[0], name }],
    };
    expect(await refusalOf("POST", pathTo("rolebindings", shop), binding)).toContain("same name");
    const account = { metadata: { name: "deployer", labels: metadata.labels } };
    expect(await refusalOf("POST", pathTo("serviceaccounts", shop), account)).toContain("that are named");
    expect(await refusalOf("DELETE", pathTo("serviceaccounts", "wakegate-system", "wakegate"))).toContain(
      "that are named",
    );
    const asked = await refusalOf("POST", `${pathTo("serviceaccounts", shop, nameIn(shop))}/token`, { spec: {} });
    expect(asked).toContain("403");
  });

  test("is not blocked by what a platform adds to an account", async () => {
    shop ??= await newProxy();
    const added = {
      metadata: { annotations: { "openshift.io/pull": "ref" } },
      imagePullSecrets: [{ name: "registry" }],
    };
    await rig.cluster.request("PATCH", pathTo("serviceaccounts", shop, nameIn(shop)), added);
    expect(await patching("serviceaccounts", { metadata: { annotations: { "wakegate.dev/applied-hash": "0" } } })).toBe(
      "allowed",
    );
  });
});
