import { bandwidth } from "../../../features/bandwidth.ts";
import { concurrency } from "../../../features/concurrency.ts";
import type { Limit } from "../../../features/rate-counters.ts";
import { rateLimit } from "../../../features/rate-limit.ts";
import type { Cidr } from "../../../model/guards.ts";
import type { Policy } from "../../../model/policies.ts";
import type { IngressSettings } from "../../../profile/ingress.ts";
import { parseCidrs } from "../../../values/ranges.ts";
import { MAX_COUNT } from "../../../values/schemas.ts";
import { type Annotations, list, wholeNumber } from "./annotations.ts";
import type { AnnotationRow } from "./row.ts";

export const LIMIT_ROWS: readonly AnnotationRow[] = [
  {
    names: ["limit-rps", "limit-rpm"],
    support: "honoured",
    effect: "503 for a client address above this rate, counted over all rules of the Ingress by each replica.",
    differs: "HTTP and HTTPS are [counted apart](../ingress-canaries.md#limits).",
  },
  {
    names: ["limit-burst-multiplier"],
    support: "honoured",
    effect: "After a quiet time, this many times the rate may pass at once, and one more. The default is 5.",
    goesWith: ["limit-rps", "limit-rpm"],
  },
  {
    names: ["limit-connections"],
    support: "honoured",
    effect: "503 for a client address that has this many requests to the Ingress in progress.",
    differs: "Each of a replica's worker threads [counts for itself](../ingress-canaries.md#limits).",
  },
  {
    names: ["limit-allowlist", "limit-whitelist"],
    support: "honoured",
    effect: "Address ranges that `limit-rps`, `limit-rpm` and `limit-connections` leave alone.",
    goesWith: ["limit-rps", "limit-rpm", "limit-connections"],
  },
  {
    names: ["limit-rate"],
    support: "honoured",
    effect: "Sends each response at this many KiB a second. As in nginx, it needs `proxy-buffering: on`.",
  },
  {
    names: ["limit-rate-after"],
    support: "honoured",
    effect: "A response whose `Content-Length` is within this many KiB is not slowed.",
    differs: "Any other is slowed from its first byte.",
    goesWith: ["limit-rate"],
  },
];

const RATE_PERIODS = [
  ["limit-rps", 1],
  ["limit-rpm", 60],
] as const;
const MAX_BURST_FACTOR = 1000;
const count = wholeNumber(0, Math.floor(MAX_COUNT / MAX_BURST_FACTOR));

/** `sharedBy` is the Ingress's key. */
export function readLimits(annotations: Annotations, sharedBy: string, settings: IngressSettings | undefined): Policy {
  const { rate = 503, connections = 503 } = settings?.limitStatus ?? {};
  const factor = annotations.optional("limit-burst-multiplier", wholeNumber(0, MAX_BURST_FACTOR)) ?? 5;
  const limits = RATE_PERIODS.flatMap(([name, periodSeconds]): Limit[] => {
    const requests = annotations.optional(name, count);
    // nginx's burst is what may come on top of the one request that is due.
    return requests ? [{ per: "client", requests, periodSeconds, burst: requests * factor + 1 }] : [];
  });
  const most = annotations.optional("limit-connections", count);
  const common = { sharedBy, exempt: readExempt(annotations) };
  return {
    ...rateLimit.of(limits.length > 0 ? { limits, status: rate, ...common } : undefined),
    ...concurrency.of(most ? { most, status: connections, ...common } : undefined),
    ...readBandwidth(annotations),
  };
}

function readExempt(annotations: Annotations): Cidr[] | undefined {
  const [own, alias] = ["limit-allowlist", "limit-whitelist"].map((name) =>
    annotations.optional(name, (text) => parseCidrs(list(text))),
  );
  if (own?.length && alias) annotations.note("limit-whitelist", "has no effect beside limit-allowlist.");
  return [own, alias].find((ranges) => ranges?.length);
}

function readBandwidth(annotations: Annotations): Policy {
  const kibPerSecond = annotations.optional("limit-rate", wholeNumber(0, MAX_COUNT));
  const freeKib = annotations.optional("limit-rate-after", wholeNumber(0, MAX_COUNT));
  if (!kibPerSecond) return {};
  if (annotations.values.get("proxy-buffering") === "on") {
    return bandwidth.of({ kibPerSecond, freeBytes: freeKib ? freeKib * 1024 : undefined });
  }
  annotations.note("limit-rate", "has no effect without proxy-buffering: on, as in ingress-nginx.");
  return {};
}
