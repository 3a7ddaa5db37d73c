import { expect, test } from "vitest";
import { parseManifests } from "../../../cli/input/manifests.ts";
import { judgeOffline, plan } from "../../../cli/route-tests/results.ts";
import { withStandIns } from "../../../cli/route-tests/stand-ins.ts";
import { parseTests } from "../../../cli/route-tests/suites.ts";
import { DEFAULT_SETTINGS as settings } from "../../../core/common/settings.ts";
import { openSubject } from "../../../core/inspect/subject/open.ts";

const SUITE = `apiVersion: wakegate.dev/v1alpha1
kind: RouteTest
metadata: { name: shop }
spec:
  tests:
    - request:
        url: http://shop.example/
      expect:
        status: 404
`;
const parse = (text) => parseTests([{ name: "t.yaml", text }], "default");

test.each([
  ["status: 404", "stauts: 404", "t.yaml:9: spec.tests[0].expect.stauts: There is no such field."],
  ["status: 404", "{}", "t.yaml:9: spec.tests[0].expect: It expects nothing."],
  ["status: 404", "", "t.yaml:8: spec.tests[0].expect: It is empty."],
  ["status: 404", "backend:", "t.yaml:9: spec.tests[0].expect.backend: "],
  ["status: 404", 'host: ""', "t.yaml:9: spec.tests[0].expect.host: Must not be empty"],
  ["status: 404", "responseHeaders: {}", "t.yaml:9: spec.tests[0].expect.responseHeaders: Must name a header"],
  ["status: 404", "responseHeaders: { age: 1.10 }", "responseHeaders.age: Must be a string in quotes"],
  ["status: 404", "backends: { shop: 0 }", "t.yaml:9: spec.tests[0].expect.backends: Must give some backend a weight"],
  ["status: 404", "{ backend: a, backends: { a: 1 } }", "Give backend or backends, not both"],
  [/ {6}expect:.*/s, "", "t.yaml:6: spec.tests[0].expect: It is missing."],
  ["expect:", "expects:", "spec.tests[0].expects: There is no such field."],
  ["http://", "", "t.yaml:7: spec.tests[0].request.url: Must be an http or https URL"],
  [
    "example/\n",
    'example/\n        headers: { Content-Length: "9" }\n',
    "t.yaml:8: spec.tests[0].request.headers: A test sends no body",
  ],
  [/tests:.*/s, "tests: []", "t.yaml:5: spec.tests: It holds no test"],
  [/tests:.*/s, "tests:", "t.yaml:5: spec.tests: It is empty."],
  ["RouteTest", "RuoteTest", "t.yaml:2: kind: Must be RouteTest"],
  [/.*spec:\n/s, "", "t.yaml:1: apiVersion: Must be wakegate.dev/v1alpha1"],
])("%s written as %j is a mistake with its line", (right, wrong, message) => {
  expect(() => parse(SUITE.replace(right, wrong))).toThrow(message);
});

const gateway = (name) => `---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: ${name} }
spec: { gatewayClassName: wakegate, listeners: [{ name: http, protocol: HTTP, port: 80 }] }
`;

const PATCHES = `---
apiVersion: wakegate.dev/v1alpha1
kind: ProxyProfile
metadata: { name: wakegate, namespace: wakegate-system }
spec:
  patches: [{ type: HttpConnectionManager, operations: [{ op: add, path: /via, value: edge }] }]
`;

async function judge(text) {
  const { objects } = await withStandIns(parseManifests([{ name: "t.yaml", text }], "default").objects, settings);
  const inspected = await (await openSubject({ settings, now: Date.now }))(objects);
  return judgeOffline(plan(parse(text)[0], inspected)).verdict;
}

const withField = (field) => SUITE.replace("spec:", `spec:\n  ${field}`);

test("of two Gateways with the same claim to a request, one must be named", async () => {
  const gateways = gateway("inner") + gateway("outer");
  await expect(judge(SUITE + gateways)).rejects.toThrow(
    "t.yaml:6: the request could come to default/inner or default/outer",
  );
  expect(await judge(withField("gateway: default/outer") + gateways)).toBe("passed");
});

test("a class's patches leave a test undecided, unless it assumes that they change nothing", async () => {
  const patched = gateway("edge") + PATCHES;
  expect(await judge(SUITE + patched)).toBe("undecided");
  expect(await judge(withField("assume: [ChecksPass]") + patched)).toBe("undecided");
  expect(await judge(withField("assume: [PatchesChangeNothing]") + patched)).toBe("passed");
});

test("a URL of `wakegate local` comes to the listener that its explanation names", async () => {
  expect(await judge(SUITE.replace("shop.example", "localhost:8080") + gateway("edge"))).toBe("passed");
});
