import { refOfKey } from "../../common/kube-object.ts";
import { identifies, listenerGuardsIn } from "../features/index.ts";
import { rewrite } from "../features/rewrite.ts";
import type { Guard } from "../model/guards.ts";
import type { Handling, HttpEntry, PathMatch } from "../model/http.ts";
import type { Setting } from "../model/policies.ts";
import type { Diagnostic } from "../model/translation.ts";
import { hasBackend, isSplit, mapHandling } from "../routing/handling.ts";
import { ACME_PATH, ANY_CHALLENGE, ONE_TOKEN } from "../routing/patterns.ts";
import { type Level, levelOf } from "./level.ts";

// A certificate authority checks an ACME challenge from anywhere, and with no credentials.

/**
 * A copy of a rule that was written for challenges, which takes their requests and no others. A rule for a wider path
 * gets none, since that would open its application.
 */
export function challengeTwin(entry: HttpEntry): HttpEntry | undefined {
  const { match, handling } = entry;
  if (!match.path.value.includes("acme-challenge") || match.insecure || isSplit(handling)) return undefined;
  const { action } = handling;
  if (action.kind !== "forward" || action.path || !hasBackend(action) || (match.method ?? "GET") !== "GET") {
    return undefined;
  }
  const path = challengePath(match.path);
  // A policy's rewrite could lead from there to any path of the backend.
  const policy = { ...entry.policy, ...rewrite.of({}) };
  return path && { ...entry, policy, match: { ...match, path, method: "GET" } };
}

function challengePath({ kind, value }: PathMatch): PathMatch | undefined {
  if (kind === "prefix" ? value === ACME_PATH : kind === "regex" && value === ANY_CHALLENGE) return { kind, value };
  // Where one Ingress has patterns, all paths of the host are read as such.
  const literal = kind.endsWith("regex") ? value.replaceAll("\\", "") : value;
  const isToken = literal.startsWith(ACME_PATH) && ONE_TOKEN.test(literal.slice(ACME_PATH.length));
  return isToken ? { kind: "exact", value: literal } : undefined;
}

export function exempts({ attached }: Level): boolean {
  return attached.some(({ exemptsChallenges }) => exemptsChallenges);
}

/** The policies that exempt them set nothing. They stay attached, so that their identity headers stay reserved. */
export function forChallenges<T extends Level>(level: T): T {
  const { attached } = level;
  return { ...level, ...levelOf(attached.filter(({ exemptsChallenges }) => !exemptsChallenges)), attached };
}

/** The twin meets these in place of its listener's guards. */
export function behindOnly(guards: readonly Guard[], twin: HttpEntry): HttpEntry {
  const guarded = <T extends Handling>(how: T): T => ({ ...how, guards: [...guards, ...how.guards] });
  return mapHandling({ ...twin, skipsListenerGuards: true }, guarded);
}

/** For a challenge's rule that settings keep strangers from. */
export function challengeWarnings({ source, policy = {} }: HttpEntry, ofListener: readonly Setting[]): Diagnostic[] {
  return [...ofListener, ...Object.values(policy)].flatMap((setting): Diagnostic[] => {
    if (!setting.origin || !keepsStrangersOut(setting)) return [];
    const message = `${setting.origin.policy} guards this ACME challenge with ${setting.path}, so the authority may be refused. Set exemptAcmeChallenges in that policy.`;
    return [{ severity: "warning", object: refOfKey(source), reason: "ChallengeGuarded", message }];
  });
}

function keepsStrangersOut(setting: Setting): boolean {
  if (identifies(setting)) return setting.restricts === true;
  return listenerGuardsIn({ [setting.path]: setting }).some(({ allow }) => allow?.every(({ length }) => length > 0));
}
