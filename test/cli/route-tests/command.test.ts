import { spawn } from "node:child_process";
import { once } from "node:events";
import { globSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCommand } from "../../support/command.ts";
import { useFiles } from "../../support/files.ts";

const ROOT = join(import.meta.dirname, "../../..");
const DEMO = globSync(join(ROOT, "examples/*.yaml"));
const EXAMPLE = [...DEMO, join(ROOT, "examples/tests")];
const SHOP = ["manifests.yaml", "tests.yaml"].map((name) => join(import.meta.dirname, name));
const MODES = [
  ["offline", [], 0],
  ["live", ["--live"], 1],
];

const { folder } = useFiles();

const run = (files, flags = [], env = {}) => runCommand(["test", "-f", ...files, ...flags], env);

function suite(tests) {
  const path = join(mkdtempSync(join(folder, "suite-")), "tests.json");
  const metadata = { name: "suite" };
  writeFileSync(
    path,
    JSON.stringify({ apiVersion: "wakegate.dev/v1alpha1", kind: "RouteTest", metadata, spec: { tests } }),
  );
  return path;
}

const HOME = { request: { url: "http://demo.example/" }, expect: { backend: "hello" } };

test.each(MODES)("the example passes %s, and leaves nothing", { timeout: 300_000 }, async (_, flags) => {
  const TMPDIR = mkdtempSync(join(folder, "tmp-"));
  const { code, stdout, stderr } = await run(EXAMPLE, [...flags, "--require-coverage"], { TMPDIR });
  expect(stdout, stderr).toContain("\n3 passed. Rules covered: 2 of 2.\n");
  expect(code).toBe(0);
  expect(readdirSync(TMPDIR)).toEqual([]);
});

test.each(MODES)(
  "%s, each test of a team's manifests ends as its suite says",
  { timeout: 300_000 },
  async (_, flags, column) => {
    const { code, stdout, stderr } = await run(SHOP, [...flags, "-o", "json"]);
    expect(stdout, stderr).not.toBe("");
    const { tests, coverage } = JSON.parse(stdout);
    expect(tests).toHaveLength(37);
    expect(tests.filter(({ suite, verdict }) => verdict !== suite.split(" ")[column])).toEqual([]);
    // The second is asked for, but only over plain HTTP, which it redirects.
    expect(coverage.uncovered).toMatchObject([
      { object: "HTTPRoute/shop/shop", rule: "spec.rules[6]" },
      { object: "Ingress/blog/blog", rule: "spec.rules[0].http.paths[1]" },
    ]);
    expect(code).toBe(1);
  },
);

test("a failure is explained, on the screen and in JUnit XML", async () => {
  const report = join(folder, "new/junit.xml");
  const { stdout, stderr } = await run(SHOP, ["--junit", report]);
  expect(stderr).toContain("note: Secret/shop/shop-tls is not in the files");
  const xml = readFileSync(report, "utf8");
  for (const text of [stdout, xml]) {
    expect(text).toMatch(/tests\.yaml:\d+\n *backend: expected cart, but the result is 500/);
    expect(text).toContain("Problem   HTTPRoute/shop/shop: Service shop/crat does not exist.");
  }
  expect(stdout).toMatch(/^HTTPRoute\/shop\/shop +spec\.rules\[6\] +host \*, prefix \/untested$/m);
  expect(stdout).toContain("13 passed, 16 failed, 7 undecided, 1 skipped. Rules covered: 9 of 11.");
  expect(xml).toContain('<testsuites name="wakegate test" tests="37" failures="16" errors="7" skipped="1">');
  expect(xml).toContain('name="a Service\'s name has a &#60;typo&#62; &#38; &#34;more&#34;"');
  expect(["<failure ", "<error ", "<skipped "].map((tag) => xml.split(tag).length - 1)).toEqual([16, 7, 1]);
});

test.each([
  ["an uncovered rule", 0, [HOME], []],
  ["an uncovered rule, with --require-coverage", 1, [HOME], ["--require-coverage"]],
  ["an undecided test", 3, [HOME, { ...HOME, expect: { responseHeaders: { date: "today" } } }], []],
  ["a skipped test", 0, [HOME, { ...HOME, liveOnly: true }], []],
  ["only skipped tests", 3, [{ ...HOME, liveOnly: true }], []],
  ["an unknown Gateway", 2, [{ ...HOME, gateway: "default/none" }], []],
])("%s exits with %i", async (_, code, tests, flags) => {
  expect((await run([...DEMO, suite(tests)], flags)).code).toBe(code);
});

test("tests without manifests, and manifests without tests, are mistakes", async () => {
  expect(await run(DEMO)).toMatchObject({ code: 2, stderr: expect.stringContaining("found no RouteTest") });
  expect(await run([suite([HOME])])).toMatchObject({ code: 2, stderr: expect.stringContaining("found no manifest") });
});

test("a failure still fails when the reader has closed the pipe", async () => {
  const child = spawn(process.execPath, [join(ROOT, "cli/bin.js"), "test", "-f", ...SHOP], {
    stdio: ["ignore", "pipe", "ignore"],
  });
  child.stdout.destroy();
  expect(await once(child, "close")).toEqual([1, null]);
});
