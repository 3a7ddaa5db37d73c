import { sortedBy } from "../../common/collections.ts";
import { Problem } from "../../common/problem.ts";
import type { HttpEntry, HttpMatch, PathMatch } from "../model/http.ts";
import { matchesPath } from "../routing/patterns.ts";
import { byPrecedence } from "../routing/precedence.ts";

// A sign-in adds no rule, so it can take nobody's path. Its own paths have to lie within the rules that it guards.

export interface SignInPaths {
  callback: string;
  signOut: string;
  /** The path of the session's cookies, which keeps them from the host's other backends. */
  cookies: string;
}

/** The paths that a policy names. */
export interface ChosenPaths {
  callback?: string | undefined;
  signOut?: string | undefined;
}

/** Segments that need no escape in a URL, a cookie or one of Envoy's formats, and that nothing normalises. */
const SEGMENTS = String.raw`(?:/(?!\.+(?:/|$))[\w.~-]+)`;
export const PLAIN_PATH = new RegExp(`^${SEGMENTS}+/?$`);
const PLAIN_START = new RegExp(`^${SEGMENTS}*(?=/|$)`);
const LITERAL_START = /^\^?((?:\/[\w-]+)*)/;

/** Each try looks at all of a host's rules. */
const MAX_TRIES = 8;

export function pathsUnder(base: string, chosen: ChosenPaths): SignInPaths {
  const { callback = `${base}/oauth2/callback`, signOut = `${base}/oauth2/sign-out` } = chosen;
  return { callback, signOut, cookies: "/" };
}

/** Under the shortest prefix of `own` at which a browser reaches them. `all` has the host's other entries too. */
export function pathsAmong(
  own: readonly HttpEntry[],
  all: readonly HttpEntry[],
  chosen: ChosenPaths,
): SignInPaths | Problem {
  const isOwn = new Set<HttpEntry | undefined>(own);
  const takerOf = (path: string): HttpEntry | undefined =>
    all.filter(({ match }) => takes(match, path)).sort(byPrecedence)[0];
  const strayOf = ({ callback, signOut }: SignInPaths): string | undefined =>
    [callback, signOut].find((path) => !isOwn.has(takerOf(path)));

  const bases = sortedBy(new Set(own.flatMap(({ match }) => baseOf(match.path) ?? [])), String);
  const tries = [...bases.sort((a, b) => a.length - b.length).slice(0, MAX_TRIES), ""];
  const paths = tries.map((base) => pathsUnder(base, chosen)).find((each) => !strayOf(each));
  if (paths && paths.callback === paths.signOut) {
    return new Problem("UnreachablePath", `oidc: ${paths.callback} cannot be both the callback and the sign-out path.`);
  }
  if (paths) {
    const guarded = own.map(({ match: { path } }) =>
      path.kind === "exact" || path.kind === "prefix" ? path.value : "/",
    );
    return { ...paths, cookies: commonPath([...guarded, paths.callback, paths.signOut]) };
  }
  const stray = strayOf(pathsUnder(tries[0] ?? "", chosen)) ?? "";
  const taker = takerOf(stray)?.source;
  const cause = taker ? `goes to a rule of ${taker} that is not under this sign-in` : "matches no rule";
  return new Problem(
    "UnreachablePath",
    `oidc: Nobody could sign in or out, as GET ${stray} ${cause}. So the guarded rules of ${own[0]?.source} on that host answer 500. Give one of them a match for that path, or set callbackPath and signOutPath to paths that they match.`,
  );
}

function baseOf({ kind, value }: PathMatch): string | undefined {
  if (kind === "exact") return undefined;
  if (kind !== "prefix") return LITERAL_START.exec(value)?.[1];
  // A rule for `/oauth2` is there for these paths.
  return PLAIN_START.exec(value)?.[0].replace(/\/oauth2$/, "");
}

/** Whether it takes whatever a browser sends for the path. */
function takes(match: HttpMatch, path: string): boolean {
  const { method = "GET", headers, query, insecure } = match;
  return method === "GET" && headers.length + query.length === 0 && !insecure && matchesPath(match.path, path);
}

function commonPath(paths: readonly string[]): string {
  const [first = [], ...rest] = paths.map((path) => (PLAIN_START.exec(path)?.[0] ?? "").split("/"));
  const end = first.findIndex((segment, index) => rest.some((other) => other[index] !== segment));
  return first.slice(0, end < 0 ? undefined : end).join("/") || "/";
}
