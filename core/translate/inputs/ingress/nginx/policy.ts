import type { Problem } from "../../../../common/problem.ts";
import { addresses } from "../../../features/addresses.ts";
import { bodyLimit } from "../../../features/body-limit.ts";
import type { Cidr } from "../../../model/guards.ts";
import type { Policy } from "../../../model/policies.ts";
import { parseCidrs } from "../../../values/ranges.ts";
import { type Annotations, isNot, list, size } from "./annotations.ts";
import type { AnnotationRow } from "./row.ts";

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
    ...bodyLimit.of(annotations.optional("proxy-body-size", size)),
  };
}

function ranges(text: string): Cidr[] | Problem {
  const items = list(text);
  return items.length > 0 ? parseCidrs(items) : isNot(text, "a list of addresses");
}

export const POLICY_ROWS: AnnotationRow[] = [
  {
    names: ["allowlist-source-range", "whitelist-source-range"],
    support: "honoured",
    effect: "403 for all clients but those in these ranges.",
    differs:
      "A bad or empty list **closes**, as do two lists that differ. Behind a load balancer, set `clientAddress` in " +
      "the [profile](../profiles.md).",
  },
  {
    names: ["denylist-source-range"],
    support: "honoured",
    effect: "403 for these clients, even if they are allowed.",
    differs: "A bad list **closes**.",
  },
  {
    names: ["proxy-body-size"],
    support: "honoured",
    effect: "413 for a larger body. The default is 1m, and `0` is no limit.",
    differs:
      "An Ingress with none of these annotations has no limit. Bodies are streamed, so the backend may see the start " +
      "of a chunked one that is too large.",
  },
];
