import type { Findings, Order, Standing } from "../../common/fleet-policies.ts";
import {
  fitting,
  type KeptPolicies,
  type KeptPolicy,
  keptCopyRef,
  keptCopyWith,
  keptIn,
  obeying,
  revisionBefore,
} from "../../common/kept-policies.ts";
import { type KubeObject, refKey } from "../../common/kube-object.ts";
import { SECRETS } from "../../kube/builtin.ts";
import { describeError } from "../../kube/errors.ts";
import type { Connection } from "../../kube/http.ts";
import { heldPoliciesIn, keptPoliciesOf, lostPolicies, type Rendering } from "../../translate/index.ts";
import { applyOwned } from "../apply/owned-object.ts";
import type { Workspace } from "../apply/writes.ts";
import { isEqual } from "../plan/compare.ts";
import { newProblems, withRevision } from "./consequences.ts";
import { findingsOf, firstFaults } from "./findings.ts";
import { beginTrial, type Observatory, withRequests } from "./trial.ts";

/** Stands for a lost policy that the table has no order for, so that the fleet lists it and can delete it. */
const LOST = { revision: 0, id: "lost" };

const heldIds = (kept: KeptPolicies): unknown[] => [...kept.values()].map((entry) => entry?.holds?.id);

/** A pass's side of its fleet. Orders go into the kept copy, and only that is ever translated. */
export class FleetExchange {
  readonly #workspace: Workspace;
  #orders: readonly Order[] = [];
  #isStored = true;
  #hasOrders = true;
  #hasReported = true;
  /** The last round whose proxies were applied, and the bundles of all rounds that held the same. */
  #applied: { rendering: Rendering; kept: KeptPolicies; revisions: Set<string> } | undefined;

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
  }

  /** Returns whether they are new. A fleet that does not answer has none. */
  async readOrders(): Promise<boolean> {
    const { fleet, logger } = this.#workspace.context;
    const known = this.#orders;
    try {
      this.#orders = (await fleet?.orders()) ?? [];
      this.#hasOrders = true;
    } catch (error) {
      this.#hasOrders = false;
      logger.warn({ error: describeError(error) }, "could not read the fleet's orders");
    }
    return !isEqual(known, this.#orders);
  }

  /** Call before each translation. `translate` gives the cluster as it is, if a new revision has to be screened. */
  async obey(translate: () => Promise<Rendering>): Promise<void> {
    const { context, view, writes } = this.#workspace;
    this.#isStored = true;
    if (this.#orders.length === 0) return;
    const live = this.#copy();
    const kept = keptIn(live);
    const isLost = (name: string): boolean => lostPolicies(view.snapshot(), view.settings).includes(name);
    const changed = obeying(kept, this.#orders, isLost);
    for (const [name, entry] of new Map([...kept, ...changed])) {
      if (!entry || entry.trial || !this.#isOnTrial(name, entry)) continue;
      const trial = await beginTrial(this.#observatory(context.connection));
      // Where the copy was lost, this very revision may have caused what is wrong already.
      changed.set(name, { ...entry, trial: entry.before === "lost" ? { ...trial, ailments: [] } : trial });
    }
    for (const [name, entry] of changed) {
      const isNew = entry.holds?.id !== kept.get(name)?.holds?.id;
      if (isNew && entry.trial) changed.set(name, await this.#screened(name, entry, await translate()));
    }
    if (changed.size === 0) return;
    // What is left over is sent once it is all that is left, so that the API server's refusal tells why.
    const fits = fitting(live, changed);
    this.#isStored = await writes.attempt({
      ref: keptCopyRef(view.settings.controllerName),
      outcome: live ? "updated" : "created",
      send: () => this.#store(live, fits.size > 0 ? fits : changed, context.connection),
    });
  }

  /** The orders, if the fleet needs to hear no more for as long as they stay the same. */
  settledOrders(): readonly Order[] | undefined {
    const isOnTrial = this.#orders.some((order) => order.kind === "hold" && order.isOnTrial);
    return this.#hasOrders && this.#hasReported && !isOnTrial ? this.#orders : undefined;
  }

  /** The key of the kept copy, while it lacks an order. */
  unstored(): string[] {
    return this.#isStored ? [] : [refKey(keptCopyRef(this.#workspace.view.settings.controllerName))];
  }

  noteApplied(rendering: Rendering): void {
    if (!this.#workspace.context.fleet) return;
    const kept = keptPoliciesOf(rendering.index.snapshot, rendering.index.settings);
    const earlier = this.#applied;
    const revisions = earlier && isEqual(heldIds(earlier.kept), heldIds(kept)) ? earlier.revisions : new Set<string>();
    for (const { revision } of rendering.proxies) revisions.add(revision);
    this.#applied = { rendering, kept, revisions };
  }

  /** It never rejects, since the next pass reports again. */
  async report(connection: Connection): Promise<void> {
    const { fleet, logger, now } = this.#workspace.context;
    if (!fleet || !this.#applied) return;
    const { kept, rendering } = this.#applied;
    const { lost } = heldPoliciesIn(rendering.index);
    const ordered = this.#orders.map((order) => order.name);
    const held = [...kept].flatMap(([name, entry]) => (entry?.holds ? name : []));
    const names = [...new Set([...ordered, ...held, ...lost])].sort();
    if (names.length === 0) return;
    this.#hasReported = false;
    try {
      const policies: Standing["policies"] = [];
      for (const name of names) {
        const entry = kept.get(name) ?? { obeyed: 0 };
        const findings = await this.#judge(name, entry, connection);
        const holds = entry.holds ?? (ordered.includes(name) ? undefined : LOST);
        const holding = holds && { holds: { revision: holds.revision, id: holds.id } };
        policies.push({ name, obeyed: entry.obeyed, ...holding, ...(findings && { findings }) });
      }
      await fleet.report({ at: now(), policies }, () => connection.beforeWrite?.());
      this.#hasReported = true;
    } catch (error) {
      logger.warn({ error: describeError(error) }, "could not report to the fleet");
    }
  }

  /** A new problem is sure to halt the rollout, so no client needs to meet it first. */
  async #screened(name: string, entry: KeptPolicy, current: Rendering): Promise<KeptPolicy> {
    const { connection, now } = this.#workspace.context;
    // With nothing known to serve in its place, a guard would be lifted.
    if (!entry.trial || entry.before === "lost") return entry;
    const before = await withRevision(current, name, entry.before, connection);
    const after = await withRevision(current, name, entry.holds, connection);
    const objections = firstFaults(newProblems(before, after, new Date(now())));
    return objections.length > 0 ? { ...entry, trial: { ...entry.trial, hasFaults: true, objections } } : entry;
  }

  async #judge(name: string, applied: KeptPolicy, connection: Connection): Promise<Findings | undefined> {
    const { writes, lastApplied } = this.#workspace;
    const live = this.#copy();
    // Its counts may be newer than the last round.
    const entry = keptIn(live).get(name);
    if (!this.#applied || !entry?.trial || entry.obeyed !== applied.obeyed || !this.#isOnTrial(name, entry)) return;
    if (entry.trial.objections) return { faults: entry.trial.objections };
    const { rendering: after, revisions } = this.#applied;
    const observatory = this.#observatory(connection);
    const [trial, before] = await Promise.all([
      withRequests(entry.trial, observatory),
      withRevision(after, name, revisionBefore(entry), connection),
    ]);
    const written = { applied: lastApplied.objects, refusals: writes.refusals() };
    const findings = await findingsOf({ ...observatory, ...written, trial, after, before, revisions });
    const next = { ...trial, ...(findings.faults.length > 0 && { hasFaults: true }) };
    // If this write fails, the next pass counts the same requests from the same start.
    if (!isEqual(next, entry.trial)) {
      await this.#store(live, new Map([[name, { ...entry, trial: next }]]), connection).catch(() => undefined);
    }
    return findings;
  }

  #isOnTrial(name: string, { holds, obeyed }: KeptPolicy): boolean {
    const order = this.#orders.find((each) => each.name === name);
    return order?.kind === "hold" && order.isOnTrial && order.policy.id === holds?.id && order.issuedAt === obeyed;
  }

  #copy(): KubeObject | undefined {
    const { view } = this.#workspace;
    return view.get(keptCopyRef(view.settings.controllerName));
  }

  async #store(live: KubeObject | undefined, changed: KeptPolicies, connection: Connection): Promise<void> {
    const { view } = this.#workspace;
    const object = keptCopyWith(live, changed, view.settings.controllerName);
    view.put(await applyOwned(connection, SECRETS, { object, live }));
  }

  #observatory(connection: Connection): Observatory {
    const { view, lastApplied, context } = this.#workspace;
    return { connection, view, answers: lastApplied.pods, now: context.now };
  }
}
