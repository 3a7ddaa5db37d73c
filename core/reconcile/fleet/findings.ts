import { progressOf, unfinishedRoll } from "../../common/deployments.ts";
import type { Findings } from "../../common/fleet-policies.ts";
import type { Trial } from "../../common/kept-policies.ts";
import { type KubeObject, objectKey, refKey, refOf } from "../../common/kube-object.ts";
import { placementKey } from "../../common/placement.ts";
import { clip } from "../../common/problem.ts";
import { isReady, loadResultIn, uidOf } from "../../delivery/pods.ts";
import type { LoadResult, PodReport } from "../../delivery/status-port.ts";
import { DEPLOYMENTS } from "../../kube/builtin.ts";
import { objectsOf, type Rendering } from "../../translate/index.ts";
import type { RenderedProxy } from "../../translate/model/proxies.ts";
import { isEqual } from "../plan/compare.ts";
import type { Applied } from "../plan/last-applied.ts";
import { planObject } from "../plan/objects.ts";
import type { Failure } from "../report.ts";
import { newProblems } from "./consequences.ts";
import { type Ailment, ailmentsOf, templateOf } from "./health.ts";
import { ailmentKey, type Observatory, podsByProxy, REJECTS, reportsOf } from "./trial.ts";

/** What a revision on trial is judged by. */
export interface Evidence extends Observatory {
  trial: Trial;
  /** The cluster with the revision, and without it. */
  after: Rendering;
  before: Rendering;
  /** The bundles that this pass has rendered with it. In a busy cluster, pods never have the very latest. */
  revisions: ReadonlySet<string>;
  applied: ReadonlyMap<string, Applied>;
  refusals: readonly Failure[];
}

const MOST_FAULTS = 10;

export const firstFaults = (faults: readonly string[]): string[] =>
  [...new Set(faults)].slice(0, MOST_FAULTS).map(clip);

const deploymentOf = (proxy: RenderedProxy | undefined): KubeObject | undefined =>
  proxy?.workload.find(({ kind }) => kind === DEPLOYMENTS.kind);

/** A proxy counts only if the revision changes it, and only with what was not wrong with it before. */
export async function findingsOf(evidence: Evidence): Promise<Findings> {
  const { trial, after, before, view, answers, now } = evidence;
  const formers = new Map(before.proxies.map((proxy) => [placementKey(proxy), proxy]));
  const byProxy = podsByProxy(view);
  const changed = after.proxies.flatMap((proxy) => {
    const former = formers.get(placementKey(proxy));
    const isSame = former && isEqual(effectsOf(former), effectsOf(proxy));
    return isSame ? [] : { proxy, former, pods: byProxy.get(placementKey(proxy)) ?? [] };
  });
  const unsettled = changed.flatMap(({ proxy, pods }) =>
    pods.filter((pod) => answers.get(uidOf(pod))?.revision !== proxy.revision),
  );
  const reports = await reportsOf(evidence, unsettled);
  const standings = changed.map((each) => new ProxyStanding(each, evidence, reports));
  const [waitingFor, ...others] = standings.flatMap((standing) => standing.waitingFor() ?? []);
  const faults = [...newProblems(before, after, new Date(now())), ...standings.flatMap((each) => each.faults())];
  return {
    ...(waitingFor && { waitingFor: others.length > 0 ? `${waitingFor}, and ${others.length} more` : waitingFor }),
    faults: firstFaults(faults),
    ...(!standings.some((standing) => standing.isWitness()) && { isUnused: true }),
    ...(trial.counted.length > 0 && { requests: { before: trial.before, since: trial.since } }),
  };
}

function imageOf(proxy: RenderedProxy | undefined): string | undefined {
  return templateOf(deploymentOf(proxy))?.spec.containers[0]?.image;
}

function effectsOf({ revision, workload, services }: RenderedProxy): unknown[] {
  return [revision, ...workload, ...services];
}

interface Changed {
  proxy: RenderedProxy;
  /** As it would be without the revision. */
  former: RenderedProxy | undefined;
  pods: readonly KubeObject[];
}

/** How one proxy fares under a revision that changes it. */
class ProxyStanding {
  readonly #changed: Changed;
  readonly #evidence: Evidence;
  readonly #reports: ReadonlyMap<KubeObject, PodReport>;
  readonly #live: KubeObject | undefined;
  readonly #name: string;
  readonly #wasReady: boolean;

