import * as z from "zod";
import { inField, isProblem, type Problem, summarize } from "../../common/problem.ts";
import { addressFilter, addressGuard, rangesText } from "../guards/addresses.ts";
import type { AddressGuard } from "../model/guards.ts";
import { parseCidrs } from "../values/ranges.ts";
import { feature, narrowestWinsByField } from "./feature.ts";

type Lists = Omit<AddressGuard, "kind">;

const ranges = z.array(z.string().max(64)).max(4096);

const restricts = ({ allow, deny = [] }: Lists): boolean => allow !== undefined || deny.length > 0;
const guardOf = ({ allow, deny }: Lists): AddressGuard => ({ kind: "addresses", allow, deny });

export const addresses = feature({
  field: "addresses",
  schema: z
    .strictObject({
      allow: ranges.describe("IP addresses or CIDR ranges. Every other client gets 403."),
      deny: ranges.describe("IP addresses or CIDR ranges that get 403, even if they are allowed."),
    })
    .partial()
    .describe("Which clients may send requests. A Gateway's lists apply as well as a route's."),
  whenInvalid: "close",
  merge: { ...narrowestWinsByField, guardsListener: (lists: Lists) => (restricts(lists) ? guardOf(lists) : undefined) },
  resolve(spec): Lists | Problem {
    const allow = spec.allow && inField("spec.addresses.allow", parseCidrs(spec.allow));
    const deny = spec.deny && inField("spec.addresses.deny", parseCidrs(spec.deny));
    if (isProblem(allow)) return summarize([allow, deny].filter(isProblem)) ?? allow;
    return isProblem(deny) ? deny : { allow, deny };
  },
  envoy: {
    filters: { access: (lists) => (restricts(lists) ? [addressFilter(guardOf(lists))] : []) },
  },
  describe: ({ allow, deny = [] }) => ({
    "allowed clients": allow && rangesText(allow),
    "denied clients": deny.length > 0 && rangesText(deny),
  }),
  judge: (lists, request) => (restricts(lists) ? addressGuard.judge(guardOf(lists), request) : undefined),
});
