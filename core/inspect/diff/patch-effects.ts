import { objectKey } from "../../common/kube-object.ts";
import { placementKey } from "../../common/placement.ts";
import { REDACTED } from "../../common/redaction.ts";
import { withoutKeys } from "../../translate/index.ts";
import type { RenderedProxy } from "../../translate/model/proxies.ts";
import type { Inspected } from "../subject/open.ts";
import { fieldChanges, leavesOf } from "./fields.ts";
import type { FieldChange } from "./schema.ts";

const MOST_FIELDS = 100;
const HEADER_VALUE = /\.header\.value$/;

/** By the key of a proxy's head Secret: the fields of Envoy's configuration that differ because its patches do. */
export function patchEffects(before: Inspected, after: Inspected): Map<string, FieldChange[]> {
  const older = new Map(before.translation.proxies.map((proxy) => [placementKey(proxy), proxy]));
  const effects = after.translation.proxies.flatMap((proxy) => {
    const [old, { head }] = [older.get(placementKey(proxy)), proxy.secrets];
    const isSame = JSON.stringify(old?.patching?.patches) === JSON.stringify(proxy.patching?.patches);
    return old && head && !isSame && !proxy.problem ? [[objectKey(head), changesBetween(old, proxy)] as const] : [];
  });
  return new Map(effects);
}

const shown = (envoy: unknown): object => ({ envoy: withoutKeys(envoy) });

function patchedPaths({ patching, envoy }: RenderedProxy): string[] {
  return patching ? fieldChanges(shown(patching.rendered), shown(envoy)).map(({ path }) => path) : [];
}

function changesBetween(before: RenderedProxy, after: RenderedProxy): FieldChange[] {
  const [old, now] = [leavesOf(shown(before.envoy)), leavesOf(shown(after.envoy))];
  const paths = [...new Set([before, after].flatMap(patchedPaths))].filter((path) => old.get(path) !== now.get(path));
  // As elsewhere in a diff, the values that headers are given stay out.
  const valueIn = (leaves: Map<string, string>, path: string): string | undefined =>
    leaves.has(path) && HEADER_VALUE.test(path) ? REDACTED : leaves.get(path);
  const changes = paths
    .slice(0, MOST_FIELDS)
    .map((path) => ({ path, before: valueIn(old, path), after: valueIn(now, path) }));
  const more = paths.length - changes.length;
  return more > 0 ? [...changes, { path: "envoy", after: `${more} more fields, which translate shows` }] : changes;
}
