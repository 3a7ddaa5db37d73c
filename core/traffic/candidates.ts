import { memoize } from "../common/collections.ts";
import { shortText } from "../common/phrases.ts";
import type { HttpEntry, HttpMatch, RequestTest, ValueMatch } from "../translate/model/http.ts";
import type { HttpListener } from "../translate/model/listeners.ts";
import { withPlainSpellings } from "../translate/routing/spellings.ts";
import { headerOfVariable } from "../translate/routing/templates.ts";
import { conditionText, testText } from "./match-words.ts";
import { Matcher, takesHost, takesPath } from "./matcher.ts";
import { matchesWhole } from "./patterns.ts";
import { clientScheme, type HttpRequest } from "./request.ts";
import { variableValue } from "./variables.ts";

/** An entry for the request's host, and how the request fares against it. */
export interface Candidate {
  entry: HttpEntry;
  hostname: string;
  hasPath: boolean;
  /** Looked at only if it has the path. */
  unmet: string[];
}

const matcherOf = memoize(
  ({ entries }: HttpListener) =>
    new Matcher(
      (hostname) => withPlainSpellings(entries.get(hostname) ?? []),
      ({ match }) => match,
    ),
);

/** The entry that gets the request. */
export function winnerOn(listener: HttpListener, request: HttpRequest): Candidate | undefined {
  const wanted = { path: { kind: "exact", value: request.path } } as const;
  const found = matcherOf(listener).winner(
    request.host,
    wanted,
    ({ match }) => unmetConditions(match, request).length === 0,
  );
  return found && { entry: found.rule, hostname: found.hostname, hasPath: true, unmet: [] };
}

/** In the order of the host's virtual host, but with the entries that it leaves out because they can never win. */
export function candidatesOn(listener: HttpListener, request: HttpRequest): Candidate[] {
  const path = { kind: "exact", value: request.path } as const;
  return matcherOf(listener)
    .groupsFor(request.host)
    .flatMap(({ hostname, rules }) =>
      rules.map((entry) => {
        const hasPath = takesPath(entry.match.path, path);
        return { entry, hostname, hasPath, unmet: hasPath ? unmetConditions(entry.match, request) : [] };
      }),
    );
}

export function isMatch({ hasPath, unmet }: Candidate): boolean {
  return hasPath && unmet.length === 0;
}

/** Any one value of a repeated header will do. */
export function valueMatches({ kind, value }: ValueMatch, found: readonly string[] = []): boolean {
  return found.some((each) => (kind === "exact" ? each === value : matchesWhole(value, each)));
}

/** The proxy tests a repeated header once for each value, and the path as rules see it. */
function passes({ variable, pattern, isNegated = false }: RequestTest, request: HttpRequest): boolean {
  const value = variableValue(variable, { ...request, sentPath: request.path }) ?? "";
  const header = variable === "http_cookie" ? undefined : headerOfVariable(variable);
  const values = header ? (request.headers.get(header) ?? []) : [value];
  return values.some((each) => matchesWhole(pattern, each)) !== isNegated;
}

/** Each condition besides the path that the request fails, in words. */
function unmetConditions(match: HttpMatch, request: HttpRequest): string[] {
  const { method, headers, query, oneLabelOf, insecure, tests = [] } = match;
  const unmet = (what: "header" | "query", wanted: ValueMatch, found: readonly string[] | undefined): string[] =>
    valueMatches(wanted, found)
      ? []
      : [`needs ${shortText(conditionText(what, wanted))}, which ${found === undefined ? "is absent" : "differs"}`];
  return [
    ...(method && method !== request.method ? [`needs method ${method}`] : []),
    ...headers.flatMap((header) => unmet("header", header, request.headers.get(header.name.toLowerCase()))),
    ...query.flatMap((parameter) => unmet("query", parameter, firstValue(request.query, parameter.name))),
    ...tests.flatMap((test) => (passes(test, request) ? [] : `needs ${shortText(testText(test))}`)),
    ...(takesHost(match, request.host) ? [] : [`an Ingress's ${oneLabelOf} stands for one label only`]),
    ...(insecure && clientScheme(request) === "https" ? ["takes only requests without TLS"] : []),
  ];
}

/** Neither names nor values are decoded. */
function firstValue(query: string, name: string): [string] | undefined {
  const parameters = query.slice(1).split("&");
  const first = parameters.find((each) => each.split("=", 1)[0] === name);
  return first === undefined ? undefined : [first.slice(name.length + 1)];
}
