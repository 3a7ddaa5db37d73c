import * as z from "zod";
import { OPTIONAL_KINDS } from "../../core/translate/kinds.ts";
import type { KubeObject } from "../../core/translate/kube-object.ts";
import { WAKEGATE_GROUP } from "../../core/translate/names.ts";
import { proxyProfileSpecSchema } from "../../core/translate/profile/schema.ts";
import { installedMetadata } from "./metadata.ts";
import { structuralSchema } from "./structural-schema.ts";

interface Column {
  name: string;
  jsonPath: string;
  type?: "string" | "boolean" | "date";
  priority?: number;
}

interface Definition {
  description: string;
  spec: z.ZodType;
  status?: z.ZodType;
  columns: Column[];
}

const DEFINITIONS: Record<string, Definition> = {
  ProxyProfile: {
    description: "How the proxies of a GatewayClass or a Gateway run.",
    spec: proxyProfileSpecSchema,
    columns: [
      { name: "Mode", jsonPath: ".spec.mode" },
      { name: "Image", jsonPath: ".spec.image" },
    ],
  },
};

const AGE: Column = { name: "Age", jsonPath: ".metadata.creationTimestamp", type: "date" };

function crd(kind: string, plural: string, { description, spec, status, columns }: Definition): KubeObject {
  const version = {
    name: "v1alpha1",
    served: true,
    storage: true,
    schema: {
      openAPIV3Schema: structuralSchema(
        z.object({ spec, ...(status && { status: status.optional() }) }).describe(description),
      ),
    },
    ...(status && { subresources: { status: {} } }),
    additionalPrinterColumns: [...columns, AGE].map((column) => ({ type: "string", ...column })),
  };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: installedMetadata(`${plural}.${WAKEGATE_GROUP}`),
    spec: {
      group: WAKEGATE_GROUP,
      scope: "Namespaced",
      names: { kind, plural, singular: kind.toLowerCase(), listKind: `${kind}List`, categories: ["wakegate"] },
      versions: [version],
    },
  };
}

/** Wakegate's own kinds, from the schemas that translate parses them with. */
export function customResourceDefinitions(): KubeObject[] {
  return OPTIONAL_KINDS.flatMap(({ kind, plural }) => (DEFINITIONS[kind] ? crd(kind, plural, DEFINITIONS[kind]) : []));
}
