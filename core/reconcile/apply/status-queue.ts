import { type KubeObject, refKey, refOf } from "../../common/kube-object.ts";
import { FIELD_MANAGER } from "../../common/names.ts";
import type { Connection } from "../../kube/http.ts";
import { apply, mergePatch, preconditionOf } from "../../kube/objects.ts";
import type { Resource } from "../../kube/resource.ts";
import { sleep } from "../../kube/sleep.ts";
import type { DesiredStatus } from "../../translate/model/translation.ts";
import { keepOnly } from "../plan/last-applied.ts";
import { appliedStatus, isStored, needsWrite, type StatusWrite, statusHash } from "../plan/statuses.ts";
import type { Workspace } from "./writes.ts";

const CONCURRENT_WRITES = 12;
/** A status costs the API server as much as the write that it follows, so in a burst of those it gives way. */
const CONCURRENT_WRITES_IN_BURST = 2;
/** This many are written too soon to slow anybody. */
const FEW = 25;

async function sendStatus(
  connection: Connection,
  resource: Resource,
  { live, status, parts }: StatusWrite,
): Promise<KubeObject> {
  const subresource = "status";
  if (!parts) return mergePatch(connection, resource, live, { status }, { fieldManager: FIELD_MANAGER, subresource });
  const { apiVersion, kind, metadata } = live;
  let stored = live;
  for (const part of parts) {
    const object = {
      apiVersion,
      kind,
      metadata: { namespace: metadata.namespace, name: metadata.name },
      status: part.status,
    };
    stored = await apply<KubeObject>(connection, resource, object, {
      fieldManager: part.fieldManager,
      subresource,
      precondition: preconditionOf(stored),
    });
  }
  return stored;
}

/** Writes statuses in the background, so that thousands of them never hold up the next change to traffic. */
export class StatusQueue {
  readonly #workspace: Workspace;
  readonly #inFlight = new Set<string>();
  #desired = new Map<string, StatusWrite>();
  #pending = new Map<string, StatusWrite>();
  #writers = 0;

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
  }

  isWriting(key: string): boolean {
    return this.#inFlight.has(key);
  }

  /** Replaces what is waiting with what the newest translation wants. Returns the keys that need a write. */
  replace(
    statuses: readonly DesiredStatus[],
    seen: ReadonlyMap<string, KubeObject>,
    heldBack: ReadonlySet<string>,
  ): string[] {
    const { lastApplied, view, noteAnswer } = this.#workspace;
    this.#desired = new Map();
    this.#pending = new Map();
    const needed: string[] = [];
    for (const { object, status, parts } of statuses) {
      const key = refKey(object);
      const live = seen.get(key);
      if (!live) continue;
      const write = { live, status, parts };
      this.#desired.set(key, write);
      if (!needsWrite(write, lastApplied.statuses.get(key))) continue;
      needed.push(key);
      if (this.#inFlight.has(key) || heldBack.has(key)) continue;
      // It may have changed, by our own write too, while traffic was being applied.
      const current = view.get(object);
      if (current === live) this.#pending.set(key, write);
      else if (current && !isStored(status, current)) noteAnswer();
    }
    keepOnly(lastApplied.statuses, (key) => this.#desired.has(key));
    this.#addWriters();
    return needed;
  }

  /** Whether to write only one a batch. A long burst may never end, so statuses must then keep up. */
  get #isTrickling(): boolean {
    return this.#workspace.burst() === "short" && this.#pending.size > FEW;
  }

  get #mostWriters(): number {
    if (this.#isTrickling) return 1;
    return this.#workspace.burst() === "none" ? CONCURRENT_WRITES : CONCURRENT_WRITES_IN_BURST;
  }

  /** Each takes a write as it starts. */
  #addWriters(): void {
    while (this.#pending.size > 0 && this.#writers < this.#mostWriters) this.#workspace.background(this.#drain());
  }

  async #drain(): Promise<void> {
    const { timing, connection } = this.#workspace.context;
    this.#writers++;
    try {
      for (let [next] = this.#pending; next && this.#writers <= this.#mostWriters; [next] = this.#pending) {
        const [key, write] = next;
        this.#pending.delete(key);
        this.#inFlight.add(key);
        await this.#write(key, write).finally(() => this.#inFlight.delete(key));
        const newest = this.#desired.get(key);
        const isOutdated = newest !== write && (!newest || statusHash(newest.status) !== statusHash(write.status));
        if (isOutdated) this.#workspace.noteAnswer();
        if (this.#isTrickling) await sleep(timing.batchMs, connection.signal);
        this.#addWriters();
      }
    } finally {
      this.#writers--;
    }
  }

  #write(key: string, write: StatusWrite): Promise<boolean> {
    const { live, status } = write;
    const { context, view, lastApplied, writes } = this.#workspace;
    return writes.attempt({
      ref: refOf(live),
      outcome: "status",
      async send(): Promise<void> {
        const stored = await sendStatus(context.connection, view.resourceOf(live.kind), write);
        view.put(stored);
        if (isStored(status, stored)) lastApplied.statuses.delete(key);
        else lastApplied.statuses.set(key, appliedStatus(status, stored));
      },
    });
  }
}
