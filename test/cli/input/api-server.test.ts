import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { parseManifests } from "../../../cli/input/manifests.ts";
import { readSources } from "../../../cli/input/read-objects.ts";
import { install } from "../../../cli/install/install.ts";
import { connect } from "../../../cli/options/connect.ts";
import { readable } from "../../../core/translate/readable.ts";
import { parseManifests as asWritten } from "../../../infra/local/admin.ts";
import { customResourceDefinitions } from "../../../infra/manifests/crds.ts";
import { keyPair } from "../../support/certificates.ts";
import { startTestControlPlane } from "../../support/control-plane.ts";
import { useFiles } from "../../support/files.ts";
import { translated } from "../../support/fixtures.ts";
import { FILE_FORMS } from "./saved-forms.ts";

const { save } = useFiles();
let cluster;
beforeAll(async () => {
  cluster = await startTestControlPlane();
  await install((await connect({ kubeconfig: cluster.kubeconfigPath })).connection, customResourceDefinitions());
});
afterAll(() => cluster.stop());

describe("-f", () => {
  /** Without what only an object that exists can have. */
  async function translationOf(...paths) {
    const { objects, warnings } = parseManifests(await readSources(paths), "default");
    expect(warnings).toEqual([]);
    const assigned = new Set(["uid", "ownerReferences", "observedGeneration"]);
    return JSON.parse(JSON.stringify(readable(translated(objects))), (key, value) =>
      assigned.has(key) ? undefined : value,
    );
  }

  async function stored({ apiVersion, kind, metadata }) {
    const base = apiVersion === "v1" ? "/api/v1" : `/apis/${apiVersion}`;
    const { name, namespaced } = (await cluster.request("GET", base)).resources.find((each) => each.kind === kind);
    const scope = namespaced ? `/namespaces/${metadata.namespace ?? "default"}` : "";
    return cluster.request("GET", `${base}${scope}/${name}/${metadata.name}`);
  }

  test("omitted fields mean what the API server fills in, and its own output reads the same", async () => {
    const { chain, key } = await keyPair("web.test");
    const stringData = { "tls.crt": chain, "tls.key": key };
    const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "tls" }, stringData };
    const text = `${readFileSync(join(import.meta.dirname, "terse.yaml"), "utf8")}---\n${stringify(secret)}`;
    const written = asWritten(text);
    await cluster.apply(written);
    const items = await Promise.all(written.map(stored));

    const fromFile = await translationOf(save("terse.yaml", text));
    expect(fromFile.diagnostics.filter(({ severity }) => severity === "error")).toEqual([]);
    expect(Object.keys(fromFile.envoy)).toHaveLength(2);
    const list = { apiVersion: "v1", items, kind: "List", metadata: { resourceVersion: "" } };
    expect(await translationOf(save("stored.yaml", stringify(list, { compat: "yaml-1.1" })))).toEqual(fromFile);
  });

  test("a typed list, whose items have no kind, is read", async () => {
    const list = await cluster.request("GET", "/api/v1/namespaces?fieldSelector=metadata.name=default");
    expect(list.items[0].kind).toBeUndefined();
    expect(parseManifests([{ name: "list", text: JSON.stringify(list) }], "shop").objects).toMatchObject([
      { apiVersion: "v1", kind: "Namespace", metadata: { name: "default" } },
    ]);
  });
});

describe("--kubeconfig", () => {
  const original = () => parse(readFileSync(cluster.kubeconfigPath, "utf8"));
  const withUser = (user) => ({ ...original(), users: [{ name: original().users[0].name, user }] });

  async function userOf({ connection }) {
    const reply = await connection.fetch(`${connection.server}/apis/authentication.k8s.io/v1/selfsubjectreviews`, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: "{}",
    });
    return JSON.parse(await reply.text()).status.userInfo?.username;
  }

  async function tokenFor(name) {
    await cluster.apply({ apiVersion: "v1", kind: "ServiceAccount", metadata: { name } });
    return (await cluster.request("POST", `/api/v1/namespaces/default/serviceaccounts/${name}/token`, {})).status.token;
  }

  test.each(FILE_FORMS)("with %s signs in", async (_name, form) => {
    expect(await userOf(await connect({ kubeconfig: save("config", form(original())) }))).toBe("admin");
  });

  test("finds the files that it names beside itself", async () => {
    const { user } = original().users[0];
    save("near/pki/me.crt", atob(user["client-certificate-data"]));
    save("near/pki/me.key", atob(user["client-key-data"]));
    save("near/pki/ca.crt", cluster.ca);
    const config = withUser({ "client-certificate": "pki/me.crt", "client-key": "./pki/me.key", token: null });
    config.clusters[0].cluster = { server: new URL(cluster.server).host, "certificate-authority": "pki/ca.crt" };
    expect(await userOf(await connect({ kubeconfig: save("near/config", stringify(config)) }))).toBe("admin");
  });

  test("follows a token file as it is renewed", async () => {
    save("token", `${await tokenFor("first")}\r\n`);
    const user = await connect({ kubeconfig: save("config", stringify(withUser({ tokenFile: "token" }))) });
    expect(await userOf(user)).toBe("system:serviceaccount:default:first");
    save("token", await tokenFor("second"));
    expect(await userOf(user)).toBe("system:serviceaccount:default:second");
  });

  test("runs a credential plugin beside itself, and never quotes what a broken one prints", async () => {
    const token = await tokenFor("plugin");
    const kubeconfig = save("config", stringify(withUser({ exec: { command: "./plugin" } })));
    save("plugin", `#!/bin/sh\necho '${JSON.stringify({ status: { token } })}'\n`, { mode: 0o700 });
    expect(await userOf(await connect({ kubeconfig }))).toBe("system:serviceaccount:default:plugin");
    save("plugin", `#!/bin/sh\necho ${token}\n`);
    await expect(connect({ kubeconfig })).rejects.toThrow(
      /config: its credential plugin did not print an ExecCredential$/,
    );
  });
});
