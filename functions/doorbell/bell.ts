import { decodeInterest, isRelevant } from "../../core/snapshot/relevance.ts";
import { getCluster } from "../../core/store/clusters.ts";
import { hasNewRings, isHeld, type Lock, readLock } from "../../core/store/lock.ts";
import { readInterest } from "../../core/store/state.ts";
import type { Services } from "../services/services.ts";
import { wake } from "../services/wake.ts";
import { matchesHash } from "./secret.ts";

// A ring that no worker has taken by now may have lost its message.
const RING_AGAIN_MS = 2_000;
// A ring that has not ended by now may have been frozen or cancelled with its request.
const RINGING_MS = 1_000;

// A pass watches for seconds after it has taken a ring or stored its interest, so a reading this old misses nothing.
const READING_MS = 250;

/** What the table said of a cluster. */
interface Reading {
  at: number;
  doorbellHash: string;
  lock: Lock;
  /** A ring waits for a pass, which will see any change. */
  isAwaited: boolean;
}

/** Turns calls from a cluster into as few store writes and messages as will get a pass to see the change. */
export class Bell {
  readonly #services: Services;
  /** Times and not promises, since on workerd a promise never settles once the request that made it has ended. */
  readonly #coveredUntil = new Map<string, number>();
  readonly #readings = new Map<string, Reading>();
  readonly #interests = new Map<string, { stateId: string; isDependency: (key: string) => boolean }>();

  constructor(services: Services) {
    this.#services = services;
  }

  /** `versions` are the object before and after the change. */
  async hear(clusterId: string, secret: string, versions: unknown[]): Promise<void> {
    const { table, now, logger } = this.#services;
    const heardAt = now();
    if (await this.#isKnownToBeNeedless(clusterId, secret, versions)) return;
    const [cluster, lock] = await Promise.all([getCluster(table, clusterId), readLock(table, clusterId)]);
    if (!cluster?.doorbellHash || !matchesHash(secret, cluster.doorbellHash)) {
      logger.debug({ cluster: cluster?.id }, "ignored a call with an unknown cluster or secret");
      return;
    }
    if (cluster.paused) return;
    const isAwaited = hasNewRings(lock) && (isHeld(lock, now()) || now() - lock.rungAt < RING_AGAIN_MS);
    const reading = { at: heardAt, doorbellHash: cluster.doorbellHash, lock, isAwaited };
    this.#readings.set(clusterId, reading);
    if (isAwaited || !(await this.#matters(clusterId, lock, versions))) return;
    // A ring that ends after this call came is followed by a quiet time that covers it.
    if ((this.#coveredUntil.get(clusterId) ?? 0) <= heardAt) await this.#ring(clusterId);
  }

  /** In a burst of writes, this spares most of them the wait for the table. */
  async #isKnownToBeNeedless(clusterId: string, secret: string, versions: unknown[]): Promise<boolean> {
    const reading = this.#readings.get(clusterId);
    const age = this.#services.now() - (reading?.at ?? 0);
    if (!reading || age < 0 || age >= READING_MS || !matchesHash(secret, reading.doorbellHash)) return false;
    return reading.isAwaited || !(await this.#matters(clusterId, reading.lock, versions));
  }

  async #matters(clusterId: string, { state }: Lock, versions: unknown[]): Promise<boolean> {
    if (!state || versions.length === 0 || isRelevant(versions, () => false)) return true;
    let interest = this.#interests.get(clusterId);
    if (interest?.stateId !== state.id) {
      const stored = await readInterest(this.#services.table, clusterId, state);
      if (stored === undefined) return true;
      interest = { stateId: state.id, isDependency: decodeInterest(stored) };
      this.#interests.set(clusterId, interest);
    }
    return isRelevant(versions, interest.isDependency);
  }

  async #ring(cluster: string): Promise<void> {
    const { now } = this.#services;
    this.#coveredUntil.set(cluster, now() + RINGING_MS);
    try {
      await wake(this.#services, cluster, { heard: true });
      this.#coveredUntil.set(cluster, now());
    } catch (error) {
      this.#coveredUntil.delete(cluster);
      throw error;
    }
  }
}
