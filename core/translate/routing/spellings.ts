import { sortedBy, uniqueBy } from "../../common/collections.ts";
import { decodeEscapes, mergeSlashes } from "../../common/paths.ts";
import { isProblem } from "../../common/problem.ts";
import { quoteRegex } from "../../common/regex.ts";
import type { Guard } from "../model/guards.ts";
import type { Handling, HttpAction, HttpEntry, PathMatch } from "../model/http.ts";
import { pathMatch } from "../values/paths.ts";
import { asksService } from "./guards.ts";
import { hasBackend, isSplit } from "./handling.ts";
import { byPrecedence } from "./precedence.ts";
import { preflightTwins } from "./preflights.ts";
import { variablesIn } from "./templates.ts";

// A backend may take one path for another: it can decode `%2F`, or drop `;v=1`. Each path that a request could be taken
// for is one of its readings. A request goes to the rule that guards any of its readings.

/** A path with more readings than this, beside itself, is refused where rules are guarded differently. */
export const MAX_READINGS = 8;

/** The guard of a rule that lets every request through to a backend. */
export const UNGUARDED = 0;
/** The guard of a rule that answers by itself, and so lets none through. */
export const ANSWERS = -1;

/** How much the spelling of a path matters among one host's entries. */
export interface PathSensitivity {
  /** Rules, rewrites or an authorization service look at the path. */
  matters: boolean;
  /** Only where the path chooses between guards. Entries that are guarded alike have the same number. */
  guards?: ReadonlyMap<HttpEntry, number>;
}

export function pathSensitivity(entries: readonly HttpEntry[], ofListener: readonly Guard[]): PathSensitivity {
  if (entries.every(takesEveryPath)) return { matters: ofListener.some(asksService) || entries.some(readsPath) };
  const redirected = new Set(entries.flatMap(({ name, match }) => (match.insecure ? name : [])));
  const numbers = new Map([["", UNGUARDED]]);
  const kinds = new Set<string>();
  const guards = new Map<HttpEntry, number>();
  for (const entry of entries) {
    const checks = pathChecksOf(entry);
    const guard = checks === undefined ? ANSWERS : (numbers.get(checks) ?? numbers.size);
    if (checks !== undefined) numbers.set(checks, guard);
    guards.set(entry, guard);
    // Redirects to HTTPS make no difference between paths as long as every rule has one.
    if (!entry.match.insecure) kinds.add(`${guard} ${redirected.has(entry.name)}`);
  }
  return kinds.size > 1 ? { matters: true, guards } : { matters: true };
}

function takesEveryPath({ match: { path, tests } }: HttpEntry): boolean {
  return path.kind === "prefix" && path.value === "/" && !tests?.some(({ variable }) => variable.endsWith("uri"));
}

function readsPath(entry: HttpEntry): boolean {
  return (
    rewritesPath(entry) || [entry.handling].flat().some(({ guards, captures }) => captures || guards.some(asksService))
  );
}

export function rewritesPath({ handling }: HttpEntry): boolean {
  const rewrites = ({ action }: Handling): boolean => action.kind !== "respond" && action.path !== undefined;
  return isSplit(handling) ? handling.some(rewrites) : rewrites(handling);
}

/** What a request must pass on its way to a backend, as text to compare: empty if it is unguarded. Nothing if it can reach none. */
export function checksOf({ handling, policy = {} }: HttpEntry): string | undefined {
  const parts: Handling[] = [handling].flat();
  if (!parts.some(({ action }) => hasBackend(action) || movesWithinHost(action))) return undefined;
  const settings = Object.values(policy).filter(({ restricts }) => restricts !== undefined);
  if (settings.every(({ restricts }) => !restricts) && parts.every(({ guards }) => guards.length === 0)) return "";
  const values = sortedBy(settings, ({ path }) => path).map(({ path, value }) => [path, value]);
  return JSON.stringify([values, parts.map(({ guards }) => guards)]);
}

