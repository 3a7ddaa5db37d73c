import type { HeaderEdit } from "./header-edits.ts";

export interface Header {
  readonly name: string;
  readonly value: string;
}

export interface HeaderChanges {
  /** Made in order, before the rest. They take a script, so they are for what the rest cannot say. */
  readonly edits?: readonly HeaderEdit[];
  readonly set: readonly Header[];
  readonly add: readonly Header[];
  readonly remove: readonly string[];
}

/** What changes in a request and its response on their way through. */
export interface MessageChanges {
  readonly request?: HeaderChanges | undefined;
  readonly response?: HeaderChanges | undefined;
  /** The Host that the backend receives. */
  readonly host?: string | undefined;
}

/** What a check can know of a request without the proxy. */
export interface RequestFacts {
  readonly scheme: "http" | "https";
  /** In lower case and without a port. */
  readonly host: string;
  readonly method: string;
  /** As rules see it. */
  readonly path: string;
  /** With its question mark, or empty. */
  readonly query: string;
  /** The client's address, if that was given. */
  readonly client: string | undefined;
  /** The protocol that it asks to switch to. */
  readonly upgrade: string | undefined;
  /** By the name in lower case. A header has a value for each time that it was sent, unless Envoy joins them. */
  readonly headers: ReadonlyMap<string, readonly string[]>;
  /** Present if an earlier check may have verified an identity: the headers that it sets, to values not known here. */
  readonly identityHeaders?: readonly string[] | undefined;
}

/** What a check makes of a request. `note` tells what the check's own description cannot. */
export type Judgement =
  | {
      readonly verdict: "passes" | "unknown";
      readonly note?: string;
      /** What is left of the query, if the check takes a credential out of it. */
      readonly query?: string;
    }
  | {
      readonly verdict: "refuses";
      readonly note?: string;
      readonly status: number;
      /** A gRPC call gets this HTTP status too, and no gRPC status in its place. */
      readonly isVerbatim?: boolean;
    };
