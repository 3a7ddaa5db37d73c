import type { KubeObject } from "../common/kube-object.ts";
import { anySignal } from "../common/signals.ts";
import { SECRETS } from "../kube/builtin.ts";
import type { Connection } from "../kube/http.ts";
import type { Row, WatchEvent } from "../kube/watch.ts";
import { type Collection, compareVersions } from "./collection.ts";
import type { KeptView } from "./kept-views.ts";
import { beginReplay, isReplayed, type Replay } from "./replay.ts";
import type { Source } from "./sources.ts";

const LONGEST_UNLISTED_MS = 3_600_000;

export interface Resumed {
  current: Collection[];
  /** These must be listed after all. */
  outdated: Source[];
  secretEvents: WatchEvent<Row>[] | undefined;
}

/** Brings the large kinds of a kept view up to date by their changes, while the view lists the others. */
export class Resumption {
  readonly #connection: Connection;
  readonly #earlier: KeptView | undefined;
  readonly #ended = new AbortController();
  readonly #replays = new Map<string, { collection: Collection; end: Replay<KubeObject> }>();
  readonly #deferred: Source[] = [];
  #endSecrets: Replay<Row> | undefined;

  constructor(connection: Connection, earlier: KeptView | undefined) {
    this.#connection = connection;
    this.#earlier = earlier;
  }

  async begin(): Promise<void> {
    if (!this.#earlier) return;
    const { collections, referenced } = this.#earlier;
    const signal = anySignal(this.#connection.signal, this.#ended.signal);
    const resume = async (collection: Collection): Promise<void> => {
      const { source, position: resourceVersion } = collection;
      const end = await beginReplay<KubeObject>(this.#connection, source.resource, { resourceVersion, signal });
      this.#replays.set(source.resource.kind, { collection, end });
    };
    const isRecent = ({ listedAt }: Collection): boolean => Date.now() - listedAt < LONGEST_UNLISTED_MS;
    const options = { resourceVersion: referenced.position, form: "row" as const, signal };
    [this.#endSecrets] = await Promise.all([
      referenced.fetched.length > 0 ? beginReplay<Row>(this.#connection, SECRETS, options) : undefined,
      Promise.all([...collections.values()].filter(isReplayed).filter(isRecent).map(resume)),
    ]);
  }

  /** Whether `end` will tell of this source, so that it need not be listed now. */
  defers(source: Source): boolean {
    const { apiVersion, kind } = source.resource;
    if (this.#replays.get(kind)?.collection.source.resource.apiVersion !== apiVersion) return false;
    this.#deferred.push(source);
    return true;
  }

  /**
   * `secrets` are the proxies', freshly listed. If another worker has written one, it may have seen more than a replay
   * has yet delivered, and to plan from that would undo its change. So then nothing is resumed.
   */
  async end(secrets: Collection): Promise<Resumed> {
    const before = this.#earlier?.collections.get(SECRETS.kind);
    // A cluster that was restored from a backup is behind the earlier view.
    const isUntouched = before?.isAt(secrets) && compareVersions(before.position, secrets.position) <= 0;
    const resumed: Resumed = { current: [], outdated: [], secretEvents: undefined };
    for (const source of this.#deferred) {
      const replay = isUntouched ? this.#replays.get(source.resource.kind) : undefined;
      const events = await replay?.end();
      if (replay && events) {
        replay.collection.catchUp(events);
        resumed.current.push(replay.collection);
      } else resumed.outdated.push(source);
    }
    return { ...resumed, secretEvents: isUntouched ? await this.#endSecrets?.() : undefined };
  }

  abort(): void {
    this.#ended.abort();
  }
}
