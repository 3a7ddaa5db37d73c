import { describeError } from "../../kube/errors.ts";
import { reserveRevision } from "../../store/lock.ts";
import type { HistoryMark } from "../../store/pass-record.ts";
import type { Table } from "../../store/table.ts";
import type { PassContext } from "../context.ts";
import type { HeldLock } from "../lock/held-lock.ts";
import { addRevision } from "./archive.ts";
import { contentOf } from "./content.ts";
import { draftOf, type Ending, failureOf, isNews } from "./draft.ts";

/** Adds a pass to its cluster's history, if it has news. Any other pass costs nothing. */
export class Historian {
  readonly #context: PassContext;
  readonly #table: Table;
  readonly #lock: HeldLock;
  #mark: HistoryMark;
  #revision: number;
  /** What the next entry covers. A pass that is rung again after it has settled makes another. */
  #span: { trigger: string; startedAt: number; firstWrite: number };

  constructor(context: PassContext, table: Table, lock: HeldLock, trigger: string) {
    const { history, holder, revision } = lock.before;
    this.#context = context;
    this.#table = table;
    this.#lock = lock;
    // A holder that died, or lost the lock, has recorded nothing.
    this.#mark = { failure: history?.failure ?? "", isBehind: holder !== undefined || (history?.isBehind ?? false) };
    this.#revision = revision;
    this.#span = { trigger, startedAt: context.now(), firstWrite: 0 };
  }

  /** Returns what the unlock must store. It never rejects. */
  async record(ending: Ending): Promise<HistoryMark> {
    const { report, translated } = ending;
    const at = this.#context.now();
    const writes = report.changes.slice(this.#span.firstWrite);
    const firstWrite = report.changes.length;
    const failure = failureOf(ending, this.#mark.failure);
    const hasNews = isNews(ending, writes, failure, this.#mark.failure);
    try {
      if (hasNews || (this.#mark.isBehind && translated)) {
        const draft = draftOf(ending, writes, { ...this.#span, at });
        const content = translated && contentOf(translated, this.#context.settings.controllerName);
        const addition = { draft, content, isOptional: !hasNews };
        await addRevision(this.#table, this.#lock.holder, addition, (latest) => this.#reserve(latest));
      }
      this.#mark = { failure, isBehind: this.#mark.isBehind && !translated };
    } catch (error) {
      this.#context.logger.warn({ error: describeError(error) }, "could not record the pass in the history");
      // The next pass catches up. If that fails too, idle passes stay cheap and leave it to the next change.
      this.#mark = { ...this.#mark, isBehind: hasNews };
    }
    this.#span = { trigger: "ring", startedAt: at, firstWrite };
    return this.#mark;
  }

  async #reserve(latest: number): Promise<number> {
    this.#revision = Math.max(this.#revision, latest) + 1;
    if (await reserveRevision(this.#table, this.#lock.holder, this.#revision)) return this.#revision;
    throw new Error("the lock has passed to another holder");
  }
}
