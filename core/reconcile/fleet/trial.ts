import pLimit from "p-limit";
import { hasReadyPod } from "../../common/deployments.ts";
import type { RequestCounts, Trial } from "../../common/kept-policies.ts";
import type { KubeObject } from "../../common/kube-object.ts";
import { proxyKeyOf } from "../../common/placement.ts";
import { askPod, countRequests, isReady, isRunning, uidOf } from "../../delivery/pods.ts";
import type { LoadResult, PodReport } from "../../delivery/status-port.ts";
import { DEPLOYMENTS, PODS } from "../../kube/builtin.ts";
import type { Connection } from "../../kube/http.ts";
import type { ClusterView } from "../../snapshot/cluster-view.ts";
import { ailmentsOf, isWanted, restartsOf } from "./health.ts";

/** A cluster's proxies as they run. */
export interface Observatory {
  connection: Connection;
  view: ClusterView;
  /** By a pod's uid. */
  answers: ReadonlyMap<string, LoadResult>;
  now(): number;
}

/** The ailment of a proxy whose Envoy refuses its configuration. */
export const REJECTS = "rejects";

const CONCURRENT_REQUESTS = 32;
/** Where a firewall drops the questions, each takes a second. */
const ASKING_MS = 2_000;
const NONE: RequestCounts = { total: 0, failed: 0 };

export const ailmentKey = (proxy: string, id: string): string => `${proxy} ${id}`;
/** Envoy's counters start again with each restart. */
const runOf = (pod: KubeObject): string => `${pod.metadata.uid}/${restartsOf(pod)}`;

const sum = (a: RequestCounts, b: RequestCounts): RequestCounts => ({
  total: a.total + b.total,
  failed: a.failed + b.failed,
});

export function podsByProxy(view: ClusterView): Map<string, KubeObject[]> {
  return Map.groupBy(view.all(PODS.kind).filter(isWanted), proxyKeyOf);
}

/** What those pods say that answer in time. */
async function askEach<T>(
  { connection, answers, now }: Observatory,
  pods: readonly KubeObject[],
  ask: (connection: Connection, pod: KubeObject) => Promise<T | undefined>,
): Promise<Map<KubeObject, T>> {
  const deadline = now() + ASKING_MS;
  const said = new Map<KubeObject, T>();
  const willing = pods.filter((pod) => isRunning(pod) && answers.get(uidOf(pod))?.outcome !== "unreachable");
  await pLimit(CONCURRENT_REQUESTS).map(willing, async (pod) => {
    const answer = now() < deadline ? await ask(connection, pod) : undefined;
    if (answer !== undefined) said.set(pod, answer);
  });
  return said;
}

export function reportsOf(observatory: Observatory, pods: readonly KubeObject[]): Promise<Map<KubeObject, PodReport>> {
  return askEach(observatory, pods, askPod);
}

/** Notes how the proxies are before a revision reaches them. */
export async function beginTrial(observatory: Observatory): Promise<Trial> {
  const { view, now } = observatory;
  const byProxy = podsByProxy(view);
  const pods = [...byProxy.values()].flat().filter(isRunning);
  const [counts, reports] = await Promise.all([
    askEach(observatory, pods, countRequests),
    reportsOf(observatory, pods),
  ]);
  const deployments = new Map(view.all(DEPLOYMENTS.kind).map((each) => [proxyKeyOf(each), each]));
  const proxies = [...new Set([...deployments.keys(), ...byProxy.keys()])].sort();
  const ailments = proxies.flatMap((proxy) => {
    const own = byProxy.get(proxy) ?? [];
    const ids = ailmentsOf(deployments.get(proxy), own, now()).map(({ id }) => id);
    if (own.some((pod) => reports.get(pod)?.rejected)) ids.push(REJECTS);
    return [...new Set(ids)].map((id) => ailmentKey(proxy, id));
  });
  const counted = new Set([...counts.keys()].map(proxyKeyOf));
  return {
    ready: proxies.filter((proxy) => hasReadyPod(deployments.get(proxy)) || byProxy.get(proxy)?.some(isReady)),
    ailments,
    counted: [...counted].sort(),
    before: [...counts.values()].reduce(sum, NONE),
    since: NONE,
    counters: Object.fromEntries(
      pods.filter((pod) => counted.has(proxyKeyOf(pod))).map((pod) => [runOf(pod), counts.get(pod) ?? null]),
    ),
  };
}

/** Adds what the pods have answered since they were last asked. What a pod that is gone has added stays. */
export async function withRequests(trial: Trial, observatory: Observatory): Promise<Trial> {
  const counted = new Set(trial.counted);
  const pods = observatory.view.all(PODS.kind).filter((pod) => counted.has(proxyKeyOf(pod)));
  const counts = await askEach(observatory, pods, countRequests);
  const counters: Trial["counters"] = {};
  let { since } = trial;
  for (const pod of pods) {
    const [last, now] = [trial.counters[runOf(pod)], counts.get(pod)];
    if (now) since = sum(since, increase(last === undefined ? NONE : (last ?? now), now));
    const latest = now ?? last;
    if (latest !== undefined) counters[runOf(pod)] = latest;
  }
  return { ...trial, since, counters };
}

/** A sum falls when a listener goes, and when a restart is not yet in the pod's status. Then nothing can be told. */
function increase(last: RequestCounts, now: RequestCounts): RequestCounts {
  const [total, failed] = [now.total - last.total, now.failed - last.failed];
  return total < 0 || failed < 0 ? NONE : { total, failed };
}
