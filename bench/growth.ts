import type { KubeObject } from "../core/common/kube-object.ts";
import { WAKEGATE_API_VERSION } from "../core/common/names.ts";
import { DEFAULT_SETTINGS } from "../core/common/settings.ts";
import { diffFiles } from "../core/inspect/diff/diff.ts";
import { translate } from "../core/translate/index.ts";
import { type Figure, kilobytes, median, within } from "./figure.ts";
import { clusterIpOf, NAMESPACE, times, workload } from "./workload.ts";

function tableBytes(ranges: number): number {
  const addresses = { allow: times(ranges, (index) => `10.0.${index}.0/24`) };
  const policy = {
    apiVersion: WAKEGATE_API_VERSION,
    kind: "RoutePolicy",
    metadata: { namespace: NAMESPACE, name: "office" },
    spec: { targetRefs: [{ kind: "Gateway", name: "gw-0" }], addresses },
  };
  const objects = [...workload({ routes: 1_000, clusterIP: clusterIpOf }), policy];
  const { proxies } = translate({ objects, offline: true }, DEFAULT_SETTINGS, new Date());
  return JSON.stringify(proxies[0]?.envoy.routeTables).length;
}

async function timeDiff(routes: number): Promise<number> {
  const subject = { settings: DEFAULT_SETTINGS, now: Date.now };
  const objects = (count: number): KubeObject[] =>
    workload({ routes: count, clusterIP: clusterIpOf, apartBy: "header" });
  const runs: number[] = [];
  for (let run = 0; run < 3; run++) {
    const [before, after] = [objects(routes), objects(routes).slice(0, -1)];
    const startedAt = performance.now();
    const { traffic } = await diffFiles(subject, before, after);
    runs.push(performance.now() - startedAt);
    if (traffic.length !== 1) throw new Error(`one route less gave ${traffic.length} changes`);
  }
  return median(runs);
}

export async function* measure(): AsyncGenerator<Figure> {
  const [few, many] = [tableBytes(20), tableBytes(200)];
  yield {
    name: "The route table of 1,000 hosts behind a list of 200 ranges",
    measured: kilobytes(many),
    baseline: `20 ranges: ${kilobytes(few)}`,
    goal: { text: "≤ 1.1×", holds: many <= 1.1 * few },
  };
  const small = await timeDiff(2_000);
  yield within(
    "diff of 8,000 routes that differ only in a header",
    await timeDiff(8_000),
    ["a quarter of them", small],
    6,
  );
}
