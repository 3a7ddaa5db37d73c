import type { Upstream } from "./upstreams.ts";

/** A prefix matches whole segments, and has no trailing slash unless it is `/`. */
export interface PathMatch {
  kind: "exact" | "prefix" | "regex";
  value: string;
}

export interface ValueMatch {
  name: string;
  kind: "exact" | "regex";
  value: string;
}

export interface HttpMatch {
  path: PathMatch;
  method?: string | undefined;
  headers: ValueMatch[];
  query: ValueMatch[];
}

export interface Header {
  name: string;
  value: string;
}

export interface HeaderChanges {
  set: Header[];
  add: Header[];
  remove: string[];
}

/** What changes in a request and its response on their way through. */
export interface MessageChanges {
  request?: HeaderChanges | undefined;
  response?: HeaderChanges | undefined;
  /** The Host that the backend receives. */
  host?: string | undefined;
}

export interface PathChange {
  replace: "path" | "prefix";
  value: string;
}

export interface Timeouts {
  /** Zero means none. */
  requestMs: number;
  backendMs: number;
}

export type Backend =
  | { kind: "upstream"; weight: number; upstream: Upstream; changes: MessageChanges }
  | { kind: "unresolved"; weight: number };

export interface Forward {
  kind: "forward";
  backends: Backend[];
  path?: PathChange | undefined;
  timeouts: Timeouts;
}

export interface Redirect {
  kind: "redirect";
  status: 301 | 302 | 303 | 307 | 308;
  scheme?: "http" | "https" | undefined;
  hostname?: string | undefined;
  port?: number | undefined;
  path?: PathChange | undefined;
}

export type HttpAction = Forward | Redirect | { kind: "respond"; status: number };

export const FAIL_CLOSED: HttpAction = { kind: "respond", status: 500 };

/** One match and what happens to its requests. Front ends put only checked values here. */
export interface HttpEntry {
  /** Names the object and rule that it came from. */
  name: string;
  /** Decides between equal matches; entries of one object share it and keep their order. */
  seniority: string;
  match: HttpMatch;
  action: HttpAction;
  changes: MessageChanges;
}

export const EVERY_REQUEST: HttpMatch = { path: { kind: "prefix", value: "/" }, headers: [], query: [] };
