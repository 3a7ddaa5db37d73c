import * as z from "zod";
import { joined, type Phrase, spelled } from "../../common/phrases.ts";
import { inField, isProblem, isValid, type Problem, summarize, unsupported } from "../../common/problem.ts";
import type { Judgement, RequestFacts } from "../model/messages.ts";
import type { Scope } from "../snapshot/scope.ts";
import { claimName, tokenText } from "../values/claims.ts";
import { anySpelling } from "../xds/headers.ts";
import { claimHeaders, type TokenPlaces, type TokenProvider, verifyTokens } from "../xds/tokens.ts";
import { identityHeader } from "./credentials.ts";
import { feature, narrowestWins } from "./feature.ts";
import { resolveTokenKeys, tokenKeysSchema, tokenKeysText } from "./token-keys.ts";

export interface Jwt {
  providers: TokenProvider[];
  isOptional: boolean;
}

const CLOCK_SKEW_SECONDS = 60;
/** Envoy heeds a prefix's case, and clients that copy it from a token's type send the second. */
const BEARER = ["Bearer ", "bearer "].map((prefix) => ({ name: "authorization", prefix }));

const headerName = z.string().min(1).max(256);
const plainNames = z.array(z.string().regex(/^[\w.~-]{1,256}$/, "Must be letters, digits and . _ ~ -")).max(8);

const tokenHeader = z.strictObject({
  name: headerName.describe("The header's name."),
  prefix: z
    .string()
    .regex(/^[ -~]{0,64}$/, "Must be at most 64 printable ASCII characters")
    .optional()
    .describe("What comes before the token, with any space. It is `Bearer ` for Authorization, and else nothing."),
});

const tokenFrom = z
  .strictObject({
    headers: z.array(tokenHeader).max(8).describe("Headers that may hold the token."),
    cookies: plainNames.describe("Cookies that may hold the token."),
    queryParams: plainNames.describe("Query parameters that may hold the token."),
  })
  .partial()
  .describe("Where to look for the token, in place of `Authorization: Bearer`.");

export const claimToHeader = z.strictObject({
  claim: claimName,
  header: headerName.describe("The header that the backend gets. A client's own is removed, in any spelling."),
});

const provider = z.strictObject({
  name: z
    .string()
    .regex(/^[A-Za-z\d][\w.-]{0,62}$/, "Must be at most 63 letters, digits and . _ -")
    .describe("Tells it from the policy's other providers."),
  issuer: tokenText.optional().describe("The token's `iss` must be exactly this. Without it, any will do."),
  audiences: z.array(tokenText).max(16).optional().describe("Its `aud` must hold one. Without any, all will do."),
  keys: tokenKeysSchema,
  tokenFrom: tokenFrom.optional(),
  claimsToHeaders: z.array(claimToHeader).max(16).optional().describe("Claims that the backend gets as headers."),
  forwardToken: z.boolean().optional().describe("If false, the token's header or query parameter is removed."),
  clockSkewSeconds: z
    .int()
    .min(0)
    .max(3600)
    .optional()
    .describe(`The leeway for \`exp\` and \`nbf\`; ${CLOCK_SKEW_SECONDS} by default. Zero counts as 1.`),
});

export const jwt = feature({
  field: "jwt",
  schema: z
    .strictObject({
      providers: z.array(provider).max(8).describe("One must accept the token. An empty list lifts a wider policy's."),
      optional: z.boolean().optional().describe("If true, a request without a token passes. A bad token never does."),
    })
    .describe("Requests need a valid JSON Web Token, or they get 401."),
  whenInvalid: "close",
  identifies: true,
  merge: narrowestWins,
  resolve({ providers: specs, optional = false }, scope): Jwt | Problem {
    const repeated = specs.find(({ name }, index) => specs.findIndex((other) => other.name === name) < index);
    if (repeated) return unsupported(`spec.jwt.providers: Two are named ${repeated.name}.`);
    const resolved = specs.map((spec, index) => resolveProvider(spec, `spec.jwt.providers[${index}]`, scope));
    const providers = resolved.filter(isValid);
    return summarize(resolved.filter(isProblem)) ?? checkOverlap(providers) ?? { providers, isOptional: optional };
  },
  upstreams: ({ providers }) => providers.flatMap(({ keys }) => ("upstream" in keys ? keys.upstream : [])),
  identityHeaders: ({ providers }) => claimHeaders(providers),
  envoy: {
    filters: {
      token: ({ providers, isOptional }, clusterOf) =>
        providers.length > 0 ? verifyTokens(providers, isOptional, clusterOf) : [],
    },
  },
  describe: ({ providers, isOptional }) => ({
    [isOptional ? "optional token" : "token"]: joined(providers.map(providerText), "; or "),
  }),
  judge,
});

