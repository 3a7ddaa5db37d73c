import * as z from "zod";
import { uniqueBy } from "../../core/common/collections.ts";
import { messageOf } from "../../core/common/error-message.ts";
import { isReadByTranslate, pluralOf } from "../../core/common/kinds.ts";
import { groupOf, type KubeObject } from "../../core/common/kube-object.ts";
import { GATEWAY_GROUP, WAKEGATE_GROUP } from "../../core/common/names.ts";
import { isProblem, parseOr } from "../../core/common/problem.ts";
import { ownDefinitions } from "../../core/reconcile/crds.ts";
import { findGatewayApiCrds } from "../../infra/programs/gateway-api-crds.ts";
import { parseManifests } from "../input/manifests.ts";
import { readSources } from "../input/read-objects.ts";
import { UsageError } from "../terminal/errors.ts";
import { builtInSchemas, METADATA } from "./built-in.ts";
import type { Schema } from "./schema.ts";

/** By `kind.group`, and then by each version that is served. */
export type Definitions = ReadonlyMap<string, ReadonlyMap<string, Schema>>;

type Type = Pick<KubeObject, "apiVersion" | "kind">;

export const definitionKey = ({ apiVersion, kind }: Type): string => `${kind}.${groupOf(apiVersion)}`;

const crdSchema = z.object({
  spec: z.object({
    group: z.string(),
    names: z.object({ kind: z.string() }),
    versions: z.array(
      z.object({
        name: z.string(),
        served: z.boolean(),
        schema: z.object({ openAPIV3Schema: z.custom<Schema>(Boolean) }),
      }),
    ),
  }),
});

function definitionOf(crd: KubeObject): [string, Map<string, Schema>] {
  const parsed = parseOr(crdSchema, crd, "Invalid");
  if (isProblem(parsed)) throw new UsageError(`the CRD ${crd.metadata.name} is not valid: ${parsed.message}`);
  const { group, names, versions } = parsed.spec;
  const served = versions
    .filter(({ served }) => served)
    .map(({ name, schema: { openAPIV3Schema: root } }) => {
      // The API server adds these to every schema.
      const properties = { ...root.properties, apiVersion: {}, kind: {}, metadata: METADATA };
      return [name, { ...root, properties }] as const;
    });
  return [`${names.kind}.${group}`, new Map(served)];
}

async function readCrds(paths: string[]): Promise<KubeObject[]> {
  const { objects } = parseManifests(await readSources(paths), "", ({ kind }) => kind === "CustomResourceDefinition");
  if (objects.length === 0) throw new UsageError(`found no CustomResourceDefinition in ${paths.join(", ")}`);
  return objects;
}

/** Only those of these kinds, since all of them take seconds to parse. */
async function gatewayApiCrds(kinds: readonly string[]): Promise<KubeObject[]> {
  if (kinds.length === 0) return [];
  const files = await findGatewayApiCrds("experimental").catch((error: unknown) => {
    throw new UsageError(`${messageOf(error)}\nOr name your cluster's CRDs with --crds, or go without with --no-crds.`);
  });
  return readCrds(files.filter((file) => kinds.some((kind) => file.endsWith(`_${pluralOf(kind)}.yaml`))));
}

/** What these objects are judged by. CRDs at `paths` take the place of the Gateway API's, and of Wakegate's namesakes. */
export async function definitionsFor(objects: readonly Type[], paths: string[] | undefined): Promise<Definitions> {
  const types = uniqueBy(objects.filter(isReadByTranslate), definitionKey);
  const isIn =
    (group: string) =>
    ({ apiVersion }: Type): boolean =>
      groupOf(apiVersion) === group;
  const crds = paths
    ? await readCrds(paths)
    : await gatewayApiCrds(types.filter(isIn(GATEWAY_GROUP)).map(({ kind }) => kind));
  const builtIn = types.filter((type) => !isIn(GATEWAY_GROUP)(type) && !isIn(WAKEGATE_GROUP)(type));
  return new Map([
    ...builtIn.map((type) => [definitionKey(type), builtInSchemas(type.kind)] as const),
    ...[...ownDefinitions(), ...crds].map(definitionOf),
  ]);
}
