import { expect, test } from "vitest";
import { stringify } from "yaml";
import { parseManifests } from "../../../cli/input/manifests.ts";
import { readSources } from "../../../cli/input/read-objects.ts";
import { yamlDocuments } from "../../../functions/yaml/documents.ts";
import { useFiles } from "../../support/files.ts";
import { gateway, service, site, to } from "../../support/fixtures.ts";
import { FILE_FORMS } from "./saved-forms.ts";

const { save } = useFiles();
const objects = [gateway(), service("web"), site("a", to("web"))];
const load = async (content) => parseManifests(await readSources([save("in.yaml", content)]), "shop");

test.each(FILE_FORMS)("a List with %s gives the same objects", async (_name, form) => {
  expect(await load(form({ apiVersion: "v1", kind: "List", items: objects }))).toEqual({ objects, warnings: [] });
});

test.each([
  ["files with byte-order marks", (object) => `\ufeff---\n${stringify(object)}`],
  ["JSON files", (object) => `${JSON.stringify(object, undefined, 2)}\n`],
  ["JSON lines", (object) => `${JSON.stringify(object)}\r\n`],
])("%s, joined by cat, give the same objects", async (_name, form) => {
  expect(await load(objects.map(form).join(""))).toEqual({ objects, warnings: [] });
});

test.each([
  ["[yes, Off, 'on']", [true, false, "on"]],
  ["[0644, -010, 0x1F, 10_000]", [420, -8, 31, 10_000]],
  ["%YAML 1.1\n---\n[2026-01-02, 1:30]", ["2026-01-02", "1:30"]],
  ["[&a {b: 1, c: 1}, {<<: *a, c: 2}]", [1, 2].map((c) => ({ b: 1, c }))],
])("%j means what it does to kubectl", (text, value) => {
  expect([...yamlDocuments(text, 100)].map((document) => document.value)).toEqual([value]);
});

test.each([
  ["a: 1\nb: 'x\nc: 1\nd: 1\n", /in.yaml:2: Missing closing 'quote$/],
  ["a: 1\nb: {{ .Values.b }}\n", /in.yaml:2: .*a template that was not rendered/],
  ["spec:\n\u00a0\u00a0a: 1\n", /in.yaml:2: Indented with no-break spaces/],
  ["```yaml\na: 1\n```\n", /in.yaml:1: .*Remove the Markdown fence$/],
  ['// mine\n{"a": 1,\n"b": 2}', /in.yaml:1: .*A comment starts with #$/],
  ["a:\u00a01\nb: 2\n", /in.yaml:1: .*no-break space/],
  ["# a comment\n]\n", /in.yaml:2: Unexpected flow-seq-end/],
  ['{"a": 1}\n{"a": 1}\n{"a" 1 "b": 2}\n', /in.yaml:3: /],
  ["apiVersion: v1\nkind: Service\nmetadata: {name: a, labels: {b: yes}}", /in.yaml:1: .*labels.b: .*put it in quotes/],
])("%j gets its name, line and cause", async (text, message) => {
  await expect(load(text)).rejects.toMatchObject({ name: "UsageError", message: expect.stringMatching(message) });
});
