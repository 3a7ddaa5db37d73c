import { type KubeObject, objectKey, refKey } from "../core/common/kube-object.ts";
import { DEFAULT_SETTINGS } from "../core/common/settings.ts";
import { translate } from "../core/translate/index.ts";
import { type Figure, median, within } from "./figure.ts";
import { clusterIpOf, type Shape, workload } from "./workload.ts";

const NOW = new Date("2026-01-01T00:00:00Z");
const WARM_UPS = 3;
const RUNS = 11;

const SHAPES: [string, (routes: number) => Shape][] = [
  ["a host each", (routes) => ({ routes })],
  ["one host", (routes) => ({ routes, apartBy: "path" })],
  ["500 Gateways", (routes) => ({ routes, gateways: routes / 20 })],
];

/** With statuses, but without `managedFields` and without the proxy's Secret, so that each run compresses anew. */
function snapshotText(shape: Shape): string {
  const objects = workload({ ...shape, clusterIP: clusterIpOf }).map((object, index): KubeObject => {
    const stored = { uid: crypto.randomUUID(), resourceVersion: String(index), generation: 1 };
    return { ...object, metadata: { ...object.metadata, ...stored, creationTimestamp: "2025-01-01T00:00:00Z" } };
  });
  const { statuses, diagnostics } = translate({ objects }, DEFAULT_SETTINGS, NOW);
  if (diagnostics[0]) throw new Error(`the workload has a mistake: ${diagnostics[0].message}`);
  const byKey = new Map(statuses.map(({ object, status }) => [refKey(object), status]));
  return JSON.stringify(objects.map((object) => ({ ...object, status: byKey.get(objectKey(object)) })));
}

/** Each run parses the snapshot again, so it finds nothing that an earlier one remembered of an object. */
function timeTranslate(shape: Shape): { parseMs: number; translateMs: number } {
  const text = snapshotText(shape);
  const runs = Array.from({ length: WARM_UPS + RUNS }, () => {
    const startedAt = performance.now();
    const objects: KubeObject[] = JSON.parse(text);
    const parsedAt = performance.now();
    translate({ objects }, DEFAULT_SETTINGS, NOW);
    return { parseMs: parsedAt - startedAt, translateMs: performance.now() - parsedAt };
  }).slice(WARM_UPS);
  return {
    parseMs: median(runs.map(({ parseMs }) => parseMs)),
    translateMs: median(runs.map(({ translateMs }) => translateMs)),
  };
}

export async function* measure(): AsyncGenerator<Figure> {
  for (const [label, shapeOf] of SHAPES) {
    const large = timeTranslate(shapeOf(10_000));
    const small = timeTranslate(shapeOf(1_000));
    const name = `Translate, render, compress 10,000 routes: ${label}`;
    yield within(name, large.translateMs, ["JSON.parse", large.parseMs], 10);
    yield within(name, large.translateMs, ["a tenth of it", small.translateMs], 12);
  }
}
