import { fieldsOf, type KubeObject, objectKey, refKey } from "../../common/kube-object.ts";
import { LOADED_CONDITION } from "../../common/names.ts";
import { project } from "../../reconcile/plan/compare.ts";
import { compareTraffic } from "../../traffic/compare.ts";
import { trafficTable } from "../../traffic/table.ts";
import { objectsOf } from "../../translate/index.ts";
import type { Inspected } from "../subject/open.ts";
import { fieldChanges, masked } from "./fields.ts";
import { patchEffects } from "./patch-effects.ts";
import type { Diff, FieldChange, ProblemChange, Write } from "./schema.ts";

const keptBy = ({ translation }: Inspected): Set<string> => new Set(translation.proxies.flatMap(({ kept }) => kept));

function desiredObjects({ translation }: Inspected): Map<string, KubeObject> {
  return new Map(translation.proxies.flatMap(objectsOf).map((object) => [objectKey(object), object]));
}

function objectWrites(before: Inspected, after: Inspected): Write[] {
  const [old, now] = [desiredObjects(before), desiredObjects(after)];
  const [wasKept, isKept] = [keptBy(before), keptBy(after)];
  const live = new Map(before.index.snapshot.objects.map((object) => [objectKey(object), object]));
  const effects = patchEffects(before, after);
  const applies = [...now].flatMap(([object, desired]): Write[] => {
    if (!old.has(object) && !wasKept.has(object)) return [{ object, action: "create", fields: [] }];
    const fields = masked(desired, fieldChanges(old.get(object) ?? project(live.get(object), desired), desired));
    return fields.length > 0 ? [{ object, action: "update", fields: [...fields, ...(effects.get(object) ?? [])] }] : [];
  });
  const gone = [...old.keys(), ...wasKept].filter((key) => !now.has(key) && !isKept.has(key));
  return [...applies, ...gone.map((object): Write => ({ object, action: "delete", fields: [] }))];
}

/** Each object's status after a pass. */
function statusesOf({ index: { snapshot }, translation }: Inspected): Map<string, object> {
  const statuses = new Map(snapshot.objects.map((each) => [objectKey(each), fieldsOf(each.status)]));
  for (const { object, status } of translation.statuses) {
    statuses.set(refKey(object), { ...statuses.get(refKey(object)), ...status });
  }
  return statuses;
}

/** These follow from any change at all, and how pods will answer cannot be known. */
const isBookkeeping = ({ path }: FieldChange): boolean =>
  path.endsWith("observedGeneration") || path.endsWith(`[${LOADED_CONDITION}]`);

function statusWrites(before: Inspected, after: Inspected): Write[] {
  const [old, now] = [statusesOf(before), statusesOf(after)];
  const keys = new Set(
    [after, before].flatMap(({ translation }) => translation.statuses.map(({ object }) => refKey(object))),
  );
  return [...keys].flatMap((object): Write[] => {
    if (!now.has(object)) return [];
    const all = fieldChanges({ status: old.get(object) }, { status: now.get(object) });
    const fields = all.filter((change) => !isBookkeeping(change));
    return fields.length > 0 ? [{ object, action: "status", fields }] : [];
  });
}

function problemsOnlyIn(inspected: Inspected, other: Inspected, change: ProblemChange["change"]): ProblemChange[] {
  const known = new Set(other.translation.diagnostics.map(({ object, message }) => `${refKey(object)} ${message}`));
  return inspected.translation.diagnostics
    .map(({ severity, object, reason, message }) => ({ change, severity, object: refKey(object), reason, message }))
    .filter(({ object, message }) => !known.has(`${object} ${message}`));
}

/** It compares what two passes would want, so work that is pending in the cluster is not laid on the files. */
export function changesBetween(before: Inspected, after: Inspected): Omit<Diff, "differs"> {
  return {
    traffic: compareTraffic(trafficTable(before), trafficTable(after)),
    problems: [...problemsOnlyIn(after, before, "new"), ...problemsOnlyIn(before, after, "resolved")],
    writes: [...objectWrites(before, after), ...statusWrites(before, after)],
  };
}
