import { FLEET_POLICY_KIND } from "../../common/fleet-policies.ts";
import {
  appliesOnTop,
  checksIn,
  featuresIn,
  identifies,
  isListenerGuard,
  keyOnTop,
  listenerGuardsIn,
  reservationsFor,
} from "../features/index.ts";
import type { Guard } from "../model/guards.ts";
import type { Handling, HttpEntry } from "../model/http.ts";
import type { ListenerPolicies, ListenerRoutes } from "../model/listeners.ts";
import type { Policy, Setting } from "../model/policies.ts";
import { asksService } from "../routing/guards.ts";
import { FAIL_CLOSED, isSplit } from "../routing/handling.ts";
import { sendsHops } from "../routing/hops.ts";
import type { Upstreams } from "../snapshot/services.ts";
import { withClusters } from "./clusters.ts";
import { withFailover, withoutFallback } from "./failover.ts";
import { type Level, policyOf } from "./level.ts";

// This is the one place that knows which policy wins.

/** A listener with all that its policies make of it. */
export interface GovernedListener extends ListenerRoutes {
  readonly guards: readonly Guard[];
  readonly policies: ListenerPolicies;
}

/** What a class or one FleetPolicy enforces. */
export interface Enforced extends Level {
  readonly enforcer: string;
}

/** The two levels of a class's policy, or of a FleetPolicy. */
export interface Wide {
  defaults: Level;
  enforced: Enforced;
}

/** The levels above a listener's entries. Each list has the widest first. */
export interface Above {
  /** The FleetPolicies', and then the class's. */
  defaults: readonly Level[];
  /** The Gateway, and then the listener. */
  own: readonly Level[];
  enforced: readonly Enforced[];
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
const forEntries = (...levels: Level[]): Setting[] => settingsAt(...levels).filter((each) => !isListenerGuard(each));

/** `ofFleet` is in the order of their names, and among them the first wins. */
export function wideLevels(ofFleet: readonly Wide[], ofClass: Wide | undefined): Omit<Above, "own"> {
  const narrower = ofClass ? [ofClass] : [];
  return {
    defaults: [...ofFleet.toReversed(), ...narrower].map(({ defaults }) => defaults),
    enforced: [...ofFleet, ...narrower].map(({ enforced }) => enforced),
  };
}

/** Without `readsHttp` there are no entries, so the listener itself takes what it can of the defaults. */
export function inheritanceOf({ defaults, own, enforced }: Above, readsHttp: boolean): Inheritance {
  const all = [...defaults, ...own, ...enforced];
  const left = settingsAt(...defaults).filter(({ path }) => !own.some(({ policy }) => policy[path]));
  // Each of these guards the listener on its own, so nothing below can lift it.
  const guarding = [...(readsHttp ? [] : [policyOf(left)]), ...[...own, ...enforced].map(({ policy }) => policy)];
  const inherited = policyOf([...left, ...forEntries(...own)]);
  const checkers = enforced.filter((level) => checksIn(policyOf(forEntries(level))).length > 0);
  // Enforced checks run before later filters have removed a client's copies of their identity headers. A tenant's
  // headers are not removed this early, or it could hide any header from those checks.
  const reservedBy = (level: Enforced): Policy =>
    level === checkers[0] ? reservationsFor(policyOf(forEntries(level)), settingsAt(...defaults, ...enforced)) : {};
  // The widest goes last, and so wins where only one value can apply.
  const over = Object.fromEntries(
    enforced
      .toReversed()
      .flatMap((level) =>
        [...Object.values(reservedBy(level)), ...forEntries(level)].map((each) => [
          appliesOnTop(each) ? keyOnTop(level.enforcer, each.path) : each.path,
          each,
        ]),
      ),
  );
  return {
    guards: all.some(({ isClosed }) => isClosed) ? [{ kind: "closed" }] : guarding.flatMap(listenerGuardsIn),
    policies: {
      attached: all.flatMap(({ attached }) => attached),
      enforced: guarding.flatMap((policy) => Object.values(policy).filter(isListenerGuard)),
      inherited: { ...inherited, ...over },
      checkers: checkers.map(({ enforcer }) => enforcer),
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
  const hasOwn = entry.policy !== undefined || sendsHops(entry);
  if (policies.attached.length === 0 && !hasOwn && !entry.defaults && levels.length === 0) return entry;
  const attachedPolicies = levels.flatMap(({ attached }) => attached);
  if (levels.some(({ isClosed }) => isClosed)) {
    return { ...entry, handling: FAIL_CLOSED, policy: undefined, attachedPolicies };
  }
  const stated = Object.fromEntries(Object.entries(entry.policy ?? {}).filter(([, { yields }]) => !yields));
  // A class's default for an annotation is among the entry's own settings, and narrower than the fleet's.
  const overFleet = Object.fromEntries(
    Object.entries(entry.policy ?? {}).filter(([path]) => isOfFleet(inherited[path])),
  );
  const layers = [
    entry.defaults,
    entry.policy,
    inherited,
    overFleet,
    ...levels.map(({ policy }) => policy),
    stated,
    enforced,
  ];
  const all: Policy = Object.assign({}, ...layers);
  const sum = entry.takesHops ? withoutFallback(all) : all;
  const offered = [...policies.attached, ...attachedPolicies].flatMap(({ settings }) => settings);
  Object.assign(sum, reservationsFor(sum, offered));
  if (Object.keys(sum).length + attachedPolicies.length === 0 && !hasOwn) return entry;
  const apply = <T extends Handling>(how: T): T =>
    amended(withFailover(withClusters(how, sum, upstreams, entry.source), upstreams), sum);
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

function isOfFleet(setting: Setting | undefined): boolean {
  return setting?.origin?.policy.startsWith(`${FLEET_POLICY_KIND}/`) === true;
}

function amended<T extends Handling>(handling: T, policy: Policy): T {
  let result = handling;
  for (const { feature, value, enforcer } of featuresIn(policy)) {
    const isEnforced = enforcer !== undefined || policy[feature.field]?.isEnforced === true;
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
