import type { Guard } from "./guards.ts";
import type { Header, MessageChanges } from "./messages.ts";
import type { Policy, PolicyAttachment } from "./policies.ts";
import type { Template, Variable } from "./templates.ts";
import type { Upstream } from "./upstreams.ts";

/**
 * A prefix matches whole segments, and has no trailing slash unless it is `/`. A `start-regex` ignores case and is
 * anchored only at the start; it ranks among the prefixes, by its length. Make one with `pathMatch`.
 */
export interface PathMatch {
  readonly kind: "exact" | "prefix" | "regex" | "start-regex";
  readonly value: string;
}

export interface ValueMatch {
  readonly name: string;
  readonly kind: "exact" | "regex";
  readonly value: string;
}

/**
 * One of nginx's variables must match an RE2 pattern whole, or must not. A path is tested with its escapes. The pattern
 * matches no byte that ends the variable in its header, writes the end as `\z`, and fails where the variable is absent.
 */
export interface RequestTest {
  readonly variable: Variable;
  readonly pattern: string;
  readonly isNegated?: boolean;
}

export interface HttpMatch {
  readonly path: PathMatch;
  readonly method?: string | undefined;
  readonly headers: readonly ValueMatch[];
  readonly query: readonly ValueMatch[];
  /** They only divide the requests of one rule, and so do not raise precedence. */
  readonly tests?: readonly RequestTest[] | undefined;
  /** A wildcard such as `*.example.com`, which here stands for exactly one label. */
  readonly oneLabelOf?: string | undefined;
  /**
   * Only requests whose client used no TLS, which a trusted hop can tell. It does not raise precedence, so put such an
   * entry before its twin.
   */
  readonly insecure?: true | undefined;
  /** The gRPC names that `path` was made from, which set precedence in its place. */
  readonly rpc?: { readonly service: string; readonly method: string };
}

export interface PathChange {
  readonly replace: "path" | "prefix";
  readonly value: string;
}

/** Replaces the whole path if it matches `pattern` as a `start-regex`. Make one with `captureRewrite`. */
export interface CaptureRewrite {
  readonly replace: "captures";
  readonly pattern: string;
  /** The pattern must match the whole path instead, and heeds case. */
  readonly isWhole?: true;
  /** The new path may be one that another rule guards, as in nginx. Only a `..` in it is barred. */
  readonly reachesAnyPath?: true;
  /** Text, and the numbers of groups. */
  readonly parts: readonly (string | number)[];
}

/** Replaces the path and the query. Without `query`, `path` holds both. */
export interface TargetRewrite {
  readonly replace: "target";
  readonly path: Template;
  readonly query?: Template;
}

/** The one group of a pattern that matches a variable whole. */
export interface Capture {
  readonly variable: Variable;
  readonly pattern: string;
}

export interface Timeouts {
  /** Zero means none. */
  readonly requestMs: number;
  readonly backendMs: number;
  /** The longest silence, in both directions. */
  readonly idleMs?: number | undefined;
}

export type Backend =
  | {
      readonly kind: "upstream";
      readonly weight: number;
      readonly upstream: Upstream;
      readonly changes: MessageChanges;
    }
  | { readonly kind: "unresolved"; readonly weight: number };

export interface Retry {
  /** After the first try. Zero means none. */
  readonly attempts: number;
  readonly codes: readonly number[];
  readonly backoffMs?: number | undefined;
  /** An Ingress's. It decides on a request that a backend has seen, which `codes` alone would repeat in any method. */
  readonly once?: {
    readonly sent: "any method" | "if idempotent";
    /** The connection ends before the answer. */
    readonly closed: boolean;
    /** No answer starts within the idle timeout. It implies `closed`. */
    readonly silent: boolean;
  };
}

export interface Mirror {
  readonly upstream: Upstream;
  /** From 0 to 1. */
  readonly share: number;
  /** The Host that it receives, in place of the backend's. */
  readonly host?: string | undefined;
  /** Its path: `text`, and then so much of the request's. This and `isBodiless` need an upstream that `takesCopies`. */
  readonly path?: { readonly text: string; readonly rest: "path" | "query" } | undefined;
  readonly isBodiless?: true | undefined;
}

/** Keeps a client with one pod. */
export type Session =
  | {
      readonly kind: "cookie";
      readonly name: string;
      readonly path: string;
      readonly lifetimeSeconds?: number | undefined;
    }
  | { readonly kind: "header"; readonly name: string };

