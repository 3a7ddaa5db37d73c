/** From this many changes for one round on, they are somebody's bulk of writes. */
const BURST = 5;
/** In a burst, the wait for the next round grows to this many batches. */
const LONGEST_WAIT = 10;
/** A burst is over after this many batches without a change. */
const LONGEST_GAP = 3;

/** Decides when a round starts: at once for a lone change, and ever more seldom while changes pour in. */
export class Pace {
  readonly #batchMs: number;
  #waiting = 0;
  /** How many changes the last round took on. */
  #gathered = 0;
  #changedAt = Number.NEGATIVE_INFINITY;
  #endedAt = Number.NEGATIVE_INFINITY;
  #burstBeganAt: number | undefined;

  constructor(batchMs: number) {
    this.#batchMs = batchMs;
  }

  /** For a change by others. What follows from the pass's own writes, or from a pod's answer, can wait for a batch. */
  noteChange(now: number): void {
    this.#waiting++;
    this.#changedAt = now;
  }

  isInBurst(now: number): boolean {
    return Math.max(this.#gathered, this.#waiting) >= BURST && now - this.#changedAt < LONGEST_GAP * this.#batchMs;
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
    this.#burstBeganAt = this.#gathered >= BURST ? (this.#burstBeganAt ?? now) : undefined;
  }

  endRound(now: number): void {
    this.#endedAt = now;
  }
}
