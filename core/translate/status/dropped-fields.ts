import { memoize, sortedBy } from "../../common/collections.ts";
import { droppedFieldsOf } from "../../common/dropped-fields.ts";
import { type KubeObject, objectKey } from "../../common/kube-object.ts";
import { fieldPath } from "../../common/problem.ts";
import type { Diagnostic } from "../model/translation.ts";
import type { ObjectIndex } from "../snapshot/object-index.ts";
import { diagnostic } from "../values/diagnostics.ts";
import { droppedProblem } from "../values/dropped-fields.ts";

const MOST_NAMED = 3;

const incomplete = memoize(({ snapshot }: ObjectIndex): KubeObject[] =>
  snapshot.objects.filter((object) => droppedFieldsOf(object).length > 0),
);

export function droppedFieldWarnings(index: ObjectIndex): Diagnostic[] {
  return incomplete(index).map((object) =>
    diagnostic("warning", object, droppedProblem(object, droppedFieldsOf(object))),
  );
}

/** For the whole cluster. Under current manifests, a field that was never seen stored was most likely patched away. */
export function droppedFieldNotes(index: ObjectIndex): string[] {
  const notes = sortedBy(incomplete(index), objectKey).flatMap((object) => {
    const fields = droppedFieldsOf(object).filter(({ wasStored }) => wasStored || index.isBehind());
    const names = fields.map(({ path }) => fieldPath(path)).join(", ");
    return names ? `${objectKey(object)} has lost ${names}, and must be applied again under a CRD that has it.` : [];
  });
  if (notes.length <= MOST_NAMED + 1) return notes;
  return [...notes.slice(0, MOST_NAMED), `${notes.length - MOST_NAMED} more objects have lost fields.`];
}
