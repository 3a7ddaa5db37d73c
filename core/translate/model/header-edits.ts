import type { Template } from "./templates.ts";

/** An edit is made only if all that is given holds. */
export interface EditCondition {
  readonly statuses?: readonly number[] | undefined;
  /** Of the message's own Content-Type: in lower case, and without parameters. */
  readonly types?: readonly string[] | undefined;
  /** The message has the header already. */
  readonly isPresent?: true | undefined;
  /** The response is a backend's, and no guard's. */
  readonly isForwarded?: true | undefined;
}

/** Names are in lower case. If a value comes out empty, `set` removes the header and the others add nothing. */
export type HeaderEdit = EditCondition &
  (
    | { readonly op: "set" | "add" | "add-once"; readonly name: string; readonly value: Template }
    | { readonly op: "remove"; readonly name: string }
    | { readonly op: "remove-prefix"; readonly name: string; readonly except: readonly string[] }
    /** Sets the header to the date that is so far ahead. */
    | { readonly op: "set-date"; readonly name: string; readonly seconds: number }
    /** Sets a request's header to text and to groups of its path, which the pattern matches as a `start-regex`. */
    | {
        readonly op: "set-groups";
        readonly name: string;
        readonly pattern: string;
        readonly parts: readonly (string | number)[];
      }
    | Replacement
    | Substitution
  );

/**
 * Replaces the start of a backend's Location, Refresh or cookie path, or the whole of a cookie's domain. These come
 * before other edits, and for each value only the first that matches counts.
 */
export interface Replacement {
  readonly op: "replace";
  readonly name: "redirect" | "cookie-domain" | "cookie-path";
  readonly from: Template;
  readonly to: Template;
  /** The proxy's own cookie. */
  readonly except?: readonly string[] | undefined;
}

/** Replaces text in a response's body as it streams, in any case of its letters. It comes after all other edits. */
export interface Substitution extends EditCondition {
  readonly op: "substitute";
  readonly name: ":body";
  /** Of two that match at one place, the first counts. */
  readonly rules: readonly { readonly from: Template; readonly to: Template }[];
  /** Each rule is used once at most. */
  readonly isOnce: boolean;
  /** Last-Modified stays, and the ETag becomes weak. Otherwise both go. */
  readonly keepsValidators: boolean;
}
