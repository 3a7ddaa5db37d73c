import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { marked } from "marked";
import { beforeAll, expect, test } from "vitest";
import { documentsOf } from "../../cli/input/documents.ts";
import { withEmulation } from "../../cli/local/emulation.ts";
import { routeTestSchema } from "../../cli/route-tests/schema.ts";
import { createLogger } from "../../cli/terminal/logger.ts";
import { DEFAULT_SETTINGS } from "../../core/common/settings.ts";
import { checkRevision } from "../../core/translate/index.ts";
import { fleetPolicySchema } from "../../functions/rollout/document.ts";
import { completions } from "./places.ts";

const ROOT = join(import.meta.dirname, "../..");

/** Other projects define these, so the emulation does not have their CRDs. */
const FOREIGN_KINDS = [
  "cert-manager.io/v1 Certificate",
  "cert-manager.io/v1 ClusterIssuer",
  "cert-manager.io/v1 Issuer",
  "monitoring.coreos.com/v1 PodMonitor",
];

/** No cluster holds these, so each is checked by what does read it. */
const OUTSIDE_CLUSTERS = {
  "wakegate.dev/v1alpha1 RouteTest": (value) => routeTestSchema.parse(value),
  "wakegate.dev/v1alpha1 FleetPolicy": (value) =>
    expect(checkRevision(fleetPolicySchema.parse(value).spec)).toEqual([]),
};

function examplesIn(file) {
  const found = [];
  marked.walkTokens(marked.lexer(readFileSync(join(ROOT, file), "utf8")), ({ type, lang, text }) => {
    if (type !== "code") return;
    const texts = /^ya?ml\b/.test(lang ?? "")
      ? [text]
      : [...text.matchAll(/<<-? ?['"]?(\w+)['"]?.*\n(apiVersion:[\s\S]*?)^\1$/gm)].map((match) => match[2]);
    for (const each of texts) found.push([`${file}, example ${found.length + 1}`, each]);
  });
  return found;
}

const EXAMPLES = [
  ...globSync(["README.md", "docs/**/*.md"], { cwd: ROOT }).flatMap(examplesIn),
  ...globSync("examples/**/*.yaml", { cwd: ROOT }).map((file) => [file, readFileSync(join(ROOT, file), "utf8")]),
];

let cluster;

beforeAll(async () => {
  const [started, finished] = [Promise.withResolvers(), Promise.withResolvers()];
  const interrupted = new AbortController().signal;
  const options = { settings: DEFAULT_SETTINGS, logger: createLogger("silent"), interrupted, progress() {} };
  const running = withEmulation(options, (emulation) => {
    started.resolve(emulation);
    return finished.promise;
  });
  ({ cluster } = await Promise.race([started.promise, running]));
  return () => {
    finished.resolve();
    return running;
  };
});

/** A dry run meets every check of the API server, and leaves nothing for the next example to clash with. */
async function apply(object) {
  const { namespace: name } = object.metadata;
  if (name) await cluster.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name } });
  await cluster.apply(object, { dryRun: true });
}

async function applyPart(part) {
  const refusals = [];
  for (const object of completions(part)) {
    try {
      return await apply(object);
    } catch (error) {
      refusals.push(error.message);
    }
  }
  throw new Error(`It fits no object of test/docs/places.ts:\n${refusals.join("\n")}`);
}

async function check(name, text) {
  const documents = [...documentsOf({ name, text })];
  expect(documents).not.toEqual([]);
  for (const { value } of documents) {
    const type = `${value.apiVersion} ${value.kind}`;
    if (FOREIGN_KINDS.includes(type)) expect(value.metadata.name).toBeTypeOf("string");
    else if (type in OUTSIDE_CLUSTERS) OUTSIDE_CLUSTERS[type](value);
    else await (value.apiVersion ? apply(value) : applyPart(value));
  }
}

test.each(EXAMPLES)("%s applies to the local emulation", check);

test("the example that needs the experimental CRDs is among them", () => {
  expect(EXAMPLES.map(([, text]) => text)).toContainEqual(expect.stringContaining("externalAuth:"));
});

test.each([
  ["a misspelt field", "compresion: { algorithms: [Gzip] }", "fits no object"],
  ["a wrong value", "filters: [{ type: ExternalAuth }]", "fits no object"],
  ["an annotation that is no string", "example.com/limit: 10", "fits no object"],
  ["a misspelt kind", "{ apiVersion: wakegate.dev/v1alpha1, kind: Policy, metadata: { name: a } }", "does not serve"],
  [
    "a foreign kind that is not listed",
    "{ apiVersion: cert-manager.io/v1, kind: Order, metadata: { name: a } }",
    "404",
  ],
])("%s is found", async (name, text, message) => {
  await expect(check(name, text)).rejects.toThrow(message);
});
