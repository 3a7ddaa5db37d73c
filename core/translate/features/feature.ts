import type * as z from "zod";
import type { Fields } from "../../common/kube-object.ts";
import type { Phrase } from "../../common/phrases.ts";
import type { Problem } from "../../common/problem.ts";
import type { AddressGuard } from "../model/guards.ts";
import type { Forward, Handling, HttpEntry } from "../model/http.ts";
import type { Judgement, RequestFacts } from "../model/messages.ts";
import type { FilterSecret, Policy, Setting } from "../model/policies.ts";
import type { ClusterSettings, Upstream } from "../model/upstreams.ts";
import type { Scope } from "../snapshot/scope.ts";
import type { ClusterNames, Json } from "../xds/messages.ts";

/**
 * The order in which a request meets a route's filters. Each phase is one filter of Envoy's, and a request that has
 * waited goes on after it, so only the last of a phase's steps may wait for anything.
 */
export const PHASES = [
  // These change responses. They come first, so that they also see the refusals of the others.
  "answer",
  // What needs nobody's identity, and so spares the later phases a flood.
  "access",
  "sign-in",
  "session",
  "token",
  "password",
  // What goes by the identity.
  "permission",
  // Left out for an upgrade, whose frames are no body.
  "body",
] as const;
export type Phase = (typeof PHASES)[number];

/** How the values of policies at several levels add up. */
export interface Merge<Value> {
  /** Whether each field of the value wins or loses by itself. */
  byField: boolean;
  /** Whether a value that a class enforces applies after a narrower one, and not in its place. A check always does. */
  stacks?: true;
  /**
   * With this, a value on a Gateway or a listener is not inherited. It guards the whole listener, where nothing
   * narrower can lift it, and so holds for connections that carry no HTTP too.
   */
  guardsListener?(value: Value): AddressGuard | undefined;
}

export const narrowestWins = { byField: false } as const;
export const narrowestWinsByField = { byField: true } as const;

/** What a feature adds to Envoy's configuration. A hook that returns nothing adds nothing. Later features' fields win. */
interface EnvoyHooks<Value> {
  /** Answers the requests that meet a predicate, before any filter. */
  refusal?(value: Value): { when: Json; status: number } | undefined;
  /**
   * The HTTP filters that only this route's requests pass. Within a phase, features go in the order of their list.
   * A check must not depend on `forward`, which is absent where no backend is asked.
   */
  filters?: Partial<
    Record<Phase, { steps(value: Value, clusterOf: ClusterNames, forward?: Forward): Json[] }["steps"]>
  >;
  /** Fields for the action of a route that forwards. `action` is what it has so far. */
  route?(value: Value, forward: Forward, action: Json): Json | undefined;
  cluster?: {
    /**
     * Routes share a backend's cluster if all their settings are equal. `upstream` has those of earlier features, and
     * `route` is the key of the route's object.
     */
    settings(value: Value, forward: Forward, upstream: Upstream, route: string): ClusterSettings | undefined;
    /** Whether it works only where the proxy chooses the pod. */
    needsPods: boolean;
  };
}

