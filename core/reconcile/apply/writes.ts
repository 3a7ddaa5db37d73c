import { type ObjectRef, refKey } from "../../common/kube-object.ts";
import { ApiError, describeError, hasStatus, isStale } from "../../kube/errors.ts";
import type { ClusterView } from "../../snapshot/cluster-view.ts";
import type { PassContext } from "../context.ts";
import { keepOnly, type LastApplied } from "../plan/last-applied.ts";
import type { Change, Failure } from "../report.ts";

export interface WriteEvents {
  /** The view has changed in a way that calls for a new plan. */
  replan(): void;
  wrote(change: Change): void;
}

export interface Write {
  ref: ObjectRef;
  outcome: Change["outcome"];
  send(): Promise<void>;
}

/** Whether others are writing in bulk just now, and for how long they have been. */
export type Burst = "none" | "short" | "long";

const CONFLICTS_ALLOWED = 8;
const FAILURE_PAUSE_MS = 1_000;

/** Sends a pass's writes and keeps their outcomes. One that fails stops no other. */
export class Writes {
  readonly changes: Change[] = [];
  readonly #context: PassContext;
  readonly #view: ClusterView;
  readonly #events: WriteEvents;
  readonly #failures = new Map<string, { message: string; at: number; isRefusal: boolean }>();
  readonly #inFlight = new Set<string>();
  readonly #conflicts = new Map<string, number>();

  constructor(context: PassContext, view: ClusterView, events: WriteEvents) {
    this.#context = context;
    this.#view = view;
    this.#events = events;
  }

  failures(): Failure[] {
    return [...this.#failures].map(([object, { message }]) => ({ object, message }));
  }

  /** The failures that translate should show on the Gateways they hurt. */
  refusals(): Failure[] {
    return this.failures().filter(({ object }) => this.#failures.get(object)?.isRefusal);
  }

  isWriting(key: string): boolean {
    return this.#inFlight.has(key);
  }

  /** Forgets the failures of writes that are no longer needed. */
  forgetFailures(isNeeded: (key: string) => boolean): void {
    keepOnly(this.#failures, isNeeded);
  }

  /** Returns whether it was written. Rejects only if the whole pass must stop. */
  async attempt({ ref, outcome, send }: Write): Promise<boolean> {
    const key = refKey(ref);
    const failure = this.#failures.get(key);
    if (failure && this.#context.now() - failure.at < FAILURE_PAUSE_MS) return false;
    try {
      this.#inFlight.add(key);
      await send().finally(() => this.#inFlight.delete(key));
    } catch (error) {
      this.#context.connection.signal?.throwIfAborted();
      await this.#recover(ref, outcome, error);
      return false;
    }
    this.#failures.delete(key);
    this.#conflicts.delete(key);
    const change = { object: key, outcome };
    this.changes.push(change);
    this.#events.wrote(change);
    return true;
  }

  async #recover(ref: ObjectRef, outcome: Change["outcome"], error: unknown): Promise<void> {
    // The namespace takes our objects with it, and their Gateway is about to follow.
    if (error instanceof ApiError && error.causes.includes("NamespaceTerminating")) return;
    const key = refKey(ref);
    const conflicts = (this.#conflicts.get(key) ?? 0) + 1;
    const lacksNamespace = outcome === "created" && hasStatus(error, 404);
    if (lacksNamespace || !isStale(error) || conflicts > CONFLICTS_ALLOWED) return this.#fail(key, error);
    this.#conflicts.set(key, conflicts);
    try {
      await this.#view.refresh(ref);
      this.#events.replan();
    } catch (readError) {
      this.#context.connection.signal?.throwIfAborted();
      this.#fail(key, readError);
    }
  }

  #fail(key: string, error: unknown): void {
    const message = describeError(error);
    if (this.#failures.get(key)?.message !== message)
      this.#context.logger.warn({ object: key, error: message }, "write failed");
    this.#failures.set(key, { message, at: this.#context.now(), isRefusal: hasStatus(error, 400, 403, 404, 422) });
  }
}

/** What the writers of one pass share. */
export interface Workspace {
  context: PassContext;
  view: ClusterView;
  lastApplied: LastApplied;
  writes: Writes;
  /** Asks for another round of translate and plan. */
  replan(): void;
  /** Asks for new statuses, since more is known of a pod or of a stored status. */
  noteAnswer(): void;
  burst(): Burst;
  /** Waits for a moment, unless there is something new. */
  pause(): Promise<void>;
  /** Runs work that the pass waits for before it ends, and that ends the pass if it rejects. */
  background(work: Promise<void>): void;
}
