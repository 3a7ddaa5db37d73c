import { useEffect, useRef } from "preact/hooks";
import type { Waiting } from "../../../../core/inspect/subject/waiting.ts";
import type { ClusterInfo } from "../../../api/schemas.ts";
import { call, clusterPath } from "./api.ts";
import { type Loaded, useLoad } from "./use-load.ts";

/** The API itself gives up on a worker after 25 s, and then says why. */
const ANSWER_MS = 35_000;

/**
 * Asks a cluster's worker or agent. That lists the whole cluster, so it asks again only once what the answer says of
 * waiting changes may be untrue: when the health changes, and after a pass that had some to apply.
 */
export function useAnswer<T extends { waiting?: Waiting | undefined }>(
  { name, status: { health, pausing, lastPass } }: ClusterInfo,
  topic: "topology" | "explain",
  question?: () => object,
): Loaded<T> {
  const loaded = useLoad(async (signal) => {
    const sent = question && { method: "POST", body: question() };
    return call<T>(`${clusterPath(name)}/${topic}`, { ...sent, signal, timeoutMs: ANSWER_MS });
  }, `${health} ${pausing}`);
  const askedAfter = useRef(lastPass?.at);
  useEffect(() => {
    if (loaded.isLoading || askedAfter.current === lastPass?.at) return;
    askedAfter.current = lastPass?.at;
    if (loaded.value?.waiting && lastPass?.succeeded) loaded.reload();
  }, [lastPass?.at, loaded.isLoading]);
  return loaded;
}
