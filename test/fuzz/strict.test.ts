import * as fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { definitionKey, definitionsFor } from "../../cli/strict/definitions.ts";
import { violationsOf } from "../../cli/strict/refusals.ts";
import { nodesOf } from "../../cli/strict/schema.ts";
import { GROUP_OF_KIND, pluralOf } from "../../core/common/kinds.ts";
import { customResourceDefinitions } from "../../infra/manifests/crds.ts";
import { startTestControlPlane } from "../support/control-plane.ts";
import { SEED, sized } from "../support/soak.ts";
import { NAMESPACES, snapshots } from "./snapshots.ts";

const VALUES = [
  ...[
    "",
    "a",
    "A b",
    "*",
    "*.a.test",
    "/",
    "/a//b",
    "/a/../b",
    "1s",
    "0s",
    "2h",
    "é",
    "a".repeat(254),
    "10.0.0.1",
    "010.0.0.1",
    "::1",
    "x/y",
  ],
  ...[0, 1, -1, 1.5, 80, 301, 65_536, 2 ** 31, true, [], {}, ["a"], { a: "b" }, { "a/b/c": "d" }],
];

/** Makes one change somewhere in an object, with what its schema suggests or with what it does not. */
function mutate(object, schema, [where, how, which]) {
  const nodes = [...nodesOf(schema, object)].filter(([, , [first]]) => first === "spec");
  if (nodes.length === 0) return;
  const [node, value, path] = nodes[where % nodes.length];
  const parent = path.slice(0, -1).reduce((inner, step) => inner[step], object);
  const pick = (choices) => structuredClone(choices[which % choices.length]);
  const others = nodes.filter(([other]) => other.type === node.type).map(([, each]) => each);
  const absent = Object.entries(node.properties ?? {}).filter(([name]) => value?.[name] === undefined);
  const changes = [
    () => (Array.isArray(parent) ? parent.splice(path.at(-1), 1) : delete parent[path.at(-1)]),
    () => Object.assign(parent, { [path.at(-1)]: pick(VALUES) }),
    () => Object.assign(parent, { [path.at(-1)]: pick(node.enum ?? others) }),
    () => Array.isArray(parent) && parent.push(structuredClone(value)),
    () => absent.length > 0 && Object.assign(value, { [pick(absent)[0]]: pick(absent)[1].enum?.[0] ?? pick(VALUES) }),
  ];
  changes[how % changes.length]();
}

describe("beside a real API server", async () => {
  const cluster = await startTestControlPlane();
  afterAll(cluster.stop);

  test("it gives the same verdict on generated objects", { timeout: 600_000 }, async () => {
    await cluster.apply([
      ...customResourceDefinitions(),
      ...NAMESPACES.map((name) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name } })),
    ]);
    for (const { spec } of customResourceDefinitions()) {
      await expect
        .poll(() => cluster.request("GET", `/apis/${spec.group}/v1alpha1/${spec.names.plural}`), { timeout: 30_000 })
        .toBeDefined();
    }
    const originals = (await fc.sample(snapshots, { seed: SEED, numRuns: sized(8, 100) }))
      .flatMap(({ odd }) => odd)
      .filter(({ kind }) => /^(gateway\.|wakegate\.)/.test(GROUP_OF_KIND.get(kind)));
    const definitions = await definitionsFor(originals, undefined);
    const choices = await fc.sample(fc.tuple(...Array(3).fill(fc.noBias(fc.nat()))), {
      seed: SEED,
      numRuns: originals.length * 5,
    });
    const verdicts = { accepted: 0, refused: 0 };
    const differences = [];
    for (const [at, choice] of choices.entries()) {
      const object = JSON.parse(JSON.stringify(originals[at % originals.length]));
      const { apiVersion, kind, metadata } = object;
      mutate(object, definitions.get(definitionKey(object)).get(apiVersion.split("/")[1]), choice);
      const scope = metadata.namespace ? `/namespaces/${metadata.namespace}` : "";
      const path = `/apis/${apiVersion}${scope}/${pluralOf(kind)}?fieldValidation=Strict&dryRun=All`;
      const refusal = await cluster.request("POST", path, object).then(
        () => undefined,
        ({ message }) => message.slice(0, 500),
      );
      const violations = violationsOf(object, definitions);
      verdicts[refusal ? "refused" : "accepted"]++;
      if (Boolean(refusal) !== violations.length > 0) differences.push({ kind, refusal, violations });
    }
    console.log(verdicts);
    expect(differences).toEqual([]);
    expect(Math.min(verdicts.accepted, verdicts.refused)).toBeGreaterThan(choices.length / 5);
  });
});
