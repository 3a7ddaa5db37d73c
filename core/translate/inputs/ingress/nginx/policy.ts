import { isProblem, type Problem } from "../../../../common/problem.ts";
import { addresses } from "../../../features/addresses.ts";
import { type Affinity, affinity, cookieAffinity } from "../../../features/affinity.ts";
import { bodyLimit } from "../../../features/body-limit.ts";
import type { Limit } from "../../../features/rate-counters.ts";
import { type RateLimit, rateLimit } from "../../../features/rate-limit.ts";
import type { Cidr } from "../../../model/guards.ts";
import type { Policy } from "../../../model/policies.ts";
import { parseCidrs } from "../../../values/ranges.ts";
import { MAX_COUNT } from "../../../values/schemas.ts";
import { type Annotations, isNot, list, oneOf, size, wholeNumber } from "./annotations.ts";

const RATE_PERIODS = [
  ["limit-rps", 1],
  ["limit-rpm", 60],
] as const;
const MAX_BURST_FACTOR = 1000;

/** The annotations that fill a feature's value, as a RoutePolicy's field would. */
export function readPolicyAnnotations(annotations: Annotations): Policy {
  const allow = annotations.guarding("allowlist-source-range", ranges);
  const alias = annotations.guarding("whitelist-source-range", ranges);
  if (allow && alias && JSON.stringify(allow) !== JSON.stringify(alias)) {
    annotations.refuse("whitelist-source-range", "It differs from its alias, allowlist-source-range.");
  }
  const deny = annotations.guarding("denylist-source-range", (text) => parseCidrs(list(text)));
  return {
    ...addresses.of({ allow: allow ?? alias, deny }),
    ...rateLimit.of(readRateLimit(annotations)),
    ...affinity.of(readAffinity(annotations)),
    ...bodyLimit.of(annotations.optional("proxy-body-size", size)),
  };
}

function ranges(text: string): Cidr[] | Problem {
  const items = list(text);
  return items.length > 0 ? parseCidrs(items) : isNot(text, "a list of addresses");
}

function readRateLimit(annotations: Annotations): RateLimit | undefined {
  if (annotations.text("limit-connections") !== undefined) {
    annotations.warn("limit-connections", "is ignored. The proxy cannot count a client's concurrent requests.");
  }
  const factor = annotations.optional("limit-burst-multiplier", wholeNumber(1, MAX_BURST_FACTOR)) ?? 5;
  const limits = RATE_PERIODS.flatMap(([name, periodSeconds]): Limit[] => {
    const requests = annotations.optional(name, wholeNumber(0, Math.floor(MAX_COUNT / MAX_BURST_FACTOR)));
    return requests ? [{ per: "client", requests, periodSeconds, burst: requests * factor }] : [];
  });
  return limits.length > 0 ? { limits, status: 503 } : undefined;
}

function readAffinity(annotations: Annotations): Affinity | undefined {
  if (!annotations.optional("affinity", oneOf("cookie"))) return undefined;
  if (annotations.optional("affinity-mode", oneOf("balanced", "persistent")) === "persistent") {
    annotations.warn("affinity-mode", "persistent acts as balanced: some sessions move when pods are added.");
  }
  const [maxAge, expires] = ["session-cookie-max-age", "session-cookie-expires"].map((name) =>
    annotations.optional(name, wholeNumber(0, MAX_COUNT)),
  );
  const name = annotations.text("session-cookie-name") ?? "INGRESSCOOKIE";
  const cookie = cookieAffinity(name, annotations.text("session-cookie-path"), maxAge ?? expires);
  if (!isProblem(cookie)) return cookie;
  annotations.warn("affinity", `is ignored. ${cookie.message}`);
  return undefined;
}
