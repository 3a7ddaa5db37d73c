import pLimit from "p-limit";
import { type KubeObject, refOf } from "../../common/kube-object.ts";
import { placementKey, proxyKeyOf } from "../../common/placement.ts";
import {
  answerOf,
  askPod,
  isReady,
  isRunning,
  loadResultIn,
  mayWatch,
  nudge,
  nudgesSent,
  uidOf,
} from "../../delivery/pods.ts";
import type { LoadResult, PodAnswer, PodReport } from "../../delivery/status-port.ts";
import { PODS } from "../../kube/builtin.ts";
import { sleep } from "../../kube/sleep.ts";
import type { RenderedProxy } from "../../translate/model/proxies.ts";
import { keepOnly } from "../plan/last-applied.ts";
import type { Workspace } from "./writes.ts";

interface Attempt {
  revision: string;
  wasReady: boolean;
  /** Nothing is known of the pod yet, not even that it is behind. */
  isUnasked: boolean;
  /** What its last report said, or `unreachable` if it gave none. */
  source: "unknown" | "watch" | "volume" | "unreachable";
}

const CONCURRENT_REQUESTS = 16;
const ASK_EVERY_MS = 150;
// After these the kubelet's own refresh, about once a minute, takes over.
const NUDGES_WITH_ANSWER = 8;
const NUDGES_WITHOUT_ANSWER = 3;

/** A pod that says it watches gets the time of this many nudges before the first. */
const NUDGES_AWAITED = 2;

function sourceIn(report: PodReport | undefined): Attempt["source"] {
  if (!report) return "unreachable";
  return report.watching ? "watch" : "volume";
}

/**
 * Gets each pod to load its Secret at once. One that watches the Secret is only asked. Any other is nudged with an
 * annotation, which can overtake the Secret and so is repeated.
 */