export interface Forward {
  readonly kind: "forward";
  readonly backends: readonly Backend[];
  readonly path?: PathChange | CaptureRewrite | TargetRewrite | undefined;
  readonly timeouts: Timeouts;
  readonly retry?: Retry | undefined;
  readonly mirrors: readonly Mirror[];
  readonly session?: Session | undefined;
  /** The answer in place of an unresolved backend. */
  readonly unresolvedStatus: 500 | 503;
}

export interface Redirect {
  readonly kind: "redirect";
  readonly status: 301 | 302 | 303 | 307 | 308;
  readonly scheme?: "http" | "https" | undefined;
  readonly hostname?: string | undefined;
  readonly port?: number | undefined;
  readonly path?: PathChange | undefined;
}

/** The body of a response. */
export interface Page {
  /** A digest of the rest. */
  readonly id: string;
  readonly contentType: string;
  readonly body: string;
  readonly bytes: number;
}

/** Takes the place of the body of an error with one of its statuses. An upstream is asked for it each time. */
export type ErrorPage = {
  readonly ranges: readonly { readonly from: number; readonly to: number }[];
  /** A backend's errors stay as they are. */
  readonly ownOnly?: true;
} & (
  | { readonly page: Page }
  | {
      readonly upstream: Upstream;
      /** With this, it is also told these headers, and its answer is a new response with its own status and headers. */
      readonly told?: readonly Header[];
    }
);

/** With a `location` from `urlTemplate`, it redirects to that URL. */
export interface Respond {
  readonly kind: "respond";
  readonly status: number;
  readonly location?: Template | undefined;
  /** Present if it stands in for a backend, and is no refusal. */
  readonly direct?: { readonly page?: Page };
  /** Why the proxy answers, for `explain`. */
  readonly why?: string;
}

export type HttpAction = Forward | Redirect | Respond;

/** In each list, `*` stands for anything. */
export interface Cors {
  /** `scheme://host[:port]`, where the host may be or start with a wildcard. */
  readonly origins: readonly string[];
  /** A wildcard stands for exactly one label. */
  readonly oneLabel?: true;
  readonly methods: readonly string[];
  readonly headers: readonly string[];
  readonly exposedHeaders: readonly string[];
  readonly credentials: boolean;
  readonly maxAgeSeconds: number;
}

/** What happens to a request. */
export interface Handling {
  readonly action: HttpAction;
  readonly changes: MessageChanges;
  readonly cors?: Cors | undefined;
  /** What its templates call `capture_1` and so on. */
  readonly captures?: readonly Capture[] | undefined;
  /** Checked in order, after the policy's address lists and limits. Put those that ask a service last, two at most. */
  readonly guards: readonly Guard[];
}

export interface Share extends Handling {
  readonly weight: number;
}

/** One match and what happens to its requests. Inputs put only checked values here. */
export interface HttpEntry {
  /** The key of the object that it came from. */
  readonly source: string;
  /** Names the object and rule that it came from. */
  readonly name: string;
  /** The name of its rule, by which a policy can target it. */
  readonly section?: string | undefined;
  /** Decides between equal matches; entries of one object share it and keep their order. */
  readonly seniority: string;
  readonly match: HttpMatch;
  /** Shares are for backends that differ in more than headers. At least one has a weight. */
  readonly handling: Handling | readonly Share[];
  /** An input puts here what the object itself asks for. In the model it is all that is in force. */
  readonly policy?: Policy | undefined;
  /** In the model: the RoutePolicies that name its object or its rule, the widest first. */
  readonly attachedPolicies?: readonly PolicyAttachment[] | undefined;
  /** In the model: its listener's guards do not run for it. Those that it must pass are among its own. */
  readonly skipsListenerGuards?: true | undefined;
  /** What the object gets where neither it nor a RoutePolicy asks for anything else. */
  readonly defaults?: Policy | undefined;
  /** Its headers only divide the requests of one rule, so they give it no precedence over other rules. */
  readonly isBranch?: boolean;
  /** It takes some of a rule's paths elsewhere, which may be meant to hide them. Equal texts stand for the same place. */
  readonly divertsTo?: string;
  /** Its requests come from another cluster, so no policy may send them on to a fallback. */
  readonly takesHops?: true;
  /** Its backends trust X-Real-IP and X-Forwarded-*, so by default those come from the proxy alone. */
  readonly trustsForwardingHeaders?: boolean;
}
