import { type KubeObject, objectKey, refKey } from "../../common/kube-object.ts";
import { anySignal } from "../../common/signals.ts";
import { isRunning } from "../../delivery/pods.ts";
import { isHead } from "../../delivery/secrets.ts";
import { ENDPOINT_SLICES, PODS } from "../../kube/builtin.ts";
import type { Connection } from "../../kube/http.ts";
import { confirmAbsent } from "../../snapshot/absent-kinds.ts";
import { ClusterView, type Warm } from "../../snapshot/cluster-view.ts";
import { readinessOf, slicesOf } from "../../snapshot/endpoints.ts";
import { followReferences } from "../../snapshot/follow-references.ts";
import type { KeptView } from "../../snapshot/kept-views.ts";
import { isRelevant } from "../../snapshot/relevance.ts";
import type { Translated } from "../../translate/index.ts";
import type { RenderedProxy } from "../../translate/model/proxies.ts";
import type { Translation } from "../../translate/model/translation.ts";
import { recordEvents } from "../apply/events.ts";
import { LinkExchange } from "../apply/link-exchange.ts";
import { PodDelivery } from "../apply/pod-delivery.ts";
import { RoutingLabels } from "../apply/routing-labels.ts";
import { StatusQueue } from "../apply/status-queue.ts";
import { type Workspace, Writes } from "../apply/writes.ts";
import type { PassContext } from "../context.ts";
import { FleetExchange } from "../fleet/exchange.ts";
import { isEqual } from "../plan/compare.ts";
import type { Basis, LastApplied } from "../plan/last-applied.ts";
import { type Change, countsOf, type Failure, type PassReport, type ReadinessChange } from "../report.ts";
import { choicesOf, noteBackends } from "./backends.ts";
import { basisOf, type Rest, restOf } from "./basis.ts";
import { Pace } from "./pace.ts";
import { applyRound, isAtRest, type Round, reportAgain, translateView, type Writers } from "./round.ts";
import { versionsIn } from "./versions.ts";
import { Wakeup } from "./wakeup.ts";

/** How long a pass that hands over may still ask pods, for a revision on trial. */
const FAREWELL_MS = 6_000;

function onlyStatusDiffers(before: KubeObject, after: KubeObject): boolean {
  const bookkeeping = { resourceVersion: undefined, managedFields: undefined };
  return isEqual({ ...before.metadata, ...bookkeeping }, { ...after.metadata, ...bookkeeping });
}

function problemsOf({ gateways, problem }: RenderedProxy): Failure[] {
  return problem ? gateways.map((gateway) => ({ object: refKey(gateway), message: problem.message })) : [];
}

/** Brings one cluster in line, in rounds of snapshot, translate, plan and apply. It knows nothing of the lock. */
export class Pass {
  readonly #context: PassContext;
  readonly #writers: Writers;
  readonly #ended = new AbortController();
  readonly #signal: AbortSignal;
  readonly #pace: Pace;
  readonly #wakeup = new Wakeup();
  readonly #background = new Set<Promise<void>>();
  #translated: Translated | undefined;
  /** The last whole round, if it left nothing to write for the proxies. */
  #resting: Round | undefined;
  #dependencies: Set<string> | undefined;
  #needsRound = true;
  /** Whether more than what pods answer is new since the last whole round. */
  #hasChanged = true;
  #activeAt = 0;
  #wasRung = false;
  #hasToldAll = false;
  #readinessChanges: ReadinessChange[] = [];
  #isFollowing = false;

