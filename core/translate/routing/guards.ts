import type { ClientCertificate, Guard, OpenGuard, Question } from "../model/guards.ts";
import type { Handling, HttpEntry } from "../model/http.ts";
import type { HttpListener } from "../model/listeners.ts";
import type { Upstream } from "../model/upstreams.ts";
import { combineChanges, isSplit } from "./handling.ts";

/** How many of a rule's guards can wait for a service. The proxy has a filter for each. */
export const MAX_GUARD_RUNS = 2;

/** Such a guard waits for an answer, and may change the request's headers. */
export function asksService(guard: Guard): boolean {
  return serviceAskedBy(guard) !== undefined;
}

export function serviceAskedBy(guard: Guard): Upstream | undefined {
  if (guard.kind === "any-of") return guard.judge?.upstream;
  return guard.kind === "external-auth" || guard.kind === "auth-request" ? guard.upstream : undefined;
}

/** Also of a judge that is still sought. */
export function questionIn(guard: Guard): Question | undefined {
  if (guard.kind === "any-of") return guard.judge;
  if (guard.kind === "closed") return guard.seeks?.question;
  return guard.kind === "auth-request" ? guard : undefined;
}

/** The removal comes before the rule's own changes, so that one of them can still pass the password on. */
export function withoutPassword(handling: Handling): Handling {
  const { guards, changes, action } = handling;
  const passwords = guards.map((guard) => (guard.kind === "any-of" ? guard.password : guard));
  if (action.kind !== "forward" || !passwords.some((guard) => guard?.kind === "basic-auth" && guard.hidesPassword)) {
    return handling;
  }
  // Such a judge's header has taken the place of the client's.
  if (guards.some((guard) => questionIn(guard)?.returnedHeaders.includes("authorization"))) return handling;
  return {
    ...handling,
    changes: combineChanges({ request: { set: [], add: [], remove: ["authorization"] } }, changes),
  };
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
