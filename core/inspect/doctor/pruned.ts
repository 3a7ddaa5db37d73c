import { type FieldPath, lostFieldsOf } from "../../common/dropped-fields.ts";
import { type Fields, isFields, type KubeObject, objectKey } from "../../common/kube-object.ts";
import { NETWORKING_GROUP } from "../../common/names.ts";
import { counted } from "../../common/phrases.ts";
import { fieldPath } from "../../common/problem.ts";
import { CRDS } from "../../kube/builtin.ts";
import type { Connection } from "../../kube/http.ts";
import { list } from "../../kube/list.ts";
import { get } from "../../kube/objects.ts";
import type { Resource } from "../../kube/resource.ts";
import { ownDefinitions } from "../../reconcile/crds.ts";
import { checksOf, listed, UPGRADE } from "./checks.ts";
import { schemaOf } from "./differences.ts";
import type { Check } from "./schema.ts";

const { warning, failed } = checksOf("crds");
const MOST_OBJECTS = 8;

function isIn(schema: Fields, [step, ...rest]: FieldPath): boolean {
  if (step === undefined) return true;
  const { items, properties, additionalProperties } = schema;
  const named = isFields(properties) && Object.hasOwn(properties, step) ? properties[step] : additionalProperties;
  const inner = typeof step === "number" ? items : named;
  return isFields(inner) ? isIn(inner, rest) : schema["x-kubernetes-preserve-unknown-fields"] === true;
}

interface Loss {
  object: string;
  fields: FieldPath[];
}

async function lossesOf(connection: Connection, resource: Resource): Promise<Loss[]> {
  const keep = (object: KubeObject): KubeObject => {
    const { name, namespace } = object.metadata;
    return { ...resource, metadata: { name, namespace }, fields: lostFieldsOf(object) };
  };
  const { items } = await list(connection, resource, { keep });
  return items
    .map((item) => ({ object: objectKey(item), fields: item.fields as FieldPath[] }))
    .filter(({ fields }) => fields.length > 0);
}

/** Finds the objects that lost a field on the way in. Upgrading a CRD does not bring one back. */
export async function checkPruned(connection: Connection, served: Resource[]): Promise<Check[]> {
  const definitions = ownDefinitions();
  async function checkKind(resource: Resource): Promise<Check[]> {
    const losses = await lossesOf(connection, resource);
    const [group, version] = resource.apiVersion.split("/");
    const wanted = definitions.find(({ metadata }) => metadata.name === `${resource.plural}.${group}`);
    const live = wanted && losses.length > 0 ? await get<KubeObject>(connection, CRDS, wanted.metadata) : undefined;
    const has = (crd: KubeObject | undefined, path: FieldPath): boolean => !!crd && isIn(schemaOf(crd, version), path);
    return losses.map(({ object, fields }) => {
      const message = `${object} was applied with ${listed(fields.map(fieldPath))}, but does not have that, so it has no effect.`;
      if (live && fields.some((path) => has(wanted, path) && !has(live, path)))
        return failed(`${message} The installed CRD dropped it.`, `${UPGRADE}, and then apply the object again.`);
      if (fields.every((path) => has(wanted, path)))
        return warning(`${message} An older CRD dropped it, or it was removed since.`, "Apply the object again.");
      const source = wanted ? "Wakegate's reference" : "the installed version and channel of the Gateway API";
      return warning(message, `Check the field against ${source}, and apply the object again.`);
    });
  }
  // The built-in kinds leave out empty values, which would look like losses.
  const custom = served.filter(({ apiVersion }) => !apiVersion.startsWith(`${NETWORKING_GROUP}/`));
  const all = (await Promise.all(custom.map(checkKind))).flat();
  const found = [
    ...all.filter(({ status }) => status === "failed"),
    ...all.filter(({ status }) => status !== "failed"),
  ];
  if (found.length <= MOST_OBJECTS) return found;
  const more = `${counted(found.length - MOST_OBJECTS, "more object")} lost fields in the same way.`;
  return [...found.slice(0, MOST_OBJECTS), warning(more, "Mend those above, and run this again.")];
}
