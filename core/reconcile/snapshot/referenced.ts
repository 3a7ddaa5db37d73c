import pLimit from "p-limit";
import { CONFIG_MAPS, SECRETS } from "../../kube/builtin.ts";
import { hasStatus } from "../../kube/errors.ts";
import type { Connection } from "../../kube/http.ts";
import { get } from "../../kube/objects.ts";
import { isValidName } from "../../kube/resource.ts";
import { type KubeObject, type ObjectRef, refKey } from "../../translate/kube-object.ts";
import type { UnreadableReference } from "../../translate/snapshot.ts";
import { trim } from "./trim.ts";

interface Reading {
  ref: ObjectRef;
  object?: KubeObject | undefined;
  refusal?: string;
  /** No object can ever have this name. */
  invalid?: true;
}

const CONCURRENT_READS = 16;

async function read(connection: Connection, ref: ObjectRef): Promise<Reading> {
  if (!isValidName(ref.name) || !isValidName(ref.namespace ?? "")) {
    return { ref, refusal: "that is not a valid name", invalid: true };
  }
  try {
    const object = await get<KubeObject>(connection, ref.kind === "Secret" ? SECRETS : CONFIG_MAPS, ref);
    return { ref, object: object && trim(object) };
  } catch (error) {
    if (hasStatus(error, 403)) return { ref, refusal: "Wakegate is not allowed to read it" };
    throw error;
  }
}

function isSame(a: Reading, b: Reading): boolean {
  return a.object?.metadata.resourceVersion === b.object?.metadata.resourceVersion && a.refusal === b.refusal;
}

/** Users' Secrets and ConfigMaps, which are read one by one and never listed. */
export class ReferencedObjects {
  readonly #connection: Connection;
  readonly #limit = pLimit(CONCURRENT_READS);
  #readings = new Map<string, Reading>();

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** Reads those that are new, and forgets those that are no longer referenced. */
  async require(refs: readonly ObjectRef[]): Promise<void> {
    const unique = new Map(refs.map((ref) => [refKey(ref), ref]));
    const fresh = [...unique].filter(([key]) => !this.#readings.has(key)).map(([, ref]) => ref);
    for (const reading of await this.#readAll(fresh)) this.#readings.set(refKey(reading.ref), reading);
    this.#readings = new Map([...this.#readings].filter(([key]) => unique.has(key)));
  }

  /** Returns whether any has changed. */
  async reread(): Promise<boolean> {
    let changed = false;
    for (const reading of await this.#readAll([...this.#readings.values()].map(({ ref }) => ref))) {
      const known = this.#readings.get(refKey(reading.ref));
      if (!known || isSame(known, reading)) continue;
      this.#readings.set(refKey(reading.ref), reading);
      changed = true;
    }
    return changed;
  }

  objects(): KubeObject[] {
    return [...this.#readings.values()].flatMap(({ object }) => object ?? []);
  }

  unreadable(): UnreadableReference[] {
    return [...this.#readings.values()].flatMap(({ ref, refusal }) => (refusal ? { ...ref, message: refusal } : []));
  }

  missingSecrets(): string[] {
    return [...this.#readings].flatMap(([key, { ref, object, invalid }]) =>
      ref.kind === "Secret" && !object && !invalid ? key : [],
    );
  }

  #readAll(refs: ObjectRef[]): Promise<Reading[]> {
    return this.#limit.map(refs, (ref) => read(this.#connection, ref));
  }
}