  constructor(outer: PassContext, lastApplied: LastApplied) {
    this.#signal = anySignal(this.#ended.signal, outer.connection.signal);
    this.#signal.addEventListener("abort", () => this.#wakeup.notify());
    const context = { ...outer, connection: { ...outer.connection, signal: this.#signal } };
    const view = new ClusterView(context.connection, context.settings);
    const replan = (): void => this.#replan();
    const writes = new Writes(context, view, { replan, wrote: (change: Change): void => this.#noteWrite(change) });
    const workspace: Workspace = {
      context,
      view,
      lastApplied,
      writes,
      replan,
      noteAnswer: () => this.#noteAnswer(),
      burst: () => this.#pace.burst(performance.now()),
      pause: async () => (this.#needsRound ? undefined : this.#wakeup.wait(context.timing.batchMs)),
      background: (work) => this.#track(work),
    };
    this.#context = context;
    this.#pace = new Pace(context.timing.batchMs);
    this.#writers = {
      workspace,
      delivery: new PodDelivery(workspace),
      statuses: new StatusQueue(workspace),
      links: new LinkExchange(context),
      labels: new RoutingLabels(workspace),
      fleet: new FleetExchange(workspace),
    };
  }

  get translated(): Translated | undefined {
    return this.#translated;
  }

  get #translation(): Translation | undefined {
    return this.#translated?.translation;
  }

  basis(): Basis | undefined {
    return this.#translated && basisOf(this.#writers, this.#translated);
  }

  /** Nothing while another pass would have work to do, even if no input changed. */
  rest(basis: Basis): Rest | undefined {
    const isDone = !this.#needsRound && this.#background.size === 0 && this.#hasToldAll;
    return isDone && this.#resting ? restOf(this.#writers, this.#resting, basis, this.report()) : undefined;
  }

  /** Which backends have a ready pod, after `warn` has checked. */
  readiness(): string {
    const services = this.#translated?.rendering.references.services ?? [];
    return readinessOf(slicesOf(services, this.seen(ENDPOINT_SLICES.kind)));
  }

  keptView(): KeptView {
    return this.#writers.workspace.view.kept();
  }

  /** The objects of a kind, as last seen. */
  seen(kind: string): KubeObject[] {
    return this.#writers.workspace.view.all(kind);
  }

  /** `stateLoaded` resolves once the last applied state is in place. */
  async load(stateLoaded?: Promise<void>, warm?: Warm): Promise<void> {
    const { view, lastApplied } = this.#writers.workspace;
    await Promise.all([view.load(warm), stateLoaded, this.#writers.fleet.readOrders()]);
    lastApplied.absentKinds = await confirmAbsent(this.#context.connection, view, lastApplied.absentKinds);
  }

  /** Starts the quiet time anew, and from now on watches the cluster. A ring comes before its write is stored. */
  async heedRing(): Promise<void> {
    const { view } = this.#writers.workspace;
    view.checkEndpoints(false);
    this.#readinessChanges = [];
    // A kind that was installed during the pass is on no watch.
    if (this.#translated && (await view.discover())) this.#replan();
    if (this.#translated && (await this.#writers.fleet.readOrders())) this.#replan();
    if (this.#writers.links.forget()) this.#replan();
    this.#activeAt = this.#context.now();
    this.#wasRung = true;
    this.#follow();
  }

  /**
   * Works until nothing is left to do and, if it was rung, `quietMs` have passed since the last ring or write.
   * Changes that need no write do not count, so they cannot keep it awake. `onLull` runs early in each lull.
   */
  async settle(onLull?: () => Promise<void>): Promise<void> {
    const { now, timing } = this.#context;
    const startedAt = now();
    const lullMs = timing.quietMs / 4;
    let lullAfter: number | undefined;
    for (;;) {
      this.#signal.throwIfAborted();
      if (this.#needsRound) await this.#round();
      const quietFor = now() - this.#activeAt;
      const isLingering = this.#wasRung && quietFor < timing.quietMs;
      // Under constant irrelevant change there is always another round to run.
      const hasRound = this.#needsRound && !(this.#isFollowing && quietFor >= 2 * timing.quietMs);
      if (!isLingering && !hasRound && this.#background.size === 0) return;
      // A slow pod must not keep the next change waiting behind a scheduled pass.
      if (now() - startedAt > lullMs) this.#follow();
      if (isLingering && quietFor >= lullMs && lullAfter !== this.#activeAt) {
        lullAfter = this.#activeAt;
        await onLull?.();
      } else if (!this.#needsRound) {
        await this.#wakeup.wait(isLingering ? (quietFor < lullMs ? lullMs : timing.quietMs) - quietFor : lullMs);
      }
    }
  }

  /** Watches the cluster for up to `ms`, and returns whether there is something to settle. */
  async awaitChange(ms: number): Promise<boolean> {
    const { now } = this.#context;
    this.#follow();
    for (const deadline = now() + ms; ; await this.#wakeup.wait(deadline - now())) {
      this.#signal.throwIfAborted();
      if (now() >= deadline) return false;
      if (this.#needsRound) return true;
    }
  }

  /**
   * Records Events, once the pass has settled, so that none tells of a state that lasted a moment. Backends are
   * reached without their EndpointSlices, so those are read only here: if asked, or if a backend's Service now chooses
   * other pods, which needs no write. Returns whether they were read.
   */
  async warn({ checkEndpoints }: { checkEndpoints: boolean }): Promise<boolean> {
    const { workspace } = this.#writers;
    const { view, lastApplied } = workspace;
    const rendering = this.#translated?.rendering;
    const checks =
      rendering !== undefined && (checkEndpoints || choicesOf(rendering) !== lastApplied.backends?.choices);
    if (checks) {
      view.checkEndpoints(true);
      await view.require(rendering.references);
      this.#replan();
      await this.settle();
    }
    this.#readinessChanges = checks && this.#translated ? noteBackends(lastApplied, this.#translated) : [];
    this.#hasToldAll = await recordEvents(workspace, this.#translation?.diagnostics ?? [], checks);
    return checks;
  }

  /** Tells the fleet where the cluster stands. */
  tellFleet(): Promise<void> {
    return this.#writers.fleet.report(this.#context.connection);
  }

  /** The same for a pass that hands over, as all do in a cluster that is never quiet. Its own connection has ended. */
  tellFleetAfterClose(connection: Connection): Promise<void> {
    const signal = anySignal(AbortSignal.timeout(FAREWELL_MS), connection.signal);
    return this.#writers.fleet.report({ ...connection, signal });
  }

  /** Ends every request and watch, and waits until none can still start a write. */
  async close(): Promise<void> {
    this.#ended.abort(new Error("the pass has ended"));
    await Promise.all(this.#background);
  }

  report(): PassReport {
    const { writes, view, lastApplied } = this.#writers.workspace;
    return {
      changes: writes.changes,
      failures: [...writes.failures(), ...(this.#translation?.proxies.flatMap(problemsOf) ?? [])],
      versions: this.#translation && versionsIn(view),
      waitingFor: view.referenced.missingSecrets(),
      diagnostics: this.#translation?.diagnostics ?? [],
      readiness: this.#readinessChanges,
      counts: this.#translated && countsOf(this.#translated, lastApplied),
      awaitsUpgrade: this.#translation && [...(this.#translation.awaitsUpgrade ?? [])],
    };
  }

  async #round(): Promise<void> {
    // A pass that does not watch has no changes to gather.
    while (this.#isFollowing && this.#pace.dueAt() > performance.now()) {
      await this.#wakeup.wait(this.#pace.dueAt() - performance.now());
      this.#signal.throwIfAborted();
    }
    this.#pace.beginRound(performance.now());
    this.#needsRound = false;
    if (this.#resting && !this.#hasChanged) this.#translated = reportAgain(this.#writers, this.#resting);
    else await this.#translateAndApply();
    this.#pace.endRound(performance.now());
  }

  async #translateAndApply(): Promise<void> {
    this.#hasChanged = false;
    // Until the new dependencies are known, any change may be to one of them.
    this.#dependencies = undefined;
    await this.#writers.fleet.obey(async () => (await translateView(this.#writers)).rendering);
    this.#translated = await translateView(this.#writers);
    this.#dependencies = new Set(this.#translated.rendering.dependencies);
    const round = await applyRound(this.#writers, this.#translated);
    this.#resting = isAtRest(round) ? round : undefined;
  }

  #follow(): void {
    if (this.#isFollowing) return;
    this.#isFollowing = true;
    const onError = (error: unknown): void => this.#ended.abort(error);
    const onChange = this.#noteChange.bind(this);
    const { connection, timing } = this.#context;
    const { view } = this.#writers.workspace;
    view.follow({ signal: this.#signal, onChange, onError });
    const options = { signal: this.#signal, rereadMs: timing.rereadMs, onChange: () => this.#noteInput() };
    followReferences(connection, view.referenced, options).catch(onError);
  }

  #noteInput(): void {
    this.#pace.noteChange(performance.now());
    this.#replan();
  }

  #replan(): void {
    this.#hasChanged = true;
    this.#noteAnswer();
  }

  #noteAnswer(): void {
    this.#needsRound = true;
    this.#wakeup.notify();
  }

  #noteWrite(change: Change): void {
    this.#context.logger.debug(change, "wrote");
    if (change.outcome !== "nudged") this.#activeAt = this.#context.now();
  }

  #noteChange(before: KubeObject | undefined, after: KubeObject | undefined): void {
    const { workspace, delivery, statuses } = this.#writers;
    if ((before ?? after)?.kind === PODS.kind) {
      if (after) delivery.consider(after);
      if ((before && isRunning(before)) !== (after && isRunning(after))) this.#noteAnswer();
      return;
    }
    if (before && after && statuses.isWriting(objectKey(after)) && onlyStatusDiffers(before, after)) return;
    // The writer looks at the view when it has the reply.
    if (after && isHead(after) && workspace.writes.isWriting(objectKey(after))) return;
    const versions = [before, after].filter((version) => version !== undefined);
    if (isRelevant(versions, (key) => this.#dependencies?.has(key) ?? true)) this.#noteInput();
  }

  #track(work: Promise<void>): void {
    const tracked: Promise<void> = work
      .catch((error: unknown) => this.#ended.abort(error))
      .finally(() => {
        this.#background.delete(tracked);
        this.#wakeup.notify();
      });
    this.#background.add(tracked);
  }
}
