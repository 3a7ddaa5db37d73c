import { looksSecret } from "../../common/redaction.ts";
import { quoteRegex } from "../../common/regex.ts";
import { addressGuard, sourcePredicates } from "../guards/addresses.ts";
import type { Cidr } from "../model/guards.ts";
import type { Judgement, RequestFacts } from "../model/messages.ts";
import { claimPath } from "../values/claims.ts";
import { CLAIMS_KEY, JWT_METADATA } from "../xds/identity.ts";
import { allOf, anyOf, firstOf, headerIs, headerMatches } from "../xds/matchers.ts";
import { type Json, typed } from "../xds/messages.ts";

// What the rules of `authorization` do with a request: in Envoy, and for `explain`.

interface Condition {
  name: string;
  values: string[];
}

/** An empty list asks nothing. Names of headers are in lower case. */
export interface AccessRule {
  name: string | undefined;
  allows: boolean;
  claims: Condition[];
  scopes: string[];
  headers: Condition[];
  methods: string[];
  addresses: Cidr[];
}

export interface AccessRules {
  rules: AccessRule[];
  allowsRest: boolean;
}

const SCOPE_CLAIMS = ["scope", "scp"];
const ANY_REQUEST = headerMatches(":method", ".*");

export function rulesFilter({ rules, allowsRest }: AccessRules): Json {
  const matchers = rules.map((rule, index) => ({
    predicate: predicateOf(rule),
    on_match: decision(`rule-${index + 1}`, rule.allows),
  }));
  const matcher = { ...(rules.length > 0 && firstOf(...matchers)), on_no_match: decision("default", allowsRest) };
  return typed("filters.http.rbac.v3.RBAC", { matcher });
}

function decision(name: string, allows: boolean): Json {
  const action = allows ? "ALLOW" : "DENY";
  return {
    action: { name, typed_config: { "@type": "type.googleapis.com/envoy.config.rbac.v3.Action", name, action } },
  };
}

function predicateOf({ allows, claims, scopes, headers, methods, addresses }: AccessRule): Json {
  const all = [
    ...(methods.length > 0 ? [headerMatches(":method", alternatives(methods))] : []),
    ...(addresses.length > 0 ? sourcePredicates({ kind: "addresses", allow: addresses }) : []),
    ...headers.map((header) => headerPredicate(header, allows)),
    ...claims.map(({ name, values }) => claimMeets(claimPath(name), values.flatMap(valueMatchers))),
    ...scopes.map(hasScope),
  ];
  return all.length > 1 ? allOf(...all) : (all[0] ?? ANY_REQUEST);
}

const alternatives = (texts: readonly string[]): string => `(?:${texts.map(quoteRegex).join("|")})`;

/** A request finds its route whatever the case and the port of its Host, so neither may get it past a rule. */
const hostPattern = (hosts: readonly string[]): string => String.raw`${alternatives(hosts)}\.?(?::\d*)?`;

/** Envoy joins a repeated header with commas. A second value must neither earn an allowance nor escape a denial. */
function headerPredicate({ name, values }: Condition, allows: boolean): Json {
  if (name === "host") return headerMatches(":authority", `(?i)${hostPattern(values)}`);
  if (allows && values.length === 1) return headerIs(name, { exact: values[0] });
  const any = alternatives(values);
  return headerMatches(name, allows ? any : String.raw`(?:\C*,[ \t]*)?${any}(?:[ \t]*,\C*)?`);
}

/** A policy's values are text, and a claim such as `email_verified` is not. */
function valueMatchers(text: string): Json[] {
  const number = Number(text);
  return [
    { string_match: { exact: text } },
    ...(text === "true" || text === "false" ? [{ bool_match: text === "true" }] : []),
    ...(Number.isSafeInteger(number) && String(number) === text ? [{ double_match: { exact: number } }] : []),
  ];
}

function hasScope(scope: string): Json {
  const amongWords = { string_match: { safe_regex: { regex: String.raw`(?:\C* )?${quoteRegex(scope)}(?: \C*)?` } } };
  return anyOf(...SCOPE_CLAIMS.map((name) => claimMeets([name], [amongWords])));
}

/** The claim, or one of its members, meets any of the matchers. A missing claim meets none. */
function claimMeets(path: readonly string[], matchers: readonly Json[]): Json {
  const input = typed("matching.common_inputs.network.v3.DynamicMetadataInput", {
    filter: JWT_METADATA,
    path: [CLAIMS_KEY, ...path].map((key) => ({ key })),
  });
  const value_matchers = matchers.flatMap((matcher) => [matcher, { list_match: { one_of: matcher } }]);
  const matcher = typed("matching.input_matchers.metadata.v3.Metadata", { value: { or_match: { value_matchers } } });
  return {
    single_predicate: {
      input: { name: "claim", typed_config: input },
      custom_match: { name: "values", typed_config: matcher },
    },
  };
}

/** Nothing where it cannot be told. */
type Truth = boolean | undefined;

/** It is sure of an answer if every rule that could be the first to match gives the same. */
export function judgeRules({ rules, allowsRest }: AccessRules, request: RequestFacts): Judgement {
  const possible: { allows: boolean; label: string }[] = [];
  const isDecided = rules.some((rule, index) => {
    const truth = matches(rule, request);
    if (truth !== false) possible.push({ allows: rule.allows, label: `rule ${rule.name ?? index + 1}` });
    return truth;
  });
  if (!isDecided) possible.push({ allows: allowsRest, label: "the default" });
  const note = `${possible.map(({ label }) => label).join(" or ")} decides`;
  if (possible.every(({ allows }) => !allows)) return { verdict: "refuses", status: 403, note };
  return { verdict: possible.every(({ allows }) => allows) ? "passes" : "unknown", note };
}

function matches({ allows, claims, scopes, headers, methods, addresses }: AccessRule, request: RequestFacts): Truth {
  const all = [
    methods.length === 0 || methods.includes(request.method),
    addresses.length === 0 || isFrom(addresses, request),
    ...headers.map((header) => hasHeader(header, allows, request)),
    claims.length + scopes.length === 0 || (request.identityHeaders ? undefined : false),
  ];
  if (all.includes(false)) return false;
  return all.includes(undefined) ? undefined : true;
}

function isFrom(allow: Cidr[], request: RequestFacts): Truth {
  const { verdict } = addressGuard.judge({ kind: "addresses", allow }, request);
  return verdict === "unknown" ? undefined : verdict === "passes";
}

function hasHeader({ name, values }: Condition, allows: boolean, { headers, identityHeaders }: RequestFacts): Truth {
  if (identityHeaders?.includes(name)) return undefined;
  const sent = headers.get(name)?.join(",");
  if (sent === undefined) return false;
  // Whoever may ask could otherwise guess a credential past every rate limit.
  if (looksSecret(name)) return undefined;
  if (name === "host") return new RegExp(`^${hostPattern(values)}$`, "i").test(sent);
  if (allows) return values.includes(sent);
  return new RegExp(String.raw`(?:^|,[ \t]*)${alternatives(values)}(?:[ \t]*,|$)`).test(sent);
}
