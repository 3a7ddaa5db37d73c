import { memoize } from "../../../../../common/collections.ts";
import type { Location } from "./program.ts";

/** Exact ones, then prefixes from the longest, then regular expressions in their order. */
const inOrder = memoize((locations: readonly Location[]) => ({
  exact: locations.filter(({ modifier }) => modifier === "="),
  prefixes: locations
    .filter(({ modifier }) => modifier === "" || modifier === "^~")
    .sort((a, b) => b.text.length - a.text.length),
  patterns: locations.filter(({ modifier }) => modifier === "~"),
}));

export interface Choice {
  /** From the outermost. */
  readonly chain: readonly Location[];
  /** No regular expression further out can take the request away. */
  readonly isFinal: boolean;
  /** The path lacks only the slash at the end of a location that proxies, so nginx redirects it there. */
  readonly lacksSlash?: boolean;
}

export interface Chooser {
  takes(location: Location): boolean;
  isWithoutSlash(location: Location): boolean;
}

/** As `ngx_http_core_find_location` chooses. */
export function chooseLocation(locations: readonly Location[], chooser: Chooser): Choice {
  const { exact, prefixes, patterns } = inOrder(locations);
  const within = (location: Location): Choice => {
    const inner = chooseLocation(location.block.locations, chooser);
    return { ...inner, chain: [location, ...inner.chain] };
  };
  const equal = exact.find(chooser.takes);
  if (equal) return { ...within(equal), isFinal: true };
  const slashed = [...exact, ...prefixes].find(
    (each) =>
      each.block.proxyPass &&
      /.\/$/.test(each.text) &&
      !prefixes.some(({ text }) => `${text}/` === each.text) &&
      chooser.isWithoutSlash(each),
  );
  if (slashed) return { chain: [slashed], isFinal: true, lacksSlash: true };
  const longest = prefixes.find(chooser.takes);
  const remembered = longest ? within(longest) : { chain: [], isFinal: false };
  const pattern = remembered.isFinal || longest?.modifier === "^~" ? undefined : patterns.find(chooser.takes);
  return pattern ? { ...within(pattern), isFinal: true } : remembered;
}
