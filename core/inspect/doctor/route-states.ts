import { ROUTE_KINDS } from "../../common/kinds.ts";
import { type KubeObject, objectKey, refKey } from "../../common/kube-object.ts";
import { type Placement, placementsIn } from "../../traffic/placements.ts";
import { parentKeysOf } from "../../translate/index.ts";
import type { Handling } from "../../translate/model/http.ts";
import type { ResolvedListener } from "../../translate/model/listeners.ts";
import type { ResolvedExposure, ResolvedIngress, ResolvedRoute } from "../../translate/model/routes.ts";
import type { Diagnostic } from "../../translate/model/translation.ts";
import { isOpen } from "../../translate/routing/guards.ts";
import { FAIL_CLOSED, hasBackend } from "../../translate/routing/handling.ts";
import { admitsNobody } from "../../translate/routing/reach.ts";
import type { Inspected } from "../subject/open.ts";

/** A route, an Ingress or the like that does not do all that it asks for. */
export interface Trouble {
  key: string;
  state: "closed" | "not served" | "not fully served";
  causes: string[];
}

/** The warnings that mean a loss of traffic. Every error does. */
const LOSSES = ["Conflicted", "NoMatchingListenerHostname"];

const listenerKey = ({ owner, name }: ResolvedListener): string => `${objectKey(owner)} ${name}`;
const handlingsOf = ({ carried }: Placement): Handling[] => ("handling" in carried ? [carried.handling].flat() : []);

function isClosed(placement: Placement): boolean {
  const { listener } = placement;
  if (!("entries" in listener)) return admitsNobody(listener.guards);
  return handlingsOf(placement).some(({ action, guards }) => action === FAIL_CLOSED.action || !guards.every(isOpen));
}

function lacksBackend(placement: Placement): boolean {
  if ("backends" in placement.carried) return placement.carried.backends.length === 0;
  return handlingsOf(placement).every(({ action }) => action.kind === "forward" && !hasBackend(action));
}

/** The keys of the objects whose mistakes can close a rule. */
function closersOf({ on, listener, carried }: Placement): string[] {
  const attached = [...listener.policies.attached, ...("handling" in carried ? (carried.attachedPolicies ?? []) : [])];
  const owners = listener.guards.every(isOpen) ? [] : [listener.declaration.owner, on.site.gateway];
  return [...attached.map(({ origin }) => origin.policy), ...owners.map(objectKey)];
}

/** Compares what objects ask for with what the proxies carry. */
class Survey {
  readonly #faults: ReadonlyMap<string, Diagnostic[]>;
  readonly #placements: ReadonlyMap<string, Placement[]>;
  readonly #carriers: ReadonlySet<string>;
  readonly #listening: ReadonlySet<string>;

  constructor({ model, deployed, translation }: Inspected) {
    const losses = translation.diagnostics.filter(
      ({ severity, reason }) => severity === "error" || LOSSES.includes(reason),
    );
    const placements = placementsIn(deployed.values());
    const listeners = [...deployed.values()].flatMap((each) => each.listeners);
    this.#faults = Map.groupBy([...losses, ...model.strays], ({ object }) => refKey(object));
    this.#placements = Map.groupBy(placements, ({ carried }) => carried.source);
    this.#carriers = new Set(placements.map(({ on }) => objectKey(on.site.gateway)));
    this.#listening = new Set(listeners.map(({ declaration }) => listenerKey(declaration)));
  }

  ofRoute({ object, parents }: ResolvedRoute): Trouble[] {
    const silent = parents
      .flatMap(({ listeners }) => listeners)
      .filter((each) => !this.#listening.has(listenerKey(each)));
    const causes = this.#faultsUnder(silent.map(({ owner }) => objectKey(owner)));
    const found = this.ofObject(object, { causes });
    if (found.length > 0 || this.#placements.has(objectKey(object))) return found;
    return this.ofObject(object, { causes: ["An older route has its port or hostname on each of its listeners."] });
  }

  ofIngress({ object, ingressClass, state }: ResolvedIngress): Trouble[] {
    // A canary is carried under its main Ingress's name.
    const isCarried = state === "served" && ingressClass && this.#carriers.has(objectKey(ingressClass.gateway.object));
    return this.ofObject(object, { isCarried: Boolean(isCarried), isRefused: state === "refused" });
  }

  ofExposure({ object, blocker }: ResolvedExposure): Trouble[] {
    return this.ofObject(object, { causes: blocker ? [blocker.message] : [] });
  }

  /** For one that names no parent of ours. Another controller may serve it through a parent that exists. */
  ofOutsider(object: KubeObject): Trouble[] {
    const parents = parentKeysOf(object);
    const classless = parents.filter((key) => this.#faults.get(key)?.some(({ reason }) => reason === "ClassNotFound"));
    const lost = classless.length + (this.#faults.get(objectKey(object))?.length ?? 0);
    return this.ofObject(object, { causes: this.#faultsUnder(classless), isCarried: lost < parents.length });
  }

  /** Nothing if all is well. The options tell what is known beside its own mistakes and its rules. */
  ofObject(
    object: KubeObject,
    { causes: others = [] as string[], isCarried = false, isRefused = false } = {},
  ): Trouble[] {
    const key = objectKey(object);
    const placed = this.#placements.get(key) ?? [];
    const closed = placed.filter(isClosed);
    const own = (this.#faults.get(key) ?? []).map(({ message, inShadow }) =>
      inShadow ? `In the shadow: ${message}` : message,
    );
    const causes = [...new Set([...own, ...others, ...this.#faultsUnder(closed.flatMap(closersOf))])];
    if (closed.length > 0 || (isRefused && placed.length > 0)) {
      return [{ key, state: "closed", causes: causes.length > 0 ? causes : ["A guard above it lets nobody in."] }];
    }
    if (causes.length === 0 && placed.some(lacksBackend)) causes.push("A rule has no backend with a weight above 0.");
    return causes.length > 0
      ? [{ key, state: isCarried || placed.length > 0 ? "not fully served" : "not served", causes }]
      : [];
  }

  /** What is wrong with other objects, each under its name. */
  #faultsUnder(keys: readonly string[]): string[] {
    return [...new Set(keys)].flatMap((key) =>
      (this.#faults.get(key) ?? []).map(({ message }) => `${key}: ${message}`),
    );
  }
}

export function troublesIn(inspected: Inspected): Trouble[] {
  const { model, index } = inspected;
  const survey = new Survey(inspected);
  const ours = new Set([...model.routes, ...model.gateways].map(({ object }) => object));
  const sets = new Set(model.gateways.flatMap(({ listenerSets }) => listenerSets.map(({ object }) => object)));
  const outsiders = [...ROUTE_KINDS, "Gateway" as const, "ListenerSet" as const]
    .flatMap((kind) => index.list(kind))
    .filter((object) => !ours.has(object) && !sets.has(object));
  return [
    ...model.routes.flatMap((route) => survey.ofRoute(route)),
    ...model.ingresses.flatMap((ingress) => survey.ofIngress(ingress)),
    ...model.staticRoutes.flatMap(({ object }) => survey.ofObject(object)),
    ...model.exposures.flatMap((exposure) => survey.ofExposure(exposure)),
    ...outsiders.flatMap((object) => survey.ofOutsider(object)),
  ];
}
