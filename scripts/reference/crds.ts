import { customResourceDefinitions } from "../../infra/manifests/crds.ts";
import { fieldTable, NOTATION, type Schema } from "./fields.ts";
import { blocks, code, linkTo, prose } from "./markdown.ts";

interface Definition {
  group: string;
  scope: string;
  names: { kind: string; plural: string };
  versions: { name: string; schema: { openAPIV3Schema: Schema } }[];
}

/** A class's policy has the fields of a RoutePolicy, twice. */
function withoutRepeats(schema: Schema): Schema {
  const { policy } = schema.properties ?? {};
  if (!policy) return schema;
  const levels = Object.entries(policy.properties ?? {}).map(([name, { description }]) => [
    name,
    { type: "object", description },
  ]);
  return {
    ...schema,
    properties: { ...schema.properties, policy: { ...policy, properties: Object.fromEntries(levels) } },
  };
}

function section({ group, scope, names, versions }: Definition): string {
  return blocks(
    `## ${names.kind}`,
    ...versions.flatMap(({ name, schema: { openAPIV3Schema: root } }) => [
      `${prose(root.description ?? "")} ${scope}, in ${code(`${group}/${name}`)}.`,
      ...Object.entries(root.properties ?? {}).map(([part, schema]) =>
        fieldTable(withoutRepeats(schema), `In ${code(part)}`),
      ),
    ]),
  );
}

export function crdsPage(): string {
  const definitions = customResourceDefinitions().map(({ spec }) => spec as Definition);
  return blocks(
    "# Custom resources",
    `Wakegate's own kinds are ${definitions.map(({ names }) => linkTo(names.kind)).join(", ")}. ${NOTATION}`,
    ...definitions.map(section),
  );
}
