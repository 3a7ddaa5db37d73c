// All that `import … from "wakegate"` gives, and a promise to its users: add to it, but change and remove nothing.
// The types are spelled out here, so that the inner ones stay free to change and a user needs no other declarations.
import * as z from "zod";
import { namespaceName } from "../core/common/names.ts";
import { translateSettingsSchema } from "../core/common/settings.ts";
import { parseManifests } from "./input/manifests.ts";
import { translateOffline } from "./inspect/translate-offline.ts";

export interface TranslateOptions {
  /** The namespace of objects that name none. The default is `default`. */
  namespace?: string | undefined;
  /** The `controllerName` of the GatewayClasses to serve. The default is `wakegate.dev/controller`. */
  controllerName?: string | undefined;
  /** The Envoy image, for a class whose profile names none. */
  proxyImage?: string | undefined;
  /** Pods for each proxy. By default the number is left to an autoscaler. */
  proxyReplicas?: number | undefined;
  /** The time against which certificates expire. The default is the present. */
  now?: Date | undefined;
}

export interface ObjectReference {
  kind: string;
  namespace?: string | undefined;
  name: string;
}

export interface Diagnostic {
  severity: "error" | "warning";
  object: ObjectReference;
  /** For programs, such as `BackendNotFound`. */
  reason: string;
  /** For people. Its wording may change. */
  message: string;
}

/** Something that is no mistake, such as an annotation that changes nothing. */
export interface Note {
  object: ObjectReference;
  /** For programs, such as `NoEffect`. */
  reason: string;
  /** For people. Its wording may change. */
  message: string;
}

export interface ObjectStatus {
  object: ObjectReference;
  /** What a cluster would show once the proxies run. */
  status: Record<string, unknown>;
}

export interface KubernetesObject {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string; labels?: Record<string, string>; annotations?: Record<string, string> };
  [field: string]: unknown;
}

export interface Translation {
  /** Mistakes in the objects. */
  diagnostics: Diagnostic[];
  /** Absent if there are none. */
  notes?: Note[];
  statuses: ObjectStatus[];
  /** What Wakegate would write to run the proxies, with the data of Secrets redacted. */
  objects: KubernetesObject[];
  /** Each proxy's configuration without its keys, by `namespace/name` of its first Gateway. Its form may change. */
  envoy: Record<string, unknown>;
  /** Parts of the input that were passed over, such as the earlier of two copies of an object. */
  skipped: string[];
}

const argumentsSchema = z.object({
  manifests: z.union([z.string(), z.array(z.looseObject({}))], "It must be text or an array of objects."),
  options: z.strictObject({
    ...translateSettingsSchema.shape,
    namespace: namespaceName.default("default"),
    now: z.date().default(() => new Date()),
  }),
});

/**
 * What Wakegate makes of manifests, as `wakegate translate` prints it. It reads no file, variable or cluster.
 *
 * A mistake in a route or a Gateway is a diagnostic. Only a wrong argument, or input that is no manifest, throws.
 *
 * @param manifests YAML or JSON text, or parsed objects. Kinds that Wakegate does not read are ignored.
 * @example
 * const errors = translate(yaml).diagnostics.filter(({ severity }) => severity === "error");
 */
export function translate(manifests: string | readonly object[], options: TranslateOptions = {}): Translation {
  const checked = argumentsSchema.safeParse({ manifests, options });
  if (!checked.success) {
    throw new TypeError(checked.error.issues.map(({ path, message }) => `${path.join(".")}: ${message}`).join("; "));
  }
  const { namespace, now, ...settings } = checked.data.options;
  // An object to a line, so that the line in a message is the object's place in the array.
  const text =
    typeof manifests === "string" ? manifests : manifests.map((object) => `--- ${JSON.stringify(object)}`).join("\n");
  const input = parseManifests([{ name: "manifests", text }], namespace);
  const { diagnostics, notes, statuses, objects, envoy } = translateOffline(input.objects, settings, now);
  // A copy, because parts of a translation are constants that the next call uses too.
  return structuredClone({
    diagnostics,
    ...(notes && { notes }),
    statuses: statuses.map(({ object, status }) => ({ object, status })),
    objects,
    envoy,
    skipped: input.warnings,
  });
}
