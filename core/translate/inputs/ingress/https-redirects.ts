import { RE2JS } from "re2js";
import type { HttpEntry, PathMatch } from "../../model/http.ts";
import { ACME_PATH } from "../../routing/patterns.ts";
import { byPrecedence } from "../../routing/precedence.ts";
import { HTTPS_PORT } from "./own-proxy.ts";

/** The twin that goes before an entry, and takes its requests that came without TLS. */
export function redirectToHttps(
  { policy: _policy, ...entry }: HttpEntry,
  port: number,
  dropsSlash = false,
): HttpEntry[] {
  if (entry.match.path.value.replaceAll("\\", "").startsWith(ACME_PATH)) return [];
  const action = { kind: "redirect", status: 308, scheme: "https", ...(port !== HTTPS_PORT && { port }) } as const;
  const twin = {
    ...entry,
    match: { ...entry.match, insecure: true },
    handling: { action, changes: {}, guards: [] },
  } as const;
  return dropsSlash ? [withoutSlash(twin, port), twin] : [twin];
}

/** For the URLs that end in a slash. */
function withoutSlash(twin: HttpEntry, port: number): HttpEntry {
  const ofPort = port === HTTPS_PORT ? [] : [`:${port}`];
  const location = ["https://", { variable: "host" }, ...ofPort, { variable: "capture_1" }] as const;
  const captures = [{ variable: "request_uri", pattern: "(.*)/" }] as const;
  return {
    ...twin,
    match: { ...twin.match, tests: captures },
    handling: { action: { kind: "respond", status: 308, location }, captures, changes: {}, guards: [] },
  };
}

/** Of one host's entries, a copy of the one that a redirect keeps ACME challenges from, for just those. */
export function acmeExemption(entries: readonly HttpEntry[]): HttpEntry | undefined {
  if (!entries.some(({ match }) => match.insecure)) return undefined;
  const [first, twin] = entries
    .filter(
      ({ match }) => match.headers.length === 0 && !(match.insecure && match.tests) && coversChallenges(match.path),
    )
    .sort(byPrecedence);
  if (!first?.match.insecure || !twin) return undefined;
  return {
    ...twin,
    seniority: `~${twin.seniority}`,
    match: { ...first.match, path: { kind: "prefix", value: ACME_PATH } },
  };
}

function coversChallenges({ kind, value }: PathMatch): boolean {
  const path = `${ACME_PATH}/token`;
  if (kind === "start-regex") return RE2JS.compile(value, RE2JS.CASE_INSENSITIVE).matcher(path).lookingAt();
  return kind === "prefix" && (value === "/" || path.startsWith(`${value}/`));
}
