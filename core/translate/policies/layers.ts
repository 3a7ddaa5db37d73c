import {
  appliesOnTop,
  checksIn,
  featuresIn,
  identifies,
  isListenerGuard,
  ON_TOP,
  reservationsFor,
} from "../features/index.ts";
import type { Guard } from "../model/guards.ts";
import type { Handling, HttpEntry } from "../model/http.ts";
import type { ListenerPolicies, ListenerRoutes } from "../model/listeners.ts";
import type { Policy, Setting } from "../model/policies.ts";
import { asksService } from "../routing/guards.ts";
import { FAIL_CLOSED, isSplit } from "../routing/handling.ts";
import type { Upstreams } from "../snapshot/services.ts";
import { withClusters } from "./clusters.ts";
import { type Level, policyOf } from "./level.ts";

// This is the one place that knows which policy wins.

/** A listener with all that its policies make of it. */
export interface GovernedListener extends ListenerRoutes {
  readonly guards: readonly Guard[];
  readonly policies: ListenerPolicies;
}

/** The levels above a listener's entries. */
export interface Above {
  defaults: Level;
  /** The Gateway, and then the listener. */
  own: readonly Level[];
  enforced: Level;
}

/** What those levels add up to. */
export interface Inheritance {
  guards: Guard[];
  policies: ListenerPolicies;
  /** What an entry's own settings may override. */
  inherited: Policy;
  /** What they may not. */
  enforced: Policy;
}

const settingsAt = (...levels: Level[]): Setting[] => levels.flatMap(({ policy }) => Object.values(policy));

/** Without `readsHttp` there are no entries, so the listener itself takes what it can of the class's defaults. */
export function inheritanceOf({ defaults, own, enforced }: Above, readsHttp: boolean): Inheritance {
  const all = [defaults, ...own, enforced];
  const left = settingsAt(defaults).filter(({ path }) => !own.some(({ policy }) => policy[path]));
  // Each of these guards the listener on its own, so nothing below can lift it.
  const guarding = [...(readsHttp ? [] : [policyOf(left)]), ...own.map(({ policy }) => policy), enforced.policy];
  const forEntries = (settings: Setting[]): Setting[] => settings.filter((setting) => !isListenerGuard(setting));
  const onTop = forEntries(settingsAt(enforced));
  const inherited = policyOf([...left, ...forEntries(settingsAt(...own))]);
  const hasChecksOnTop = checksIn(policyOf(onTop)).length > 0;
  // Enforced checks run before the defaults' filters have removed a client's copies of their identity headers. A
  // tenant's headers are not removed this early, or it could hide any header from those checks.
  const reserved = hasChecksOnTop ? reservationsFor(policyOf(onTop), settingsAt(defaults)) : {};
  const over = Object.fromEntries(
    [...Object.values(reserved), ...onTop].map((each) => [appliesOnTop(each) ? ON_TOP + each.path : each.path, each]),
  );
  return {
    guards: all.some(({ isClosed }) => isClosed)
      ? [{ kind: "closed" }]
      : guarding.flatMap(featuresIn).flatMap(({ feature, value }) => feature.merge.guardsListener?.(value) ?? []),
    policies: {
      attached: all.flatMap(({ attached }) => attached),
      enforced: guarding.flatMap((policy) => Object.values(policy).filter(isListenerGuard)),
      inherited: { ...inherited, ...over },
      hasChecksOnTop,
    },
    inherited,
    enforced: over,
  };
}

/** A copy, since an entry can be on several listeners. `levels` are its route and then its rule. */
export function governEntry(
  entry: HttpEntry,
  { inherited, enforced, policies }: Inheritance,
  levels: readonly Level[],
  upstreams: Upstreams,
): HttpEntry {
  if (policies.attached.length === 0 && !entry.policy && !entry.defaults && levels.length === 0) return entry;
  const attachedPolicies = levels.flatMap(({ attached }) => attached);
  if (levels.some(({ isClosed }) => isClosed)) {
    return { ...entry, handling: FAIL_CLOSED, policy: undefined, attachedPolicies };
  }
  const stated = Object.fromEntries(Object.entries(entry.policy ?? {}).filter(([, { yields }]) => !yields));
  const layers = [entry.defaults, entry.policy, inherited, ...levels.map(({ policy }) => policy), stated, enforced];
  const sum: Policy = Object.assign({}, ...layers);
  const offered = [...policies.attached, ...attachedPolicies].flatMap(({ settings }) => settings);
  Object.assign(sum, reservationsFor(sum, offered));
  if (Object.keys(sum).length + attachedPolicies.length === 0 && !entry.policy) return entry;
  const apply = <T extends Handling>(how: T): T => amended(withClusters(how, sum, upstreams, entry.source), sum);
  const handling = isSplit(entry.handling) ? entry.handling.map(apply) : apply(entry.handling);
  // A browser that was asked for a password here would send it in the clear. And an Ingress's redirect lacks the
  // annotations that override a class's default address list.
  const isLeftToHttps = (setting: Setting): boolean =>
    identifies(setting) || (isListenerGuard(setting) && inherited[setting.path] === setting);
  const policy = onlyMovesToHttps(handling)
    ? Object.fromEntries(Object.entries(sum).filter(([, setting]) => !isLeftToHttps(setting)))
    : sum;
  return { ...entry, policy, attachedPolicies, handling };
}

function amended<T extends Handling>(handling: T, policy: Policy): T {
  let result = handling;
  for (const { feature, value, isOnTop } of featuresIn(policy)) {
    const isEnforced = isOnTop || policy[feature.field]?.isEnforced === true;
    if (feature.amend) result = { ...result, ...feature.amend(result, value, isEnforced) };
  }
  return result;
}

/** An authorization service is given the request, and can answer it with a page of its own. */
function onlyMovesToHttps(handling: HttpEntry["handling"]): boolean {
  if (isSplit(handling) || handling.guards.some(asksService)) return false;
  const { action } = handling;
  return action.kind === "redirect" && action.scheme === "https" && !action.hostname && !action.path;
}
