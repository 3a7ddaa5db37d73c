import { refKey } from "../../common/kube-object.ts";
import { NO_READY_POD, podChoiceOf, type Rendering, type Translated } from "../../translate/index.ts";
import { hashOf } from "../plan/compare.ts";
import type { LastApplied } from "../plan/last-applied.ts";
import type { ReadinessChange } from "../report.ts";

/** A digest of how the Services in use choose their pods. */
export function choicesOf({ references, index }: Rendering): string {
  return hashOf(
    references.services.map((ref) => {
      const service = index.get({ ...ref, kind: "Service" });
      return [refKey(ref), service && podChoiceOf(service)];
    }),
  );
}

/** Remembers which backends have no ready pod, after a translation with all EndpointSlices, and returns what is new. */
export function noteBackends(lastApplied: LastApplied, { rendering, translation }: Translated): ReadinessChange[] {
  const before = new Set(lastApplied.backends?.vacant);
  const warnings = translation.diagnostics.filter(({ reason }) => reason === NO_READY_POD);
  const vacant = new Map(warnings.map(({ object, message }) => [refKey(object), message]));
  lastApplied.backends = { choices: choicesOf(rendering), vacant: [...vacant.keys()] };
  const upstreams = [...rendering.deployed.values()].flatMap((each) => each.upstreams);
  const used = new Set(upstreams.map(({ service }) => `Service/${service}`));
  return [
    ...[...vacant].flatMap(([object, message]) => (before.has(object) ? [] : { object, isReady: false, message })),
    ...[...before]
      .filter((object) => used.has(object) && !vacant.has(object) && rendering.index.snapshot.hasAllEndpoints)
      .map((object) => ({ object, isReady: true, message: `${object} has a ready endpoint again.` })),
  ];
}
