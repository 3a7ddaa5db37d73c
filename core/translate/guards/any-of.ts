import { joined, type Phrase } from "../../common/phrases.ts";
import type { AnyOf } from "../model/guards.ts";
import type { Judgement } from "../model/messages.ts";
import { addressGuard, listedNote } from "./addresses.ts";
import { authRequestGuard, judgeFilter } from "./auth-request.ts";
import { basicAuthGuard, passwordFilters } from "./basic-auth.ts";
import type { GuardKind } from "./guard.ts";

/** Each step but the last only notes its verdict, and the last refuses unless it finds one that admits. */
export const anyOfGuard: GuardKind<AnyOf> = {
  filters: ({ addresses, password, judge }, clusterOf) => [
    ...(addresses ? [listedNote(addresses)] : []),
    ...(password ? passwordFilters(password, judge ? "before-judge" : "last") : []),
    ...(judge ? [judgeFilter(judge, clusterOf, { any_of: true })] : []),
  ],
  describe({ addresses, password, judge }): Phrase {
    const ways = [
      addresses && addressGuard.describe(addresses),
      password && basicAuthGuard.describe(password),
      judge && authRequestGuard.describe(judge),
    ];
    return joined(["any of:", joined(ways, ", or ")], " ");
  },
  judge({ addresses, password, judge }, request): Judgement {
    const listed = addresses && addressGuard.judge(addresses, request);
    if (listed && listed.verdict !== "refuses") return listed;
    return judge || !password ? { verdict: "unknown" } : basicAuthGuard.judge(password, request);
  },
};
