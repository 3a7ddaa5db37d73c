import { digest } from "../../common/digest.ts";
import { encodeInterest } from "../../snapshot/relevance.ts";
import { readLastApplied, writeState } from "../../store/state.ts";
import type { Table } from "../../store/table.ts";
import { type Basis, type LastApplied, parseLastApplied, serializeLastApplied } from "../plan/last-applied.ts";
import type { HeldLock } from "./held-lock.ts";

/** Loads a cluster's last applied state, and stores it again when it has changed. */
export class Recorder {
  readonly lastApplied: LastApplied = parseLastApplied(undefined);
  readonly #table: Table;
  readonly #lock: HeldLock;
  #stored: string | undefined;
  #writes = 0;

  constructor(table: Table, lock: HeldLock) {
    this.#table = table;
    this.#lock = lock;
  }

  async load(): Promise<void> {
    const { holder, before } = this.#lock;
    this.#stored = before.state && (await readLastApplied(this.#table, holder.clusterId, before.state));
    Object.assign(this.lastApplied, parseLastApplied(this.#stored));
  }

  async record(basis: Basis | undefined): Promise<void> {
    if (!basis) return;
    const { dependencies } = basis.inputs;
    this.lastApplied.basis = basis;
    this.lastApplied.interest = digest(dependencies.join(" "));
    const lastApplied = serializeLastApplied(this.lastApplied);
    if (lastApplied === this.#stored) return;
    const state = { lastApplied, interest: encodeInterest(dependencies) };
    this.#lock.confirm(await writeState(this.#table, this.#lock.holder, this.#writes++, state));
    this.#stored = lastApplied;
  }
}
