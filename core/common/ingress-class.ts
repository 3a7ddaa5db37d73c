import * as z from "zod";
import type { KubeObject } from "./kube-object.ts";

const DEFAULT_ANNOTATION = "ingressclass.kubernetes.io/is-default-class";
const LEGACY_ANNOTATION = "kubernetes.io/ingress.class";

const classNameSchema = z.object({ spec: z.object({ ingressClassName: z.string().min(1) }) });

/** Whether an IngressClass asks for the Ingresses that name none. */
export function isMarkedDefault({ metadata }: Pick<KubeObject, "metadata">): boolean {
  return metadata.annotations?.[DEFAULT_ANNOTATION] === "true";
}

/** The class that an Ingress itself names. */
export function namedClassOf(ingress: Pick<KubeObject, "metadata">): string | undefined {
  const legacy = ingress.metadata.annotations?.[LEGACY_ANNOTATION] || undefined;
  return classNameSchema.safeParse(ingress).data?.spec.ingressClassName ?? legacy;
}
