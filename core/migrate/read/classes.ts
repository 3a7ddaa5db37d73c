import * as z from "zod";
import { sortedBy } from "../../common/collections.ts";
import { isMarkedDefault, namedClassOf } from "../../common/ingress-class.ts";
import { type KubeObject, objectKey, seniority } from "../../common/kube-object.ts";
import type { Controller } from "./controllers.ts";
import { parseBoolean } from "./flags.ts";
import { type Inventory, ofKind } from "./inventory.ts";

const USUAL_CONTROLLER = "k8s.io/ingress-nginx";
const USUAL_CLASS = "nginx";

const controllerOf = ({ spec }: KubeObject): string | undefined =>
  z.object({ controller: z.string() }).safeParse(spec).data?.controller;
const classNameOf = ({ spec }: KubeObject): string | undefined =>
  z.object({ ingressClassName: z.string().min(1) }).safeParse(spec).data?.ingressClassName;

/** Which Ingresses a controller takes by their class. */
export interface Classes {
  readonly name: string;
  readonly aliases: readonly string[];
  readonly withoutClass: boolean;
  takes(ingress: KubeObject): boolean;
}

/** `wakegate` is our own controller's name. A class that has it may have been taken over already. */
export function classesOf({ flags }: Controller, inventory: Inventory, wakegate: string): Classes {
  const legacy = flags.get("ingress-class") ?? USUAL_CLASS;
  const objects = ofKind(inventory, "IngressClass");
  const namesake = objects.find(({ metadata }) => metadata.name === legacy);
  const isByName =
    parseBoolean(flags.get("ingress-class-by-name")) || (namesake && controllerOf(namesake) === wakegate);
  const owned = objects
    .filter((object) => controllerOf(object) === (flags.get("controller-class") ?? USUAL_CONTROLLER))
    .map(({ metadata }) => metadata.name)
    .sort();
  const isLegacyOwn = isByName || owned.includes(legacy) || (!namesake && owned.length === 0);
  const names = [...new Set([...(isLegacyOwn ? [legacy] : []), ...owned])];
  const withoutClass = parseBoolean(flags.get("watch-ingress-without-class")) ?? false;
  // A name that is another controller's class would bring that one's Ingresses along.
  const [name = legacy, ...aliases] = new Set([...names, ...(namesake ? [] : [legacy])]);
  const marked = sortedBy(objects, seniority).findLast(isMarkedDefault);
  const isDefault = names.includes(marked?.metadata.name ?? "");
  // The API server gives a new Ingress the default class, and leaves those that it has as they are.
  const getsDefault = ({ metadata }: KubeObject): boolean => inventory.isFiles && isDefault && !metadata.uid;
  const classless = ofKind(inventory, "Ingress").filter((ingress) => namedClassOf(ingress) === undefined);
  return {
    name,
    aliases,
    withoutClass: withoutClass || classless.some(getsDefault),
    takes(ingress): boolean {
      const named = namedClassOf(ingress);
      if (named === undefined) return withoutClass || getsDefault(ingress);
      return classNameOf(ingress) ? names.includes(named) : named === legacy;
    },
  };
}

/** Stand-ins for the controllers of classes that look like ingress-nginx's, are in use, and have none among `found`. */
export function missingControllers(found: readonly Classes[], inventory: Inventory): Controller[] {
  const taken = new Set(found.flatMap(({ name, aliases }) => [name, ...aliases]));
  const used = new Set(ofKind(inventory, "Ingress").map(namedClassOf));
  const objects = sortedBy(ofKind(inventory, "IngressClass"), objectKey);
  const declared = new Map(objects.map((object) => [object.metadata.name, controllerOf(object)]));
  const isNginx = (name: string): boolean =>
    declared.has(name) ? /^k8s\.io\/.*nginx/.test(declared.get(name) ?? "") : name.includes(USUAL_CLASS);
  const names = [...used].filter((name) => name !== undefined).filter((name) => !taken.has(name) && isNginx(name));
  const standIn = (name: string, ...more: [string, string][]): Controller => ({
    flags: new Map([["ingress-class", name], ["ingress-class-by-name", "true"], ["controller-class", ""], ...more]),
  });
  if (found.length > 0) return names.sort().map((name) => standIn(name));
  const [first = USUAL_CLASS, ...others] = names.sort();
  return [standIn(first, ["watch-ingress-without-class", "true"]), ...others.map((name) => standIn(name))];
}
