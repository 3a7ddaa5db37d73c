import { describe, expect, test } from "vitest";
import { DEFAULT_SETTINGS } from "../../../../core/common/settings.ts";
import { trafficTable } from "../../../../core/traffic/table.ts";
import { feature, narrowestWins } from "../../../../core/translate/features/feature.ts";
import { FEATURES } from "../../../../core/translate/features/index.ts";
import { render, report, resolve } from "../../../../core/translate/index.ts";
import { gateway, NOW, service, site, to } from "../../../support/fixtures.ts";
import { policy } from "../../../support/policies.ts";

function outcomeOf(spec) {
  const objects = [gateway(), service("web"), site("shop", to("web")), policy("it", "HTTPRoute/shop", spec)];
  const rendering = render(resolve({ objects, offline: true }, DEFAULT_SETTINGS));
  const [[, [rule]]] = trafficTable(rendering).gateways[0].listeners[0].hosts;
  return { to: rule.to, messages: report(rendering, { now: NOW }).diagnostics.map(({ message }) => message) };
}

describe.each(FEATURES)("$field", ({ field, whenInvalid, schema }) => {
  test(`with a value that cannot be read, is named and does as it says: ${whenInvalid}`, () => {
    expect(outcomeOf({ [field]: [["nonsense"]] })).toEqual({
      to: whenInvalid === "close" ? "a 500 response" : "shop/web:8080",
      messages: [expect.stringContaining(`spec.${field}`)],
    });
  });

  test("has a field of its own, and a description for the reference", () => {
    expect(FEATURES.filter((each) => each.field === field)).toHaveLength(1);
    expect(schema.description).toMatch(/\.$/);
  });
});

test("a mistake in another field closes the targets of a policy that has a guard", () => {
  expect(outcomeOf({ addresses: { deny: ["192.0.2.1"] }, webSockets: "no" }).to).toBe("a 500 response");
});

test.each([
  ["a refusal", { envoy: { refusal: (isOn) => (isOn ? { when: {}, status: 405 } : undefined) } }, [true, false]],
  ["a filter", { envoy: { filters: { access: (isOn) => (isOn ? [{}] : []) } } }, [true, false]],
  ["a guard of another kind", { envoy: {}, whenInvalid: "close" }, [true, true]],
  ["neither", { envoy: { route: () => ({}) } }, [undefined, undefined]],
])("a feature with %s holds for other spellings of a path, or not, without saying so", (_name, parts, restricts) => {
  const made = feature({ field: "made", whenInvalid: "ignore", merge: narrowestWins, ...parts });
  expect([true, false].map((value) => made.of(value).made.restricts)).toEqual(restricts);
});