function resolveProvider(spec: z.output<typeof provider>, path: string, scope: Scope): TokenProvider | Problem {
  const { name, issuer, audiences = [], forwardToken = true, clockSkewSeconds = CLOCK_SKEW_SECONDS } = spec;
  const from = placesOf(spec.tokenFrom);
  const claimsToHeaders = (spec.claimsToHeaders ?? []).map(({ claim, header }) => ({
    claim,
    header: header.toLowerCase(),
  }));
  const problem =
    checkHeaders(
      `${path}.tokenFrom.headers`,
      from.headers.flatMap((header) => (header.name === "authorization" ? [] : header.name)),
    ) ??
    checkHeaders(
      `${path}.claimsToHeaders`,
      claimsToHeaders.map(({ header }) => header),
    );
  if (problem) return problem;
  const keys = resolveTokenKeys(spec.keys, `${path}.keys`, scope);
  if (isProblem(keys)) return keys;
  const skew = Math.max(1, clockSkewSeconds);
  return { name, issuer, audiences, keys, from, claimsToHeaders, forwardToken, clockSkewSeconds: skew };
}

function checkHeaders(path: string, names: readonly string[]): Problem | undefined {
  return inField(path, names.map(identityHeader).find(isProblem));
}

function placesOf({ headers = [], cookies = [], queryParams = [] }: z.output<typeof tokenFrom> = {}): TokenPlaces {
  if (headers.length + cookies.length + queryParams.length === 0) return { headers: BEARER, cookies, queryParams };
  const named = headers.flatMap(({ name: given, prefix }) => {
    const name = given.toLowerCase();
    const isBearer = name === "authorization" && (prefix ?? "Bearer ") === "Bearer ";
    return isBearer ? BEARER : { name, prefix: prefix ?? "" };
  });
  return { headers: named, cookies, queryParams };
}

/** A claim's header is removed before any token is looked for. */
function checkOverlap(providers: readonly TokenProvider[]): Problem | undefined {
  const read = providers.flatMap(({ from }) => from.headers.map(({ name }) => anySpelling(name)));
  const both = providers
    .flatMap((each) => each.claimsToHeaders)
    .find(({ header }) => read.includes(anySpelling(header)));
  return both && unsupported(`spec.jwt.providers: The header ${both.header} cannot carry both a token and a claim.`);
}

function providerText(each: TokenProvider): Phrase {
  const { name, issuer, audiences, keys, from, claimsToHeaders, forwardToken, clockSkewSeconds } = each;
  const places = [
    ...from.headers.map((header) => `header ${header.name}${header.prefix && ` after "${header.prefix}"`}`),
    ...from.cookies.map((cookie) => `cookie ${cookie}`),
    ...from.queryParams.map((parameter) => `query ${parameter}`),
  ];
  return joined([
    `${name} from ${issuer ?? "any issuer"} for ${audiences.join(",") || "any audience"}`,
    tokenKeysText(keys),
    spelled(from) !== spelled(placesOf()) && `in ${places.join(" or ")}`,
    ...claimsToHeaders.map(({ claim, header }) => `${claim} as ${header}`),
    !forwardToken && "not forwarded",
    clockSkewSeconds !== CLOCK_SKEW_SECONDS && `clock skew ${clockSkewSeconds} s`,
  ]);
}

/** The token is not tried, or whoever may ask could guess a symmetric key past every rate limit. */
function judge({ providers, isOptional }: Jwt, request: RequestFacts): Judgement | undefined {
  if (providers.length === 0) return undefined;
  if (providers.some(({ from }) => holdsToken(from, request))) {
    return { verdict: "unknown", note: "the token is not verified here" };
  }
  const note = "the request has no token";
  return isOptional ? { verdict: "passes", note } : { verdict: "refuses", status: 401, note };
}

function holdsToken(from: TokenPlaces, { headers, query }: RequestFacts): boolean {
  const hasPair = (pairs: readonly string[], names: readonly string[]): boolean =>
    pairs.some((pair) => names.includes(pair.replace(/=.*/s, "").trim()));
  return (
    from.headers.some(({ name, prefix }) => headers.get(name)?.join(",").includes(prefix)) ||
    hasPair(headers.get("cookie")?.join(";").split(";") ?? [], from.cookies) ||
    hasPair(query.slice(1).split("&"), from.queryParams)
  );
}
