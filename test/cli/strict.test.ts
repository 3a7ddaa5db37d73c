import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { findGatewayApiCrds } from "../../infra/programs/index.ts";
import { ingress } from "../core/translate/inputs/ingress/fixtures.ts";
import { runCommand } from "../support/command.ts";
import { useFiles } from "../support/files.ts";
import { filters, gateway, requestHeaders, service, site, to } from "../support/fixtures.ts";

const { save } = useFiles();

describe("translate --strict", () => {
  const base = [gateway(), service("web")];
  const strict = (objects, flags = [], env = {}) =>
    runCommand(
      [
        "translate",
        "--strict",
        "-f",
        save("all.yaml", [...base, ...objects].map((each) => stringify(each)).join("---\n")),
        ...flags,
      ],
      env,
    );
  const errorsOf = ({ stderr }) => stderr.split("\n").filter((line) => line.startsWith("error: "));

  test("names each mistake with its line, and lets other projects' kinds pass", async () => {
    const valid = site("a", to("web"));
    const named = (name, object) => ({ ...object, metadata: { ...object.metadata, name } });
    const result = await strict([
      named("kind", { ...valid, kind: "HttpRoute" }),
      named("group", { ...valid, apiVersion: "gateway.networking.io/v1" }),
      named("version", { ...site("b", to("web")), apiVersion: "gateway.networking.k8s.io/v2" }),
      named("gone", { ...ingress("c"), apiVersion: "extensions/v1beta1" }),
      named("core", { ...service("d"), kind: "Servce" }),
      site("field", { ...to("web"), timeout: "5s" }),
      site("twice", to("web", "/", filters(requestHeaders({ remove: ["x-a", "x-a"] })))),
      service("port", { ports: [{ port: 80, targetport: 80 }] }),
      named("Upper", site("e", to("web"))),
      gateway([{ name: "db", protocol: "TCP", port: 5432, hostname: "db.test" }], {}, { name: "tcp" }),
      { apiVersion: "networking.istio.io/v1", kind: "Gateway", metadata: { name: "theirs" } },
      { apiVersion: "serving.knative.dev/v1", kind: "Service", metadata: { name: "theirs" } },
      { apiVersion: "apps/v1", kind: "Deployment", metadata: { name: "theirs" } },
    ]);
    expect(result.code).toBe(1);
    expect(errorsOf(result).map((line) => line.replace(/\S*all\.yaml:\d+: /, "@"))).toEqual([
      "error: HttpRoute/shop/kind: @kind: gateway.networking.k8s.io/v1 has no kind HttpRoute. Did you mean HTTPRoute?",
      "error: HTTPRoute/shop/group: @kind: gateway.networking.io/v1 has no kind HTTPRoute. HTTPRoute is in the group gateway.networking.k8s.io.",
      "error: HTTPRoute/shop/version: @apiVersion: HTTPRoute is served only as v1 and v1beta1",
      "error: Ingress/shop/gone: @kind: extensions/v1beta1 has no kind Ingress. Ingress is in the group networking.k8s.io.",
      "error: Servce/shop/core: @kind: v1 has no kind Servce. Did you mean Service?",
      "error: HTTPRoute/shop/field: @spec.rules[0].timeout: is not a known field",
      "error: HTTPRoute/shop/twice: @spec.rules[0].filters[0].requestHeaderModifier.remove[1]: repeats an earlier item",
      "error: Service/shop/port: @spec.ports[0].targetport: is not a known field",
      "error: HTTPRoute/shop/Upper: @metadata.name: must be up to 253 lower-case letters, digits, hyphens and dots",
      "error: Gateway/shop/tcp: @spec.listeners: hostname must not be specified for protocols ['TCP', 'UDP']",
    ]);
    expect(errorsOf(result)[0]).toContain("all.yaml:24: ");
  });

  test("passes the examples", async () => {
    const result = await runCommand(["translate", "--strict", "-f", "examples"]);
    expect([result.code, errorsOf(result)]).toEqual([0, []]);
  });

  test("judges by the CRDs that it is given", async () => {
    const asks = {
      type: "ExternalAuth",
      externalAuth: { protocol: "HTTP", backendRef: { name: "web", port: 8080 }, http: {} },
    };
    const objects = [site("a", to("web", "/", filters(asks)))];
    expect((await strict(objects)).code).toBe(0);
    const standard = (await findGatewayApiCrds("standard")).filter((file) => /_(gateways|httproutes)\./.test(file));
    expect(errorsOf(await strict(objects, ["--crds", ...standard]))[0]).toContain("externalAuth: is not a known field");
  });

  test("checks another project's kind by its CRD, and warns of a rule that it cannot evaluate", async () => {
    const rules = [{ rule: "isURL(self.link)" }, { rule: "self.size_ < 3", message: "is too large" }];
    const properties = { link: { type: "string" }, size_: { type: "integer" } };
    const spec = { type: "object", properties, "x-kubernetes-validations": rules };
    const versions = [
      { name: "v1", served: true, schema: { openAPIV3Schema: { type: "object", properties: { spec } } } },
    ];
    const crd = {
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "CustomResourceDefinition",
      metadata: { name: "things.example.com" },
      spec: { group: "example.com", names: { kind: "Thing" }, versions },
    };
    const thing = {
      apiVersion: "example.com/v1",
      kind: "Thing",
      metadata: { name: "a" },
      spec: { link: "a", size_: 3 },
    };
    const result = await strict([thing], ["--crds", save("crd.yaml", stringify(crd))]);
    expect(result.stderr).toContain('passed over a CRD\'s rule, "isURL(self.link)"');
    expect(errorsOf(result)).toEqual([
      expect.stringContaining("the CRDs that were given have no Gateway"),
      expect.stringContaining("spec: is too large"),
    ]);
  });

  test("fails without the CRDs, unless it is told to go without", async () => {
    const env = { WAKEGATE_GATEWAY_API_CRDS_PATH: save("none/empty", "") };
    expect(await strict([], [], env)).toMatchObject({ code: 2, stderr: expect.stringContaining("--no-crds") });
    expect((await strict([], ["--no-crds"], env)).code).toBe(0);
  });
});
