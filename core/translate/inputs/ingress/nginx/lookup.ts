// For those who look at an Ingress's annotations without translating it.

import type { KubeObject } from "../../../../common/kube-object.ts";
import { flag, PREFIX } from "./annotations.ts";

/** Empty if it is absent. */
export function nginxAnnotation({ metadata }: KubeObject, name: string): string {
  return `${metadata.annotations?.[PREFIX + name] ?? ""}`.trim();
}

export function isAnnotationOn(ingress: KubeObject, name: string): boolean {
  return flag(nginxAnnotation(ingress, name)) === true;
}