/** What no other spelling of the entry's paths may get past. */
export function pathChecksOf(entry: HttpEntry): string | undefined {
  const checks = checksOf(entry);
  return checks === undefined ? undefined : checks + (entry.divertsTo ?? "");
}

/** Such a redirect guards nothing, and it could lead to another spelling of its own path. */
function movesWithinHost(action: HttpAction): boolean {
  if (action.kind === "redirect") return action.path !== undefined && action.hostname === undefined;
  const parts = action.kind === "respond" ? (action.location ?? []) : [];
  const variables = variablesIn(parts);
  return variables.some((name) => name.endsWith("host")) && !variables.includes("request_uri");
}

/** In order of precedence. Readings have their escapes in one form, so a guarded path is also matched in that form. */
export function withPlainSpellings(entries: readonly HttpEntry[]): HttpEntry[] {
  const twins = entries.flatMap((entry): HttpEntry[] => {
    const { match } = entry;
    if (!/%|\/\//.test(match.path.value) || checksOf(entry) === "") return [];
    const path = pathMatch(match.path.kind, plainSpelling(match.path));
    if (isProblem(path) || path.value === match.path.value) return [];
    return [{ ...entry, seniority: `~${entry.seniority}`, match: { ...match, path } }];
  });
  return entries.concat(twins, entries.flatMap(preflightTwins)).sort(byPrecedence);
}

function plainSpelling({ kind, value }: PathMatch): string {
  const plain = (text: string): string => withSlashes(plainEscapes(text));
  if (kind === "exact" || kind === "prefix") return mergeSlashes(plain(value));
  return value.replace(/%[\da-f]{2}/gi, (escaped) => quoteRegex(plain(escaped)));
}

/** Whether some reading of a path has a `..` segment, by which it could leave its rule. */
export function climbs(path: string): boolean {
  return /(?:\/|%2f|%5c)(?:\.|%2e){2}(?:$|[/;]|%(?:2f|5c|3b|3f|23))/i.test(withoutControls(decodedTwice(path)));
}

/** For a path that the proxy has normalised, and that does not climb. `envoy/spellings.ts` does the same in Lua. */
export function readingsOf(path: string): string[] {
  let all = [path];
  const perhaps = (step: (path: string) => string): void => {
    all = uniqueBy([...all, ...all.map(step)], String);
  };
  perhaps(withoutParameters);
  // Whatever decodes a path and then parses or decodes it again has decoded its slashes too.
  perhaps(parsedAsUrl);
  perhaps((each) => withSlashes(decodedTwice(each)));
  all = all.map(plainEscapes);
  perhaps(withSlashes);
  perhaps((each) => each.replaceAll("%5C", "/"));
  perhaps(withoutParameters);
  // Libraries for file paths resolve `/a/.` to `/a`, and those for URLs to `/a/`.
  perhaps((each) => (each.endsWith("/.") ? tidy(each).replace(/(.)\/$/, "$1") : each));
  return uniqueBy(all.map(tidy), String).filter((each) => each !== path);
}

function tidy(path: string): string {
  return mergeSlashes(path.replace(/\/\.(?=\/|$)/g, "/"));
}

function withoutParameters(path: string): string {
  return path.replace(/;[^/]*/g, "");
}

/** Two slashes at the start make a host of the first segment. */
function parsedAsUrl(path: string): string {
  const cut = withoutControls(path).replace(/%(?:3f|23).*/i, "");
  return cut.replace(/%2f|%5c/gi, "/").replace(/^\/{2,}[^/]*\/?/, "/");
}

function withSlashes(path: string): string {
  return path.replace(/%2f/gi, "/");
}

/** A URL parser drops tabs and line breaks. */
function withoutControls(path: string): string {
  return path.replace(/%0[9ad]/gi, "");
}

function decodedTwice(path: string): string {
  return path.replace(/%25(?=[\da-f]{2})/gi, "%");
}

/** Decodes what a segment can hold as it is, and writes the other escapes in capitals. */
function plainEscapes(path: string): string {
  return decodeEscapes(path, /[\w\-.~!$&'()*+,;=:@[\]]/, (escaped) => escaped.toUpperCase());
}
