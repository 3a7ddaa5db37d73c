import { isDeepStrictEqual } from "node:util";
import { isFields } from "../../core/common/kube-object.ts";
import { type FleetPolicy, fleetPolicySchema } from "../../functions/rollout/document.ts";
import type { Source } from "../input/documents.ts";
import { parseAt } from "../input/mistakes.ts";
import { readSources } from "../input/read-objects.ts";
import { type PlaceOf, withoutNulls, writtenIn } from "../input/written.ts";
import { UsageError } from "../terminal/errors.ts";
import { warn } from "../terminal/output.ts";

export interface PolicyFile {
  policy: FleetPolicy;
  placeOf: PlaceOf;
}

/** Anything else is checked as a FleetPolicy, so that a slip in the kind does not leave a policy out unseen. */
function isOtherKind(value: unknown): value is { kind: string } {
  return isFields(value) && typeof value.kind === "string" && !/^fleet.?pol/i.test(value.kind);
}

function parsePolicy(value: unknown, placeOf: PlaceOf): FleetPolicy {
  // A template whose variable is unset leaves this, and without the key the policy would go to the whole fleet.
  if (isFields(value) && isFields(value.spec) && value.spec.selector === null) {
    throw new UsageError(`${placeOf(["spec", "selector"])}: spec.selector: It is empty. Leave it out to select all.`);
  }
  return parseAt(fleetPolicySchema, withoutNulls(value), placeOf);
}

function* policiesIn(source: Source): Generator<PolicyFile> {
  const skipped = new Set<string>();
  for (const { value, placeOf } of writtenIn([source], { keepNulls: true })) {
    if (isOtherKind(value)) skipped.add(value.kind);
    else yield { policy: parsePolicy(value, placeOf), placeOf };
  }
  if (skipped.size > 0) warn(`${source.name}: skipped what is no FleetPolicy: ${[...skipped].join(", ")}`);
}

/** The FleetPolicies in what `-f` names. */
export async function readPolicies(paths: string[]): Promise<PolicyFile[]> {
  const found = new Map<string, PolicyFile>();
  for (const source of await readSources(paths)) {
    for (const file of policiesIn(source)) {
      const { name } = file.policy.metadata;
      const earlier = found.get(name);
      if (earlier && !isDeepStrictEqual(earlier.policy.spec, file.policy.spec)) {
        throw new UsageError(`${file.placeOf([])}: ${name} is also at ${earlier.placeOf([])}, with another spec`);
      }
      found.set(name, file);
    }
  }
  if (found.size === 0) throw new UsageError(`found no FleetPolicy in ${paths.join(", ")}`);
  return [...found.values()];
}

/** Puts the file, and the line of the field that it starts with, in front of a refusal by the admin API. */
export function mistakeIn({ placeOf }: PolicyFile, message: string): UsageError {
  const steps = /^spec[^\s:]*/.exec(message)?.[0].match(/[^.[\]]+/g) ?? [];
  return new UsageError(`${placeOf(steps.map((step) => (/^\d+$/.test(step) ? Number(step) : step)))}: ${message}`);
}
