import type { KubeObject } from "../common/kube-object.ts";
import type { Adopted } from "../translate/model/routes.ts";
import type { Model } from "../translate/model/translation.ts";

export const ADOPTED = "adopted classes";

/** The names of the classes that a Gateway, or a class's own proxy, serves in this mode. */
export function adoptedOn({ ingressClasses }: Model, gateway: KubeObject, mode: Adopted["mode"]): string[] {
  return ingressClasses
    .filter((each) => each.gateway.object === gateway && each.adopted?.mode === mode)
    .map(({ name }) => name)
    .sort();
}

/** For the traffic table. */
export function adoptionText(model: Model, gateway: KubeObject): string {
  return [
    ...adoptedOn(model, gateway, "Shadow").map((name) => `${name} in the shadow`),
    ...adoptedOn(model, gateway, "TakeOver").map((name) => `${name} taken over`),
  ].join(", ");
}
