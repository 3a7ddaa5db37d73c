import * as z from "zod";
import { memoize, uniqueBy } from "../../common/collections.ts";
import { GROUP_OF_KIND } from "../../common/kinds.ts";
import { type Fields, type KubeObject, namespaceOf, objectKey, refKey } from "../../common/kube-object.ts";
import { isProblem, isValid, Problem, parseOr, summarize } from "../../common/problem.ts";
import { FEATURES } from "../features/index.ts";
import type { Policy, PolicyAttachment, Setting } from "../model/policies.ts";
import type { Profile } from "../profile/schema.ts";
import type { Lookups } from "../snapshot/backends.ts";
import { type Scope, scopeOf } from "../snapshot/scope.ts";
import { routePolicySpecSchema, type TargetRef, targetRefSchema } from "./schema.ts";

export interface RoutePolicy {
  object: KubeObject;
  targetRefs: TargetRef[];
  /** Empty if it is invalid. */
  settings: Setting[];
  invalid?: Problem | undefined;
  /** It is invalid and has a guard's field, so its targets answer nobody. */
  closes: boolean;
}

/** An object, or one section of it, with what its policies add up to. */
export interface Target {
  /** Oldest first. */
  policies: readonly RoutePolicy[];
  attached: PolicyAttachment[];
  /** For each path, the oldest policy's setting. So a rate limit never displaces an address list. */
  policy: Policy;
  isClosed: boolean;
}

/** One of a policy's `targetRefs`. */
export interface Targeting {
  policy: RoutePolicy;
  ref: TargetRef & { namespace: string };
  /** Absent if the reference names a kind of another group. */
  key: string | undefined;
}

const policySchema = z.object({ spec: routePolicySpecSchema });
const outlineSchema = z.looseObject({ targetRefs: z.array(z.unknown()).catch([]) });

const parsePolicy = memoize((object: KubeObject) => {
  // Read apart from the rest, so that a broken policy still closes its targets and gets a status.
  const outline = outlineSchema.safeParse(object.spec).data;
  return {
    targetRefs: (outline?.targetRefs ?? []).flatMap((ref) => targetRefSchema.safeParse(ref).data ?? []),
    hasGuard: FEATURES.some(
      ({ field, whenInvalid, closesIf }) =>
        outline?.[field] !== undefined && (whenInvalid === "close" || closesIf?.(outline[field])),
    ),
    parsed: parseOr(policySchema, object, "Invalid"),
  };
});

export function readPolicy(scope: Scope): RoutePolicy {
  const object = scope.owner;
  const { targetRefs, hasGuard, parsed } = parsePolicy(object);
  const settings = isProblem(parsed) ? parsed : settingsOf(parsed.spec, scope);
  if (!isProblem(settings)) return { object, targetRefs, settings, closes: false };
  const effect = hasGuard ? "It guards access, so its targets serve nobody." : "The policy has no effect.";
  const invalid = new Problem("Invalid", `${settings.message} ${effect}`);
  return { object, targetRefs, settings: [], invalid, closes: hasGuard };
}

function settingsOf(spec: Fields, scope: Scope): Setting[] | Problem {
  const results = FEATURES.flatMap((feature): (Setting | Problem)[] => {
    if (spec[feature.field] === undefined) return [];
    const value = feature.resolve(spec[feature.field], scope);
    return isProblem(value) ? [value] : Object.values(feature.of(value));
  });
  return summarize(results.filter(isProblem)) ?? results.filter(isValid);
}

export function targetKey(object: string, section?: string): string {
  return section === undefined ? object : `${object} ${section}`;
}

export function targetingsOf(policy: RoutePolicy): Targeting[] {
  const namespace = namespaceOf(policy.object);
  const refs = policy.targetRefs.map((ref) => ({ ...ref, namespace, group: ref.group ?? GROUP_OF_KIND.get(ref.kind) }));
  const keyOf = (ref: Targeting["ref"]): string => targetKey(refKey(ref), ref.sectionName);
  return uniqueBy(refs, (ref) => `${ref.group} ${keyOf(ref)}`).map((ref) => ({
    policy,
    ref,
    key: ref.group === GROUP_OF_KIND.get(ref.kind) ? keyOf(ref) : undefined,
  }));
}

/** Finds a target by its key, with its policies as one class reads them. Each list has the oldest policy first. */
export function targetsUnder(
  profile: Profile,
  byTarget: ReadonlyMap<string | undefined, readonly Targeting[]>,
  lookups: Lookups,
): (key: string) => Target | undefined {
  const read = memoize((policy: RoutePolicy) =>
    policy.invalid ? policy : readPolicy(scopeOf(policy.object, profile, lookups)),
  );
  const targets = new Map<string, Target>();
  return (key) => {
    const targetings = byTarget.get(key);
    if (targetings && !targets.has(key)) {
      targets.set(
        key,
        targetOf(
          key,
          targetings.map(({ policy }) => read(policy)),
        ),
      );
    }
    return targets.get(key);
  };
}

function targetOf(target: string, policies: readonly RoutePolicy[]): Target {
  const attached = policies.map(({ object, settings }) => {
    const origin = { policy: objectKey(object), target };
    return { origin, settings: settings.map((setting) => ({ ...setting, origin })) };
  });
  const oldest = uniqueBy(
    attached.flatMap(({ settings }) => settings),
    ({ path }) => path,
  );
  return { policies, attached, policy: policyOf(oldest), isClosed: policies.some(({ closes }) => closes) };
}

/** Of settings with one path, the last wins. */
export function policyOf(settings: readonly Setting[]): Policy {
  return Object.fromEntries(settings.map((setting) => [setting.path, setting]));
}
