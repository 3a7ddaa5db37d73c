import { spawnSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { parseManifests } from "../../cli/input/manifests.ts";
import { readSources } from "../../cli/input/read-objects.ts";
import { keyPair, tlsSecret } from "../support/certificates.ts";
import { useFiles } from "../support/files.ts";
import { gateway, https, service, site, to } from "../support/fixtures.ts";

const { folder, save } = useFiles();

const pair = await keyPair("a.test");
const objects = [gateway([https("tls", "a.test")]), tlsSecret("tls", pair), service("web"), site("a", to("web"))];
const documents = (all) => all.map((object) => stringify(object)).join("---\n");
const yaml = documents(objects);
const load = async (...paths) => parseManifests(await readSources(paths), "shop");
const utf16 = (text) => Buffer.from(text, "utf16le");

describe("reading", () => {
  test.each([
    ["CRLF", yaml.replaceAll("\n", "\r\n")],
    ["a byte-order mark", `\ufeff${yaml}`],
    ["UTF-16", utf16(`\ufeff${yaml}`)],
    ["big-endian UTF-16 without a mark", utf16(yaml).swap16()],
    ["a Windows-1252 comment", Buffer.from(`# café\n${yaml}`, "latin1")],
    ["a JSON List", JSON.stringify({ apiVersion: "v1", kind: "List", items: objects }, undefined, "\t")],
    ["a JSON array", JSON.stringify(objects)],
    ["empty documents", `---\n# nothing\n---\n${yaml}---\n`],
    ["unrelated kinds", `${yaml}---\napiVersion: serving.knative.dev/v1\nkind: Service\n---\nreplicas: 2\n`],
    ["no namespaces", yaml.replaceAll("  namespace: shop\n", "")],
    ["keys without values", yaml.replaceAll("metadata:\n", "status:\nmetadata:\n  labels:\n")],
    [
      "stringData",
      documents(
        objects.with(1, { ...objects[1], data: undefined, stringData: { "tls.crt": pair.chain, "tls.key": pair.key } }),
      ),
    ],
  ])("%s gives the same objects", async (name, content) => {
    expect((await load(save(`${name}.yaml`, content))).objects).toEqual(objects);
  });

  test("a folder is read recursively, once, without its hidden and other files", async () => {
    const first = save("tree/a.yml", documents(objects.slice(0, 2)));
    save("tree/deep/er/b.YAML", documents(objects.slice(2)));
    save("tree/README.md", "a: [");
    save("tree/.git/x.yaml", "a: [");
    symlinkSync(join(folder, "tree"), join(folder, "tree/loop"));
    expect(await load(join(folder, "tree"), first)).toEqual({ objects, warnings: [] });
  });

  test("a later copy of an object replaces the earlier one, with a warning", async () => {
    const changed = service("web", { clusterIP: "None" });
    const loaded = await load(save("twice.yaml", documents([service("web"), changed])));
    expect(loaded).toEqual({
      objects: [changed],
      warnings: [expect.stringMatching(/twice.yaml:11: Service\/shop\/web replaces .*twice.yaml:1$/)],
    });
  });

  test.each([
    ["a: 1\nb: [\nc: 2\n", /broken.yaml:3: Flow sequence/],
    ["a: 1\n---\nb: 1\nb: 2\n", /broken.yaml:4: Map keys must be unique/],
    ["a: *nowhere\n", /broken.yaml:1: Unresolved alias/],
    ["---\n---\nkind: Service\nmetadata: {name: a}\n", /broken.yaml:3: apiVersion: Missing/],
    [
      "apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: Service, metadata: {}}\n",
      /broken.yaml:4: Service: metadata.name/,
    ],
    ["apiVersion: v1\nkind: HTTPRoute\n", /broken.yaml:1: .*needs apiVersion gateway/],
    ["ab\0\0c", /broken.yaml: it is not UTF-8 or UTF-16 text/],
  ])("broken file %j gets its name, line and cause", async (content, message) => {
    await expect(load(save("broken.yaml", content))).rejects.toMatchObject({
      name: "UsageError",
      message: expect.stringMatching(message),
    });
  });
});

describe("the command", () => {
  const bin = join(import.meta.dirname, "../../cli/bin.js");
  const run = (input, ...flags) =>
    spawnSync(process.execPath, [bin, "translate", "-f", "-", ...flags], { input, encoding: "utf8" });

  test("prints the same result as YAML and JSON, with no private key in any form", () => {
    const { status, stdout, stderr } = run(yaml);
    expect([status, stderr]).toEqual([0, ""]);
    const result = JSON.parse(run(yaml, "-o", "json").stdout);
    expect(parse(stdout)).toEqual(result);
    expect(result.envoy["shop/edge"].secrets[0].tls_certificate).toEqual({
      certificate_chain: { inline_string: pair.chain },
      private_key: "[redacted]",
    });
    expect(new Set(Object.values(result.objects.find(({ kind }) => kind === "Secret").data))).toEqual(
      new Set(["[redacted]"]),
    );
    expect(stdout).not.toContain(pair.key.split("\n")[2]);
  });

  test("reports mistakes, and fails on them only with --strict", () => {
    const input = documents([gateway(), site("a", to("absent"))]);
    expect(run(input)).toMatchObject({
      status: 0,
      stderr: "error: HTTPRoute/shop/a: Service shop/absent does not exist.\n",
    });
    expect(run(input, "--strict").status).toBe(1);
  });

  test("refuses a missing file in one line", () => {
    expect(run("", "-f", "absent.yaml")).toMatchObject({
      status: 2,
      stdout: "",
      stderr: "wakegate: cannot read absent.yaml: no such file or folder\n",
    });
  });
});
