import * as z from "zod";
import { sortedBy } from "../../common/collections.ts";
import { type KubeObject, namespaceOf, objectKey } from "../../common/kube-object.ts";
import { listOrEmpty } from "../../common/lenient.ts";
import { expand, parseFlags } from "./flags.ts";
import { type Inventory, ofKind } from "./inventory.ts";

const words = listOrEmpty(z.coerce.string());

const containerSchema = z.object({
  image: z.string().catch(""),
  command: words,
  args: words,
  env: listOrEmpty(
    z.object({
      name: z.string(),
      value: z.coerce.string().optional(),
      valueFrom: z.object({ fieldRef: z.object({ fieldPath: z.string() }).optional() }).optional(),
    }),
  ),
  ports: listOrEmpty(
    z.object({ name: z.string().optional(), containerPort: z.number(), hostPort: z.number().optional() }),
  ),
  volumeMounts: z.array(z.object({ mountPath: z.string() })).default([]),
});
const specSchema = z.object({
  replicas: z.coerce.number().optional().catch(undefined),
  template: z.object({
    metadata: z.object({ labels: z.record(z.string(), z.coerce.string()) }).catch({ labels: {} }),
    spec: z.looseObject({ containers: z.array(containerSchema), hostNetwork: z.boolean().catch(false) }),
  }),
});

type Container = z.output<typeof containerSchema>;

export interface Workload {
  readonly object: KubeObject;
  readonly spec: z.output<typeof specSchema>;
  readonly container: Container;
}

export interface Controller {
  /** Absent if only its class was found. */
  readonly workload?: Workload | undefined;
  readonly flags: ReadonlyMap<string, string>;
  /** The 12 of v1.12.3, if the image tells. */
  readonly minorVersion?: number | undefined;
}

const PROGRAM = /(?:^|\/)nginx-ingress-controller$/;
const IMAGE = /(?:ingress-nginx[/-]controller(?:-chroot)?|nginx-ingress-controller)(?:[:@]|$)/;

/** In the order of their keys. */
export function findControllers(inventory: Inventory): Controller[] {
  return sortedBy(ofKind(inventory, "Deployment", "DaemonSet"), objectKey).flatMap((object) => {
    const spec = specSchema.safeParse(object.spec).data;
    const container = spec?.template.spec.containers.find(isController);
    if (!spec || !container) return [];
    const [, major, minor] = /:(?:v|nginx-)?([01])\.(\d+)\.\d/.exec(container.image) ?? [];
    const variables = variablesOf(container, namespaceOf(object));
    const line = commandLine(container);
    const own = line.slice(line.findLastIndex((word) => PROGRAM.test(word)) + 1);
    return {
      workload: { object, spec, container },
      flags: parseFlags(own.map((word) => expand(word, variables))),
      minorVersion: minor === undefined ? undefined : Number(major) * Number(minor),
    };
  });
}

function isController(container: Container): boolean {
  return IMAGE.test(container.image) || commandLine(container).some((word) => PROGRAM.test(word));
}

/** The script of `sh -c` is one argument. */
function commandLine({ command, args }: Container): string[] {
  const all = [...command, ...args];
  const split = (script: string): string[] => script.replace(/["']|\\\n/g, "").split(/\s+/);
  return all.flatMap((word, at) => (/^-[a-z]*c$/.test(all[at - 1] ?? "") ? split(word) : word));
}

function variablesOf({ env }: Container, namespace: string): Map<string, string> {
  // The controller does not start without this one, so a file that lacks it was shortened.
  const variables = new Map([["POD_NAMESPACE", namespace]]);
  for (const { name, value, valueFrom } of env) {
    if (value !== undefined) variables.set(name, expand(value, variables));
    else if (valueFrom?.fieldRef?.fieldPath === "metadata.namespace") variables.set(name, namespace);
  }
  return variables;
}

/** For a default that changed. An unknown version counts as the newest. */
export function isBefore({ minorVersion }: Controller, minor: number): boolean {
  return minorVersion !== undefined && minorVersion < minor;
}
