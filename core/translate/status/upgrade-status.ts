import { pluralOf } from "../../common/kinds.ts";
import { MANIFEST_VERSION } from "../../common/manifest-version.ts";
import { ACCESS_KINDS } from "../../common/names.ts";
import { Problem } from "../../common/problem.ts";
import type { Deployed } from "../model/proxies.ts";
import type { Diagnostic } from "../model/translation.ts";
import type { ObjectIndex } from "../snapshot/object-index.ts";
import { hasRoutingLabel, mayLabelServices, type NeedsLabel } from "../snapshot/routing-label.ts";
import { diagnostic } from "../values/diagnostics.ts";
import { droppedFieldNotes } from "./dropped-fields.ts";

/** Completes "until ...". */
function remedyFor({ plan, proxy }: Deployed): string {
  if ((proxy.keptVersion ?? 0) > MANIFEST_VERSION) return "the functions are upgraded";
  const isRolling = proxy.workload.length > 0 && proxy.keptVersion === undefined;
  return isRolling || (plan.installedVersion ?? MANIFEST_VERSION) >= MANIFEST_VERSION
    ? "the new pods have replaced the old"
    : "the cluster is upgraded";
}

const unmetOf = (deployed: Deployed): string[] =>
  deployed.unmet.map((effect) => `${effect} until ${remedyFor(deployed)}.`);

/** For a Gateway's status. */
export function upgradeNotes(deployed: Deployed): string[] {
  const { keptVersion } = deployed.proxy;
  const { unlisted, installedVersion } = deployed.plan;
  return [
    ...(keptVersion ? [`Its pods stay at version ${keptVersion} until ${remedyFor(deployed)}.`] : []),
    ...unmetOf(deployed),
    ...unlistedNote(installedVersion, unlisted),
  ];
}

function unlistedNote(installedVersion: number | undefined, all: readonly string[] = []): string[] {
  // Nothing waits for these under the first manifests, whose pods follow their volume.
  const unlisted = installedVersion === 1 ? all.filter((kind) => !ACCESS_KINDS.includes(kind)) : all;
  return unlisted.length > 0 ? [`Wakegate may not list ${unlisted.map(pluralOf).join(", ")}.`] : [];
}

/** Pods that only stay as they are do all that is asked, so they give no warning. */
export function upgradeWarnings(deployed: Deployed): Diagnostic[] {
  return unmetOf(deployed).map((message) =>
    diagnostic("warning", deployed.site.gateway, new Problem("AwaitsUpgrade", message)),
  );
}

/** For the whole cluster, the gravest first. */
export function awaitingUpgrade(all: readonly Deployed[], labels: readonly NeedsLabel[], index: ObjectIndex): string[] {
  const proxies = [...new Set(all.map(({ proxy }) => proxy))];
  const kept = Map.groupBy(
    proxies.flatMap(({ keptVersion }) => keptVersion ?? []).sort((a, b) => a - b),
    (version) => version,
  );
  const unlabelled = labels.some(({ service, holder }) => holder === "Service" && !hasRoutingLabel(service));
  return [
    ...unlistedNote(index.installedVersion(), index.snapshot.unlisted),
    ...droppedFieldNotes(index),
    ...[...new Set(all.flatMap(({ unmet }) => unmet))].sort().map((effect) => `${effect} on older pods.`),
    ...[...kept].map(
      ([version, { length }]) =>
        `The pods of ${length === 1 ? "1 proxy" : `${length} proxies`} stay at version ${version}.`,
    ),
    ...(unlabelled && !mayLabelServices(index) ? ["Changes to some backends' pods wait for the resync."] : []),
  ];
}
