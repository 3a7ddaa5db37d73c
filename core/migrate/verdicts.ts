import { sortedBy, uniqueBy } from "../common/collections.ts";
import { namedClassOf } from "../common/ingress-class.ts";
import { keptCopyRef } from "../common/kept-policies.ts";
import { type KubeObject, namespaceOf, objectKey, refKey } from "../common/kube-object.ts";
import type { TranslateSettings } from "../common/settings.ts";
import { render, report, resolve } from "../translate/index.ts";
import type { ResolvedIngress } from "../translate/model/routes.ts";
import type { UnreadableReference } from "../translate/model/snapshot.ts";
import type { Diagnostic, Model, Translation } from "../translate/model/translation.ts";
import type { Plan } from "./carry/plan.ts";
import type { Inventory } from "./read/inventory.ts";
import type { IngressProblem, IngressReport, Verdict } from "./report.ts";
import { changesOf, EXPOSED, exposure } from "./unserved.ts";

export interface Trial {
  readonly model: Model;
  readonly translation: Translation;
}

const ADVICE: Readonly<Record<string, string>> = {
  NotServed: "Its paths would answer 503. Change or remove what is named here, or move it to a RoutePolicy.",
  JudgeNotServed: "Move the Ingress that serves the path of auth-url together with this one, or name its Service.",
  JudgeElsewhere: "Before DNS leads the host here, check that the path of auth-url will still be served.",
  AnnotationIgnored: "Check that the application can do without it, and remove it.",
  Conflicted: "Remove the duplicate, or check that the older object is the one that should win.",
  BackendNotFound: "Create the Service and its port, or remove the rule.",
  InvalidCertificateRef: "Repair the Secret, or give the class a default certificate.",
  CertificateExpired: "Renew the certificate.",
  CertificateMismatch: "Get a certificate that names the host.",
  UnusedTLSHost: "Remove the host from spec.tls, or add a rule for it.",
  HostClosed: "Repair the other Ingress first.",
};
/** Such a rule or host did not work under ingress-nginx either. */
const BROKEN_BEFORE = ["BackendNotFound", "InvalidKind", "InvalidCertificateRef"];
const USUAL_ADVICE = "Change the Ingress, or compare its answers with `wakegate migrate verify` before you move it.";

/** Translates the inventory as it would be with the manifests applied, and reads what that refers to. */
export async function tryOut(
  inventory: Inventory,
  manifests: readonly KubeObject[],
  settings: TranslateSettings,
  now: Date,
): Promise<Trial> {
  const kept = await inventory.read([keptCopyRef(settings.controllerName)]);
  const objects = uniqueBy([...manifests, ...inventory.objects, ...kept.objects], objectKey);
  const unreadable: UnreadableReference[] = [];
  for (const asked = new Set<string>(); ; ) {
    const resolution = resolve({ objects, unreadable, offline: true }, settings);
    const fresh = resolution.references.objects.filter((ref) => !asked.has(refKey(ref)));
    if (fresh.length === 0) {
      const rendering = render(resolution);
      return { model: rendering.model, translation: report(rendering, { now }) };
    }
    for (const ref of fresh) asked.add(refKey(ref));
    const read = await inventory.read(fresh);
    objects.push(...read.objects);
    unreadable.push(...read.unreadable);
  }
}

/** Whether it comes only from what this command could not see. */
export function isUnchecked(
  { reason, message }: Pick<Diagnostic, "reason" | "message">,
  inventory: Inventory,
): boolean {
  const isUnseen = /could not be read: (?:you are not allowed|it is not in the files)/.test(message);
  return (
    isUnseen || (inventory.isFiles && (reason === "BackendNotFound" || /\bService \S+ does not exist/.test(message)))
  );
}

export function verdictsOf(
  { model, translation }: Trial,
  plans: readonly Plan[],
  inventory: Inventory,
): IngressReport[] {
  const notes = translation.notes?.map((note) => ({ ...note, severity: "note" as const })) ?? [];
  const told = Map.groupBy([...translation.diagnostics, ...notes], ({ object }) => refKey(object));
  const taken = plans.flatMap((plan) => plan.draft.ingresses.map((ingress) => ({ key: objectKey(ingress), plan })));
  const takers = Map.groupBy(taken, ({ key }) => key);
  return sortedBy(model.ingresses, ({ object }) => objectKey(object)).map((ingress) => {
    const { object, ingressClass, state } = ingress;
    const identity = { namespace: namespaceOf(object), name: object.metadata.name, class: namedClassOf(object) };
    const before = takers.get(objectKey(object))?.map(({ plan }) => plan) ?? [];
    const after = plans.find(({ report: { classes } }) => classes[0] === ingressClass?.name);
    if (object.metadata.deletionTimestamp || (before.length === 0 && !(after && state === "served"))) {
      return { ...identity, verdict: "skipped", problems: [] };
    }
    const ofMove = after ? (before.includes(after) ? changesOf(object, after.draft) : [NOT_TAKEN]) : [NOT_ADOPTED];
    const found = (told.get(objectKey(object)) ?? []).filter(({ reason }) => reason !== "NotInInput");
    const problems = [
      ...ofMove,
      ...found.map(({ severity, reason, message }): IngressProblem => {
        if (isUnchecked({ reason, message }, inventory)) return { severity: "unchecked", reason, message };
        return {
          severity,
          reason,
          message,
          advice: severity === "note" ? undefined : (ADVICE[reason] ?? USUAL_ADVICE),
        };
      }),
    ];
    return { ...identity, verdict: verdictOf(ingress, problems), problems };
  });
}

const NOT_TAKEN = exposure(
  "The controller that this class stands for does not take the Ingress, and Wakegate would serve it in that one's place.",
  "Give it another class, unless it should be served.",
);
const NOT_ADOPTED: IngressProblem = {
  severity: "error",
  reason: "NotServed",
  message: "ingress-nginx takes this Ingress, but the manifests do not adopt the class that it falls under.",
  advice: "Set its spec.ingressClassName to the controller's class.",
};

function verdictOf({ state }: ResolvedIngress, problems: readonly IngressProblem[]): Verdict {
  const has = (severity: IngressProblem["severity"]): boolean => problems.some((each) => each.severity === severity);
  if (state === "served" && problems.some(({ reason }) => reason === EXPOSED)) return "exposed";
  if (problems.some(({ severity, reason }) => severity === "error" && !BROKEN_BEFORE.includes(reason)))
    return "refused";
  if (has("error") || has("warning")) return "differs";
  return has("unchecked") ? "unchecked" : "ready";
}
