import type { Handling, HttpEntry } from "../model/http.ts";
import type { Listener } from "../model/listener.ts";
import { closedStatus } from "./guards.ts";

/** The entry with a bare answer wherever the proxy refuses all requests. If it refuses none, this is the same object. */
export function asServed(entry: HttpEntry, listener: Listener): HttpEntry {
  const refusal = ({ guards }: Handling): Handling | undefined => {
    const status = closedStatus(guards, listener);
    if (status === undefined) return undefined;
    return { action: { kind: "respond", status }, changes: {}, guards: [{ kind: "closed", status }] };
  };
  const { handling } = entry;
  const parts: Handling[] = [handling].flat();
  if (!parts.some(refusal)) return entry;
  return {
    ...entry,
    handling: Array.isArray(handling)
      ? handling.map((share) => ({ weight: share.weight, ...(refusal(share) ?? share) }))
      : (refusal(handling) ?? handling),
    policy: parts.every(refusal) ? undefined : entry.policy,
  };
}
