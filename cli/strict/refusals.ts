import { isReadByTranslate } from "../../core/common/kinds.ts";
import { type KubeObject, refOf } from "../../core/common/kube-object.ts";
import { isLabelValue, isQualifiedName, isSubdomain } from "../../core/common/name-formats.ts";
import { namespaceName } from "../../core/common/names.ts";
import { clip, fieldPath } from "../../core/common/problem.ts";
import type { Diagnostic } from "../../core/translate/model/translation.ts";
import { namespaceFor } from "../input/manifests.ts";
import { whyMistyped } from "../input/types.ts";
import type { Written } from "../input/written.ts";
import { type Definitions, definitionKey, definitionsFor } from "./definitions.ts";
import type { Violation } from "./schema.ts";
import { validate } from "./validate.ts";

const MOST_PER_OBJECT = 20;
const MOST_ANNOTATION_BYTES = 256 * 1024;

function metadataViolations({ kind, metadata }: KubeObject): Violation[] {
  const { name, namespace, labels = {}, annotations = {} } = metadata;
  const unless = (isValid: boolean, path: string[], message: string): Violation[] =>
    isValid ? [] : [{ path: ["metadata", ...path], message }];
  const isLabel = (text: string): boolean => namespaceName.safeParse(text).success;
  const aLabel = "must be up to 63 lower-case letters, digits and hyphens";
  const aKey = "must be up to 63 letters, digits and -_., after an optional domain and /";
  return [
    ...(kind === "Service" || kind === "Namespace"
      ? unless(isLabel(name), ["name"], aLabel)
      : // A trust bundle's name starts with its signer's.
        unless(
          kind === "ClusterTrustBundle" || isSubdomain(name),
          ["name"],
          "must be up to 253 lower-case letters, digits, hyphens and dots",
        )),
    ...unless(!namespace || isLabel(namespace), ["namespace"], aLabel),
    ...Object.entries(labels).flatMap(([key, value]) => [
      ...unless(isQualifiedName(key), ["labels", key], `its key ${aKey}`),
      ...unless(isLabelValue(value), ["labels", key], "must be up to 63 letters, digits and -_., or empty"),
    ]),
    ...Object.keys(annotations).flatMap((key) =>
      unless(isQualifiedName(key.toLowerCase()), ["annotations", key], `its key ${aKey}`),
    ),
    ...unless(
      Buffer.byteLength(Object.entries(annotations).flat().join("")) <= MOST_ANNOTATION_BYTES,
      ["annotations"],
      "must not be over 256 KiB",
    ),
  ];
}

/** Why an API server with these definitions would refuse to create an object. It says nothing of others' kinds. */
export function violationsOf(object: KubeObject, definitions: Definitions): Violation[] {
  const { apiVersion, kind } = object;
  const versions = definitions.get(definitionKey(object));
  if (!versions) {
    const message = isReadByTranslate(object) ? `the CRDs that were given have no ${kind}` : whyMistyped(object);
    return message ? [{ path: ["kind"], message }] : [];
  }
  const schema = versions.get(apiVersion.split("/").at(-1) ?? "");
  if (!schema)
    return [{ path: ["apiVersion"], message: `${kind} is served only as ${[...versions.keys()].join(" and ")}` }];
  // A status that a file brings along is dropped.
  const { status: _status, ...sent } = structuredClone(object);
  const violations = validate(schema, sent);
  const hasMetadata =
    typeof object.metadata?.name === "string" && !violations.some(({ path }) => path[0] === "metadata");
  return [...violations, ...(hasMetadata ? metadataViolations(object) : [])];
}

/** An error for each thing in the files that an API server would refuse, with its line. */
export async function refusalsIn(
  written: readonly Written[],
  objects: readonly KubeObject[],
  { namespace, crds }: { namespace: string; crds: string[] | undefined },
): Promise<Diagnostic[]> {
  const definitions = await definitionsFor(objects, crds);
  return written.flatMap(({ value, placeOf }) => {
    const object = value as KubeObject;
    if (typeof object?.apiVersion !== "string" || typeof object.kind !== "string") return [];
    const metadata = { name: String(object.metadata?.name ?? ""), namespace: namespaceFor(object, namespace) };
    return violationsOf(object, definitions)
      .slice(0, MOST_PER_OBJECT)
      .map(({ path, message }) => ({
        severity: "error",
        object: refOf({ ...object, metadata }),
        reason: "RefusedByApiServer",
        message: clip([placeOf(path), fieldPath(path), message].filter(Boolean).join(": ")),
      }));
  });
}
