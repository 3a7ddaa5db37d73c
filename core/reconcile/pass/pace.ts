import type { Burst } from "../apply/writes.ts";

/** From this many changes for one round on, they are somebody's bulk of writes. */
const BURST = 5;
/** In a burst, the wait for the next round grows to this many batches. */
const LONGEST_WAIT = 10;
/** A burst is over after this many batches without a change. */
const LONGEST_GAP = 3;
/** A burst is long after this many batches. */
const LONG_BURST = 100;

/** Decides when a round starts: at once for a lone change, and ever more seldom while changes pour in. */
export class Pace {
  readonly #batchMs: number;
  #waiting = 0;
  /** How many changes the last round took on. */
  #gathered = 0;
  #changedAt = Number.NEGATIVE_INFINITY;
  /** When the last round ended. It lies ahead while one runs. */
  #endedAt = Number.NEGATIVE_INFINITY;
  #burstBeganAt: number | undefined;

  constructor(batchMs: number) {
    this.#batchMs = batchMs;
  }

  /** For a change by others. What follows from the pass's own writes, or from a pod's answer, can wait for a batch. */
  noteChange(now: number): void {
    // No change is heard while a round translates, so only a gap after one shows that a burst has ended.
    if (this.#waiting === 0 && now - Math.max(this.#changedAt, this.#endedAt) >= LONGEST_GAP * this.#batchMs) {
      this.#gathered = 0;
      this.#burstBeganAt = undefined;
    }
    this.#waiting++;
    this.#changedAt = now;
  }

  burst(now: number): Burst {
    const isOver = now - this.#changedAt >= LONGEST_GAP * this.#batchMs;
    if (isOver || Math.max(this.#gathered, this.#waiting) < BURST) return "none";
    return now - (this.#burstBeganAt ?? now) < LONG_BURST * this.#batchMs ? "short" : "long";
  }

  /** When the next round is due, going by the changes so far. */
  dueAt(): number {
    if (this.#waiting === 1 && this.#gathered <= 1) return this.#changedAt;
    const soonest = this.#endedAt + this.#batchMs;
    if (this.#burstBeganAt === undefined) return soonest;
    const latest = this.#endedAt + Math.min(this.#endedAt - this.#burstBeganAt, LONGEST_WAIT * this.#batchMs);
    return Math.max(soonest, Math.min(this.#changedAt + this.#batchMs, latest));
  }

  beginRound(now: number): void {
    this.#gathered = this.#waiting;
    this.#waiting = 0;
    this.#endedAt = Number.POSITIVE_INFINITY;
    this.#burstBeganAt = this.#gathered >= BURST ? (this.#burstBeganAt ?? now) : undefined;
  }

  endRound(now: number): void {
    this.#endedAt = now;
  }
}
