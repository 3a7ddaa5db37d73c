import { sortedBy, uniqueBy } from "../common/collections.ts";
import { type KubeObject, namespaceOf, objectKey, refKey } from "../common/kube-object.ts";
import type { TranslateSettings } from "../common/settings.ts";
import { Draft } from "./carry/draft.ts";
import { type Plan, type PlanOptions, planOf } from "./carry/plan.ts";
import { type Classes, classesOf, missingControllers } from "./read/classes.ts";
import { type Controller, findControllers } from "./read/controllers.ts";
import { type Inventory, ofKind } from "./read/inventory.ts";
import { isWatched, watchedNamespaces } from "./read/namespaces.ts";
import type { Migration } from "./report.ts";
import { isUnchecked, tryOut, verdictsOf } from "./verdicts.ts";

export type MigrateOptions = Omit<PlanOptions, "controllerName"> & { settings: TranslateSettings; now: Date };

/** Plans the move of every ingress-nginx controller, and judges each Ingress under that plan. It only reads. */
export async function migrate(inventory: Inventory, { settings, now, ...options }: MigrateOptions): Promise<Migration> {
  const plans = await plansOf(inventory, { ...options, controllerName: settings.controllerName });
  const manifests = uniqueBy(
    plans.flatMap((plan) => plan.manifests),
    objectKey,
  );
  const trial = await tryOut(inventory, manifests, settings, now);
  const ingresses = verdictsOf(trial, plans, inventory);
  const controllers = plans.map(({ report }) => report);

  const ours = new Set(manifests.map(objectKey));
  const faults = trial.translation.diagnostics.filter(
    (each) => ours.has(refKey(each.object)) && !isUnchecked(each, inventory),
  );
  const isLost = controllers.some((each) => each.settings.some(({ outcome }) => outcome === "guard lost"));
  const isBroken = faults.some(({ severity, object }) => severity === "error" && !object.kind.endsWith("Route"));
  return {
    isSafe: !isLost && !isBroken && !ingresses.some(({ verdict }) => verdict === "refused" || verdict === "exposed"),
    controllers,
    ingresses,
    warnings: [
      ...clusterWarnings(inventory, manifests),
      ...faults.map(({ object, message }) => `${refKey(object)}: ${message}`),
    ],
    manifests,
  };
}

async function plansOf(inventory: Inventory, options: PlanOptions): Promise<Plan[]> {
  const withClasses = (controller: Controller): { controller: Controller; classes: Classes } => ({
    controller,
    classes: classesOf(controller, inventory, options.controllerName),
  });
  const found = findControllers(inventory).map(withClasses);
  const missing = missingControllers(
    found.map(({ classes }) => classes),
    inventory,
  );
  const all = [...found, ...missing.map(withClasses)];
  const taken = new Set(all.map(({ classes }) => classes.name));
  const namespaces = new Map(ofKind(inventory, "Namespace").map((object) => [object.metadata.name, object]));
  const plans: Plan[] = [];
  for (const { controller, classes } of all) {
    const aliases = classes.aliases.filter((name) => !taken.has(name));
    for (const name of aliases) taken.add(name);
    const watched = watchedNamespaces(controller) ?? [];
    const isTaken = (ingress: KubeObject): boolean =>
      classes.takes(ingress) && isWatched(namespaceOf(ingress), watched, namespaces.get(namespaceOf(ingress)));
    const draft = new Draft(controller, inventory, sortedBy(ofKind(inventory, "Ingress").filter(isTaken), objectKey));
    const peers = all.flatMap((each) => (each.classes.name === classes.name ? each.controller : []));
    plans.push(await planOf(draft, { ...classes, aliases }, peers, options));
  }
  return plans;
}

function clusterWarnings({ unlisted, absentKinds }: Inventory, manifests: readonly KubeObject[]): string[] {
  const lacking = absentKinds.filter((kind) => manifests.some((manifest) => manifest.kind === kind));
  return [
    ...(unlisted.length > 0 ? [`You may not list these kinds, so they count as absent: ${unlisted.join(", ")}.`] : []),
    ...(lacking.length > 0 ? [`Before you apply the manifests, install the CRDs of ${lacking.join(", ")}.`] : []),
  ];
}
