import { RE2JS } from "re2js";
import * as z from "zod";
import { memoize } from "../../common/collections.ts";
import { toBytes } from "../../common/regex.ts";
import { searchedPattern } from "../profile/controller-wide.ts";
import { anyOf, headerMatches, not } from "../xds/matchers.ts";
import type { Json } from "../xds/messages.ts";
import { feature, narrowestWins } from "./feature.ts";

/** By a header's name in lower case: entries of an nginx `map`, which the profile's schema has checked. */
type Blocked = Record<string, string[]>;

const compiled = memoize((entries: readonly string[]) => RE2JS.compile(toBytes(searchedPattern(entries))));
const finds = (entries: readonly string[], value: string): boolean => compiled(entries).matcher(toBytes(value)).find();

function predicates(header: string, entries: readonly string[]): Json[] {
  const found = headerMatches(header, String.raw`\C*${searchedPattern(entries)}\C*`);
  // To nginx, a header that is missing is empty.
  return finds(entries, "") ? [found, not(headerMatches(header, String.raw`\C+`))] : [found];
}

/** No policy has this field: it comes from a class's settings for Ingresses. */
export const blockedClients = feature({
  field: "blockedClients",
  schema: z.record(z.string(), z.array(z.string())),
  whenInvalid: "ignore",
  merge: narrowestWins,
  resolve: (blocked): Blocked => blocked,
  // It is the same for every path.
  mayBeAvoided: true,
  envoy: {
    refusal(blocked) {
      const [first, ...rest] = Object.entries(blocked).flatMap(([header, entries]) => predicates(header, entries));
      return first && { when: rest.length > 0 ? anyOf(first, ...rest) : first, status: 403 };
    },
  },
  describe: (blocked) =>
    Object.fromEntries(
      Object.entries(blocked).map(([header, entries]) => [`blocked by ${header}`, entries.join(", ")]),
    ),
  judge(blocked, { headers }) {
    const [header] =
      Object.entries(blocked).find(([name, entries]) => finds(entries, headers.get(name)?.join(",") ?? "")) ?? [];
    return header ? { verdict: "refuses", status: 403, note: `its ${header} is blocked` } : { verdict: "passes" };
  },
});
