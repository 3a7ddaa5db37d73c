import type { ClientCertificate, Guard, OpenGuard } from "../model/guards.ts";
import type { Handling, HttpEntry } from "../model/http.ts";
import type { HttpListener } from "../model/listeners.ts";
import { isSplit } from "./handling.ts";

/** How many of a rule's guards can wait for a service. The proxy has a filter for each. */
export const MAX_GUARD_RUNS = 2;

/** Such a guard waits for an answer, and may change the request's headers. */
export function asksService({ kind }: Guard): boolean {
  return kind === "external-auth" || kind === "auth-request";
}

export function isOpen(guard: Guard): guard is OpenGuard {
  return guard.kind !== "closed";
}

/** The answer to all of a route's requests, if none of them can pass its guards and its listener's. */
export function closedStatus(guards: readonly Guard[], listener: HttpListener): number | undefined {
  if (!listener.guards.every(isOpen)) return 500;
  for (const guard of guards) {
    if (guard.kind === "closed") return guard.status ?? 500;
    if (guard.kind === "client-certificate" && !canCheck(guard, listener)) return 400;
  }
  return guards.length > MAX_GUARD_RUNS && runsOf(guards).length > MAX_GUARD_RUNS ? 500 : undefined;
}

/** The proxy knows only that a certificate is valid, so the listener must trust the guard's own authorities. */
function canCheck({ authorities, leniency }: ClientCertificate, { clients }: HttpListener): boolean {
  return leniency === "off" || (clients ? clients.authorities === authorities : leniency !== undefined);
}

/** A request that has waited goes on after the whole composite filter, so a guard that waits ends a run. */
export function runsOf<T extends Guard>(guards: readonly T[]): T[][] {
  const runs: T[][] = [[]];
  for (const guard of guards) {
    runs.at(-1)?.push(guard);
    if (asksService(guard)) runs.push([]);
  }
  return runs.filter((run) => run.length > 0);
}

/** The entry with a bare answer wherever the proxy refuses all requests. If it refuses none, this is the same object. */
export function asServed(entry: HttpEntry, listener: HttpListener): HttpEntry {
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
    handling: isSplit(handling)
      ? handling.map((share) => ({ weight: share.weight, ...(refusal(share) ?? share) }))
      : (refusal(handling) ?? handling),
    policy: parts.every(refusal) ? undefined : entry.policy,
  };
}
