import type { OpenGuard } from "../../translate/envoy/guards.ts";
import type { AddressGuard, Cidr } from "../../translate/model/addresses.ts";
import { backendName } from "../../translate/model/backend-names.ts";
import type { RateLimit, TrafficPolicy } from "../../translate/model/policy.ts";
import { judgeRanges } from "../../translate/model/source-ranges.ts";
import { headerOf, type ProxyRequest } from "./request.ts";
import type { Check } from "./schema.ts";

export interface Judged extends Check {
  /** The answer, if it refuses. */
  status?: number;
}

const PERIODS = { 1: "second", 60: "minute", 3600: "hour" };
const MAX_RANGES = 5;

export function judgeGuard(guard: OpenGuard, request: ProxyRequest): Judged {
  switch (guard.kind) {
    case "addresses":
      return judgeAddress(guard, request.client);
    case "basic-auth":
      // The password is not tried, or a read token could guess passwords past every address list and rate limit.
      return headerOf(request, "authorization").startsWith("Basic ")
        ? { text: "basic authentication: the password is not tried here", verdict: "unknown" }
        : { text: "basic authentication: the request has no password", verdict: "refuses", status: 401 };
    case "client-certificate":
      return {
        text: `a valid client certificate${guard.subject ? `, with a subject like ${guard.subject}` : ""}`,
        verdict: "unknown",
      };
    case "auth-request":
    case "external-auth":
      return { text: `${backendName(guard.upstream)} must allow the request`, verdict: "unknown" };
  }
}

export function judgePolicy({ allow, deny, rateLimit, maxBodyBytes }: TrafficPolicy, request: ProxyRequest): Judged[] {
  const limits = [
    ...(rateLimit?.limits.map((limit) => `${describeLimit(limit)}, or else ${rateLimit.status}`) ?? []),
    ...(maxBodyBytes ? [`a body of at most ${maxBodyBytes} bytes, or else 413`] : []),
  ];
  return [
    ...(allow || deny?.length ? [judgeAddress({ kind: "addresses", allow, deny }, request.client)] : []),
    ...limits.map((text): Judged => ({ text, verdict: "unknown" })),
  ];
}

export function judgeAddress(guard: AddressGuard, client: string | undefined): Judged {
  const { allow, deny } = guard;
  const lists = [...(allow ? [`allow ${listed(allow)}`] : []), ...(deny?.length ? [`deny ${listed(deny)}`] : [])];
  const text = `address ${client ?? "not given"}: ${lists.join("; ")}`;
  const only = client ? [{ address: client, length: client.includes(":") ? 128 : 32 }] : undefined;
  const { admitted } = judgeRanges([guard, { kind: "addresses", allow: only }]);
  if (admitted.length === 0) return { text, verdict: "refuses", status: 403 };
  return { text, verdict: client ? "passes" : "unknown" };
}

/** The checks that are made, and the one that ends them. */
export function untilRefusal(all: readonly Judged[]): { checks: Check[]; refusal: Judged | undefined } {
  const position = all.findIndex(({ verdict }) => verdict === "refuses");
  const made = position === -1 ? all : all.slice(0, position + 1);
  return { checks: made.map(({ text, verdict }) => ({ text, verdict })), refusal: all[position] };
}

function describeLimit({ requests, periodSeconds, burst, per }: RateLimit): string {
  return `${requests} requests per ${PERIODS[periodSeconds]} and ${per}, in bursts of ${burst}`;
}

function listed(ranges: readonly Cidr[]): string {
  const shown = ranges.slice(0, MAX_RANGES).map(({ address, length }) => `${address}/${length}`);
  return (shown.join(", ") || "nobody") + (ranges.length > MAX_RANGES ? ` and ${ranges.length - MAX_RANGES} more` : "");
}
