import { expect, test } from "vitest";
import { validate } from "../../cli/strict/validate.ts";

const faultsOf = (field, value) =>
  validate({ type: "object", properties: { field } }, { field: value }).map(
    ({ path, message }) => `${path.join(".")}: ${message}`,
  );

test("a nullable field may be of any type", () => {
  expect(faultsOf({ nullable: true, "x-kubernetes-preserve-unknown-fields": true }, 1)).toEqual([]);
});

test("a field may be named nullable", () => {
  const schema = { type: "object", properties: { nullable: { type: "string" } } };
  expect(faultsOf(schema, { nullable: 1 })).toEqual(["field.nullable: must be string"]);
});

test.each([
  [false, []],
  [true, ["field: must be > 1"]],
])("a minimum is judged with exclusiveMinimum: %s", (exclusiveMinimum, faults) => {
  expect(faultsOf({ type: "integer", minimum: 1, exclusiveMinimum }, 1)).toEqual(faults);
});

test("an embedded resource has a type and metadata that its schema does not list", () => {
  const schema = { type: "object", "x-kubernetes-embedded-resource": true, properties: { spec: { type: "object" } } };
  const pod = { apiVersion: "v1", kind: "Pod", metadata: { name: "a" }, spec: {}, sepc: {} };
  expect(faultsOf(schema, pod)).toEqual(["field.sepc: is not a known field"]);
});
