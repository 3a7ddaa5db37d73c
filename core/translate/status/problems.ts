import * as z from "zod";
import { sortedBy, uniqueBy } from "../../common/collections.ts";
import { type KubeObject, refKey, refOf } from "../../common/kube-object.ts";
import type { Diagnostic, Model, Translation } from "../model/translation.ts";

const conditionsSchema = z
  .object({
    conditions: z.array(z.object({ type: z.string(), status: z.string(), reason: z.string(), message: z.string() })),
  })
  .catch({ conditions: [] });

/** A Gateway that is accepted and has no working proxy. */
function notProgrammed(gateway: KubeObject, status: unknown): Diagnostic[] {
  return conditionsSchema
    .parse(status)
    .conditions.filter(({ type, status }) => type === "Programmed" && status === "False")
    .map(({ reason, message }) => ({ severity: "warning", object: refOf(gateway), reason, message }));
}

/**
 * All that is wrong in a cluster, errors first. The fleet counts these and the topology lists them. Only a pass hears
 * from the pods, so anyone else gives as `statusOf` the status that the last pass wrote.
 */
export function problemsIn(
  model: Model,
  { diagnostics }: Translation,
  statusOf: (gateway: KubeObject) => unknown = ({ status }): unknown => status,
): Diagnostic[] {
  const all = [
    ...diagnostics,
    // A class that is missing is more often another controller's that is not installed.
    ...model.strays.filter(({ reason }) => reason === "ParentNotFound"),
    ...model.gateways.flatMap(({ object, rejected }) => (rejected ? [] : notProgrammed(object, statusOf(object)))),
  ];
  return sortedBy(
    uniqueBy(all, ({ object, message }) => `${refKey(object)} ${message}`),
    ({ severity, object }) => `${severity} ${refKey(object)}`,
  );
}