  constructor(changed: Changed, evidence: Evidence, reports: ReadonlyMap<KubeObject, PodReport>) {
    const { proxy } = changed;
    const desired = deploymentOf(proxy);
    this.#changed = changed;
    this.#evidence = evidence;
    this.#reports = reports;
    this.#live = desired && evidence.view.get(refOf(desired));
    this.#name = desired ? objectKey(desired) : `The proxy of ${proxy.gateways.map(refKey)[0]}`;
    this.#wasReady = evidence.trial.ready.includes(placementKey(proxy));
  }

  /** Whether it was sound before, so that its being sound now says something of the revision. */
  isWitness(): boolean {
    return this.#wasReady && !this.#ailments().some((ailment) => this.#isOld(ailment));
  }

  waitingFor(): string | undefined {
    const { pods } = this.#changed;
    if (!this.#wasReady) return undefined;
    const unwritten = this.#pendingWrites().find((object) => this.#needsWrite(object));
    if (unwritten) return `${objectKey(unwritten)} is not written yet`;
    const isStale = this.#live && !progressOf(this.#live).isObserved;
    if (!isStale && this.#ailments().some((ailment) => this.#isOld(ailment))) return undefined;
    const roll = this.#live && unfinishedRoll(this.#live);
    if (roll) return `${this.#name} ${roll}`;
    const unready = pods.filter((pod) => !isReady(pod)).length;
    if (unready > 0) return `${this.#name} has ${pods.length - unready} of ${pods.length} pods ready`;
    const behind = pods.filter((pod) => !this.#hasLoaded(pod)).length;
    return behind > 0 ? `${this.#name} has ${behind} of ${pods.length} pods without the configuration` : undefined;
  }

  faults(): string[] {
    const { proxy, former } = this.#changed;
    const refused = this.#pendingWrites().flatMap((object) =>
      this.#evidence.refusals
        .filter((refusal) => refusal.object === objectKey(object))
        .map(({ message }) => `The API server refused ${objectKey(object)}: ${message}`),
    );
    const changesImage = imageOf(proxy) !== imageOf(former);
    const isCaused = (ailment: Ailment): boolean => {
      if (this.#isOld(ailment)) return false;
      if (ailment.id === REJECTS) return proxy.revision !== former?.revision;
      return this.#wasReady || (changesImage && ailment.isAboutImage === true);
    };
    const ofPods = this.#ailments().filter(isCaused);
    return [...refused, ...ofPods.flatMap(({ fault }) => (fault ? `${this.#name}: ${fault}` : []))];
  }

  #ailments(): Ailment[] {
    const { pods } = this.#changed;
    const rejection = pods.map((pod) => this.#answerOf(pod)).find((answer) => answer?.outcome === "rejected");
    const fault = `Envoy rejected the configuration: ${rejection?.reason ?? "it gave no reason"}`;
    return [...ailmentsOf(this.#live, pods, this.#evidence.now()), ...(rejection ? [{ id: REJECTS, fault }] : [])];
  }

  #isOld({ id }: Ailment): boolean {
    return this.#evidence.trial.ailments.includes(ailmentKey(placementKey(this.#changed.proxy), id));
  }

  #answerOf(pod: KubeObject): LoadResult | undefined {
    const { revision } = this.#changed.proxy;
    const known = this.#evidence.answers.get(uidOf(pod));
    return known?.revision === revision ? known : loadResultIn(this.#reports.get(pod), revision);
  }

  /** A ready pod that cannot be asked is taken to have done so. */
  #hasLoaded(pod: KubeObject): boolean {
    const [answer, report] = [this.#answerOf(pod), this.#reports.get(pod)];
    if (answer) return answer.outcome !== "rejected";
    return !report || this.#evidence.revisions.has(report.loaded);
  }

  /** The objects that would be as they should without the revision, and that it changes or adds. */
  #pendingWrites(): KubeObject[] {
    const { proxy, former } = this.#changed;
    const formers = new Map((former ? objectsOf(former) : []).map((object) => [objectKey(object), object]));
    return objectsOf(proxy).filter((object) => {
      const without = formers.get(objectKey(object));
      return !without || (!isEqual(without, object) && !this.#needsWrite(without));
    });
  }

  #needsWrite(object: KubeObject): boolean {
    const { view, applied } = this.#evidence;
    return planObject(object, view.get(refOf(object)), applied.get(objectKey(object))) !== undefined;
  }
}
