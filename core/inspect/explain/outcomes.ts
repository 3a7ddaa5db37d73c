import type { HttpRequest } from "../../traffic/request.ts";
import type { Handling } from "../../translate/model/http.ts";
import type { MessageChanges } from "../../translate/model/messages.ts";
import { withShares } from "../../translate/routing/handling.ts";
import type { Outcome } from "./schema.ts";

/** gRPC's own table. Any other status is UNKNOWN. */
const GRPC_STATUSES: Record<number, number> = { 400: 13, 401: 16, 403: 7, 404: 12, 429: 14, 502: 14, 503: 14, 504: 14 };
const GRPC_UNKNOWN = 2;

/** An outcome that all such requests have, and that no check or filter precedes. */
export function outcome(action: Outcome["action"], text: string, fields: Partial<Outcome> = {}): Outcome {
  return { action, text, share: 1, checks: [], filters: [], ...fields };
}

export function respond(status: number, why: string): Unsent {
  return outcome("respond", `${status}: ${why}`, { status });
}

export function redirect(status: number, location: string): Outcome {
  return outcome("redirect", `${status} to ${location}`, { status, location });
}

export function close(why: string): Outcome {
  return outcome("close", `the connection is closed: ${why}`);
}

/** Divides requests among the choices that have a weight. */
export function byWeight<T extends { weight: number }>(all: readonly T[], follow: (choice: T) => Unsent[]): Unsent[] {
  return withShares(all).flatMap(([choice, share]) =>
    follow(choice).map((each) => ({
      ...each,
      share: each.share * share,
      weight: each.share === 1 ? choice.weight : each.weight,
    })),
  );
}

/** A rule's work on a request and its response. `changes` include those of the chosen backend. */
export interface Exchange {
  request: HttpRequest;
  handling: Handling;
  changes: MessageChanges;
}

/** An outcome, with what an explanation leaves out. */
export interface Unsent extends Outcome {
  /** Envoy turns its own answers to a gRPC call into gRPC statuses, but not those that a filter writes out itself. */
  isVerbatim?: boolean | undefined;
  /** Absent if the request is refused before its rule acts. It holds headers' values, which may be secret. */
  exchange?: Exchange | undefined;
  /** The texts of the checks that limit how much is sent, and not who may send it. */
  limits?: readonly string[] | undefined;
  /** A Service's answer takes its place, status and all. */
  isReplaced?: boolean | undefined;
}

export function verbatim(answer: Outcome): Unsent {
  return { ...answer, isVerbatim: true };
}

export function asAnswered(unsent: Unsent, isGrpc: boolean): Outcome {
  const { isVerbatim, exchange: _exchange, limits: _limits, isReplaced: _isReplaced, ...plain } = unsent;
  if (!isGrpc || isVerbatim || plain.status === undefined) return plain;
  const grpcStatus = GRPC_STATUSES[plain.status] ?? GRPC_UNKNOWN;
  return { ...plain, grpcStatus, text: `${plain.text} (sent as gRPC status ${grpcStatus})` };
}