export class PodDelivery {
  readonly #workspace: Workspace;
  readonly #limit = pLimit(CONCURRENT_REQUESTS);
  readonly #revisions = new Map<string, string>();
  readonly #attempts = new Map<string, Attempt>();
  readonly #newlyAsked = new Set<Attempt>();
  /** The uids of the pods that the last snapshot shows as not ready. */
  #unready = new Set<string>();
  #isFetching = false;
  #podsByProxy = new Map<string, KubeObject[]>();

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
  }

  /** Call once before each round of `deliver`. */
  survey(): void {
    const pods = this.#workspace.view.all(PODS.kind).filter(isRunning);
    this.#podsByProxy = Map.groupBy(pods, proxyKeyOf);
    this.#isFetching = false;
    const uids = new Set(pods.map(uidOf));
    keepOnly(this.#workspace.lastApplied.pods, (uid) => uids.has(uid));
  }

  /** The proxy's Secret holds its revision. */
  deliver(proxy: RenderedProxy, { justWritten }: { justWritten: boolean }): void {
    this.#revisions.set(placementKey(proxy), proxy.revision);
    for (const pod of this.#podsByProxy.get(placementKey(proxy)) ?? []) this.consider(pod, justWritten);
  }

  consider(pod: KubeObject, justWritten = false): void {
    const { lastApplied, background } = this.#workspace;
    const revision = this.#revisions.get(proxyKeyOf(pod));
    if (revision === undefined || !isRunning(pod)) return;
    const uid = uidOf(pod);
    // The statuses count pods that are not ready.
    if (this.#unready.has(uid) === isReady(pod)) this.#workspace.noteAnswer();
    const earlier = this.#attempts.get(uid);
    const isCovered = earlier?.revision === revision && (earlier.wasReady || !isReady(pod));
    if (!justWritten && (isCovered || lastApplied.pods.get(uid)?.revision === revision)) return;
    const wasUnreachable = lastApplied.pods.get(uid)?.outcome === "unreachable";
    const source = earlier?.source ?? (wasUnreachable ? "unreachable" : "unknown");
    const attempt = { revision, wasReady: isReady(pod), isUnasked: !justWritten, source };
    this.#isFetching ||= justWritten && mayWatch(pod);
    this.#attempts.set(uid, attempt);
    lastApplied.pods.delete(uid);
    background(this.#follow(pod, attempt, justWritten).finally(() => this.#noteAsked(attempt)));
  }

  /** For a snapshot. */
  answers(): PodAnswer[] {
    this.#newlyAsked.clear();
    const { view, lastApplied } = this.#workspace;
    const pods = view.all(PODS.kind).filter(isRunning);
    this.#unready = new Set(pods.filter((pod) => !isReady(pod)).map(uidOf));
    return pods.map((pod) => answerOf(pod, lastApplied.pods));
  }

  /** Whether a pod that watches has just been given a new revision. */
  isFetching(): boolean {
    return this.#isFetching;
  }

  /** Whether every pod has said how it fared with its proxy's revision, or cannot be asked. */
  isSettled(): boolean {
    const { view, lastApplied } = this.#workspace;
    return view
      .all(PODS.kind)
      .filter(isRunning)
      .every((pod) => {
        const revision = this.#revisions.get(proxyKeyOf(pod));
        return !revision || lastApplied.pods.get(uidOf(pod))?.revision === revision;
      });
  }

  /** Whether this round's snapshot lacks a pod's first answer, without which a status would only be a guess. */
  wasUnasked(proxy: RenderedProxy): boolean {
    const isUnasked = (attempt: Attempt | undefined): boolean =>
      attempt !== undefined && (attempt.isUnasked || this.#newlyAsked.has(attempt));
    return (
      this.#podsByProxy.get(placementKey(proxy))?.some((pod) => isUnasked(this.#attempts.get(uidOf(pod)))) ?? false
    );
  }

  #noteAsked(attempt: Attempt): void {
    if (!attempt.isUnasked) return;
    attempt.isUnasked = false;
    this.#newlyAsked.add(attempt);
    this.#workspace.noteAnswer();
  }

  async #follow(first: KubeObject, attempt: Attempt, justWritten: boolean): Promise<void> {
    const { context, view } = this.#workspace;
    const { revision } = attempt;
    const current = (): KubeObject | undefined => {
      const pod = this.#attempts.get(uidOf(first)) === attempt ? view.get(refOf(first)) : undefined;
      return pod && isRunning(pod) && uidOf(pod) === uidOf(first) ? pod : undefined;
    };
    let nudges = justWritten ? 0 : nudgesSent(first, revision);
    let nudgedAt = Number.NEGATIVE_INFINITY;
    const nudgeNow = async (): Promise<void> => {
      nudges++;
      // A conflict has refreshed the view, so the second try starts from the current pod.
      if (!(await this.#nudge(current, revision))) await this.#nudge(current, revision);
      nudgedAt = context.now();
    };

    const { nudgeMs } = context.timing;
    // A watch can be silent without the pod knowing it yet.
    const watchEndsAt = context.now() + NUDGES_AWAITED * nudgeMs;

    if (justWritten && (!mayWatch(first) || attempt.source === "unreachable")) await nudgeNow();
    else if (justWritten && attempt.source === "watch") await sleep(ASK_EVERY_MS, context.connection.signal);
    while (current()) {
      const report = await this.#limit(() => askPod(context.connection, first));
      if (!current()) return;
      attempt.source = sourceIn(report);
      const verdict = loadResultIn(report, revision);
      // After a change is undone, a pod runs the right revision while its volume may still hold that change.
      const isUnprompted = justWritten && nudges === 0 && !report?.watching;
      const mayLag = verdict?.outcome === "loaded" && (isUnprompted || report?.rejected !== undefined);
      if (verdict && (!mayLag || nudges >= NUDGES_WITH_ANSWER)) return this.#settle(first, verdict);
      if (report || nudges < NUDGES_WITHOUT_ANSWER) this.#noteAsked(attempt);
      // It is still starting, and is considered again once it is ready.
      if (!report && !attempt.wasReady) return;
      const isDue = context.now() - nudgedAt >= nudgeMs && !(report?.watching && context.now() < watchEndsAt);
      if (!report && nudges >= NUDGES_WITHOUT_ANSWER) return this.#settle(first, { revision, outcome: "unreachable" });
      if (isDue && nudges >= NUDGES_WITH_ANSWER) return;
      if (isDue) await nudgeNow();
      else await sleep(report ? ASK_EVERY_MS : nudgedAt + nudgeMs - context.now(), context.connection.signal);
    }
  }

  #settle(pod: KubeObject, result: LoadResult): void {
    const { context, lastApplied } = this.#workspace;
    lastApplied.pods.set(uidOf(pod), result);
    this.#workspace.noteAnswer();
    if (result.outcome === "rejected") {
      context.logger.error({ ...refOf(pod), ...result }, "a proxy rejected its configuration");
    }
  }

  #nudge(current: () => KubeObject | undefined, revision: string): Promise<boolean> {
    const { context, view, writes } = this.#workspace;
    return this.#limit(async () => {
      const pod = current();
      if (!pod) return true;
      const send = async (): Promise<void> => view.put(await nudge(context.connection, pod, revision));
      return writes.attempt({ ref: refOf(pod), outcome: "nudged", send });
    });
  }
}
