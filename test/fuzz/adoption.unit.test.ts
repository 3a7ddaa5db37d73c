import * as fc from "fast-check";
import { expect, test } from "vitest";
import { ingress, ingressClass } from "../core/translate/inputs/ingress/fixtures.ts";
import { memoryCluster } from "../core/translate/proxy/memory-cluster.ts";
import { profile } from "../core/translate/proxy/world.ts";
import { service } from "../support/fixtures.ts";

const NAMES = ["nginx", "wakegate", "constructor", "a.b"];
const name = fc.constantFrom(...NAMES);
const maybe = (values) => fc.option(values, { nil: undefined });
const STATUS = { loadBalancer: { ingress: [{ hostname: "old.test" }] } };

const adoption = fc.record({
  class: fc.oneof({ weight: 9, arbitrary: name }, { weight: 1, arbitrary: fc.string() }),
  mode: fc.constantFrom("Shadow", "TakeOver"),
  aliases: maybe(fc.array(fc.oneof(name, fc.constant("__proto__")), { maxLength: 3 })),
  withoutClass: maybe(fc.boolean()),
});
const classNamed = (className: string) =>
  fc
    .record({ isOurs: fc.boolean(), isDefault: fc.boolean(), uses: maybe(fc.constantFrom("p0", "p1", "missing")) })
    .map(({ isOurs, isDefault, uses }) =>
      ingressClass(
        className,
        {
          ...(!isOurs && { controller: "k8s.io/ingress-nginx" }),
          parameters: uses && { apiGroup: "wakegate.dev", kind: "ProxyProfile", namespace: "infra", name: uses },
        },
        { annotations: { "ingressclass.kubernetes.io/is-default-class": `${isDefault}` } },
      ),
    );
const INGRESSES = [...NAMES, undefined].map((ingressClassName, at) => ({
  ...ingress(`app${at}`, { ingressClassName }),
  status: STATUS,
}));

test("however classes adopt each other, each Ingress has one proxy at most, in any order of the objects", async () => {
  const classes = fc.tuple(...NAMES.map((each) => maybe(classNamed(each))));
  const property = fc.property(fc.tuple(adoption, adoption), classes, (adoptions, some) => {
    const profiles = adoptions.map((adopt, at) => profile({ ingress: { adopt } }, "infra", `p${at}`));
    const objects = [service("web"), ...profiles, ...some.filter(Boolean), ...INGRESSES];
    const outcomeOf = (given) => {
      const cluster = memoryCluster(given);
      const { diagnostics, dependencies } = cluster.pass();
      const holders = INGRESSES.map(({ metadata }) => cluster.holders(`${metadata.name}.test`).length);
      const kept = INGRESSES.map(({ metadata }) => cluster.get(`Ingress/shop/${metadata.name}`).status === STATUS);
      return { diagnostics, dependencies, holders, kept };
    };
    const outcome = outcomeOf(objects);
    expect(outcomeOf(objects.toReversed())).toEqual(outcome);
    expect(Math.max(...outcome.holders)).toBeLessThanOrEqual(1);
    // What is not served keeps the other controller's address.
    expect(outcome.kept.filter((isKept, at) => !isKept && outcome.holders[at] === 0)).toEqual([]);
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});
