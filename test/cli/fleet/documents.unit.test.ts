import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { mistakeIn, readPolicies } from "../../../cli/fleet/documents.ts";
import { checkRevision } from "../../../core/translate/index.ts";
import { useFiles } from "../../support/files.ts";

const ROOT = join(import.meta.dirname, "../../..");
const { folder } = useFiles();
const path = join(folder, "p.yaml");
afterEach(() => vi.restoreAllMocks());

const policy = (name, more = "") => `apiVersion: wakegate.dev/v1alpha1
kind: FleetPolicy
metadata: {name: ${name}}
spec:
  defaults: {webSockets: false}
${more}`;

async function read(content) {
  await writeFile(path, content);
  return readPolicies([path]);
}
const namesIn = async (content) => (await read(content)).map(({ policy }) => policy.metadata.name);

test("several documents are read as Windows saves them, and other kinds are named and skipped", async () => {
  const warned = vi.spyOn(console, "error").mockImplementation(() => undefined);
  const text = [policy("a", "  waves:\n"), "", "kind: Gateway\n", policy("b"), policy("a")].join("---\n");
  expect(await namesIn(Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le"))).toEqual(["a", "b"]);
  expect(warned.mock.calls).toEqual([[`warning: ${path}: skipped what is no FleetPolicy: Gateway`]]);
});

test.each([
  [policy("a", "  selectr: env=prod"), ":6: spec.selectr: There is no such field."],
  [policy("a", "  selector:"), ":6: spec.selector: It is empty."],
  [policy("a", '  selector: ""'), ":6: spec.selector: Use key=value"],
  [policy("a", "  waves:\n    - percent: 5\n    - percent: 0"), ":8: spec.waves[1].percent: "],
  [policy("A"), ":3: metadata.name: Use up to 63"],
  [policy("a").replace("FleetPolicy", "Fleetpolicy"), ":2: kind: "],
  [policy("a").replace("kind: FleetPolicy\n", ""), ":1: kind: "],
  [`${policy("a")}---\n${policy("a", "  selector: env")}`, `:7: a is also at ${path}:1, with another spec`],
])("mistake %# names its file, line and field", async (text, message) => {
  await expect(read(text)).rejects.toMatchObject({
    name: "UsageError",
    message: expect.stringContaining(path + message),
  });
});

test("a file without a policy is refused", async () => {
  await expect(read("# nothing\n")).rejects.toThrow(`found no FleetPolicy in ${path}`);
});

test("a refusal by the admin API gets the line of its field", async () => {
  const [file] = await read(
    policy("a", "  enforced:\n    addresses:\n      allow:\n        - 10.0.0.0/8\n        - x"),
  );
  const message = "spec.enforced.addresses.allow[1]: It is no address.";
  expect(mistakeIn(file, message).message).toBe(`${path}:10: ${message}`);
  expect(mistakeIn(file, "too large").message).toBe(`${path}:1: too large`);
});

test("the example, and the manual's, are valid", async () => {
  const page = await readFile(join(ROOT, "docs/fleet-policies.md"), "utf8");
  const files = [
    ...(await readPolicies([join(ROOT, "examples/more/fleet-policy.yaml")])),
    ...(await read(/```yaml\n([^`]*)/.exec(page)[1])),
  ];
  expect(files.map(({ policy }) => checkRevision(policy.spec))).toEqual([[], []]);
});