interface Definition<Spec, Value> {
  /** Its name in a RoutePolicy's spec. */
  field: string;
  /** The CRD and the reference are made from it. */
  schema: z.ZodType<Spec>;
  /** What a RoutePolicy that has this field, and a mistake anywhere, does to its targets. A guard says `close`. */
  whenInvalid: "ignore" | "close";
  /** For one that is a guard only with some values. It gets the field as it was written, mistakes and all. */
  closesIf?(spec: unknown): boolean;
  merge: Merge<NoInfer<Value>>;
  /** Checks what the schema cannot, and all that Envoy would. Only what it returns reaches Envoy. */
  resolve(spec: Spec, scope: Scope): Value | Problem;
  /** The services that its filters ask, which need clusters. */
  upstreams?(value: Value): readonly Upstream[];
  /** The texts that its filters take from files, with `secretSource`. */
  secrets?(value: Value): readonly FilterSecret[];
  /**
   * For a value that depends on the rules of one hostname: gives the value for each of `own`, which are those of `all`
   * that have this one. A problem closes the rule, and shows in the policy's status.
   */
  fit?(value: Value, own: readonly HttpEntry[], all: readonly HttpEntry[]): (entry: HttpEntry) => Value | Problem;
  /** It goes by who a client is. A redirect to HTTPS leaves it out, and where no HTTP is read it may close a listener. */
  identifies?: true;
  /** For one that tells who a client is: the headers that it sets, in lower case and in place of a client's own. */
  identityHeaders?(value: Value): readonly string[];
  /**
   * A backend can take `/admin;x` for `/admin`, so such a request meets the guards, refusals and filters of both
   * paths. This spares a host that work, for a feature that protects nothing behind a path.
   */
  mayBeAvoided?: true;
  /** For what the model can already express. A value that a class enforces wins over what the rule itself says. */
  amend?(handling: Handling, value: Value, isEnforced: boolean): Partial<Handling>;
  envoy: EnvoyHooks<Value>;
  /**
   * For explain, diff and the console: nothing for a value without effect. `forwards` are the route's ways to a backend.
   * The history stores these words, so other ones would show there as a change.
   */
  describe(value: Value, forwards: readonly Forward[]): Record<string, Phrase | false | undefined>;
  /** What its refusal or filter does with a request: nothing if it has no part in it. By default nobody can tell. */
  judge?(value: Value, request: RequestFacts): Judgement | undefined;
}

/** One field of a RoutePolicy, with all that is particular to it. */
export interface Feature<Value = unknown, Spec = unknown> extends Definition<Spec, Value> {
  /** The policy that holds just this value. This is how an annotation or an input sets a feature. */
  of(value: Value | undefined): Policy;
  in(policy: Policy | undefined): Value | undefined;
}

type Plain<T> = T extends (...parameters: never[]) => unknown ? never : { [Key in keyof T]: Plain<T[Key]> };

/** Values are compared as JSON, where any two Sets are equal. And only an object has fields to merge. */
type Sound<Value> = unknown extends Value
  ? unknown
  : ([Value] extends [Plain<Value>] ? unknown : { resolve: "must return plain JSON" }) &
      ([Value] extends [readonly unknown[] | string | number | boolean] ? { merge: { byField: false } } : unknown);

export function feature<Spec, Value>(
  definition: Definition<Spec, Value> & Sound<NoInfer<Value>>,
): Feature<Value, Spec> {
  const { field, merge, upstreams, secrets }: Definition<Spec, Value> = definition;
  const setting = (path: string, value: Value): [string, Setting] => [
    path,
    {
      feature: field,
      path,
      value,
      restricts: restricts(definition, value),
      upstreams: upstreams?.(value),
      secrets: secrets?.(value),
    },
  ];
  return {
    ...definition,
    of(value): Policy {
      if (value === undefined) return {};
      if (!merge.byField) return Object.fromEntries([setting(field, value)]);
      const fields = Object.entries(value as Fields).filter(([, inner]) => inner !== undefined);
      return Object.fromEntries(fields.map(([name, inner]) => setting(`${field}.${name}`, { [name]: inner } as Value)));
    },
    in(policy = {}): Value | undefined {
      if (!merge.byField) return policy[field]?.value as Value | undefined;
      const parts = Object.values(policy).filter((each) => each.feature === field);
      return parts.length > 0 ? Object.assign({}, ...parts.map(({ value }) => value)) : undefined;
    },
  };
}

function restricts<Spec, Value>(definition: Definition<Spec, Value>, value: Value): Setting["restricts"] {
  const { refusal, filters = {} } = definition.envoy;
  if (definition.mayBeAvoided) return undefined;
  const checks = PHASES.flatMap((phase) => (phase !== "answer" && filters[phase]) || []);
  if (refusal?.(value) || checks.some((steps) => steps(value, ({ name }) => name).length > 0)) return true;
  if (refusal || checks.length > 0) return false;
  return definition.whenInvalid === "close" || undefined;
}
