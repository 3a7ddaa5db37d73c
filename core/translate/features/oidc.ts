import { createHmac } from "node:crypto";
import * as z from "zod";
import { namespaceOf, objectKey } from "../../common/kube-object.ts";
import { hiding, joined, type Phrase } from "../../common/phrases.ts";
import { checkedFields, isProblem, type Problem, summarize, unsupported } from "../../common/problem.ts";
import type { Handling, HttpEntry } from "../model/http.ts";
import type { Judgement, RequestFacts } from "../model/messages.ts";
import { asksService } from "../routing/guards.ts";
import { keyRef, type Scope, textAt } from "../snapshot/scope.ts";
import { filterSecret } from "../xds/secrets.ts";
import { authorization } from "./authorization.ts";
import { identityHeader } from "./credentials.ts";
import { feature, narrowestWins } from "./feature.ts";
import { claimToHeader } from "./jwt.ts";
import { asksForPage, cookiePrefix, type SignIn, sessionSteps, signInSteps } from "./oidc-filters.ts";
import { PLAIN_PATH, pathsAmong, pathsUnder } from "./oidc-paths.ts";
import { providerSchema, REQUIRED, resolveProvider } from "./oidc-provider.ts";
import { tokenKeysText } from "./token-keys.ts";

const path = z.string().min(1).max(256);

const schema = z
  .strictObject({
    ...providerSchema.shape,
    clientId: z.string().min(1).max(256).describe("The client's id at the provider. Required."),
    clientSecret: keyRef.describe("The Secret with the client's secret, by default under `client-secret`. Required."),
    clientAuthentication: z
      .enum(["Basic", "Post"])
      .describe("Whether the client's secret goes in a header (`Basic`, the default) or in the body."),
    sessionKey: keyRef.describe(
      "A Secret with 32 or more random characters, by default under `session-key`, that protect the cookies. The default is the client's secret.",
    ),
    scopes: z.array(z.string().min(1).max(256)).max(32).describe("What to ask for beside `openid`."),
    refresh: z.boolean().describe("Whether a refresh token renews an expired session. The default is true."),
    callbackPath: path.describe("Where the provider sends a browser back. The default is `PREFIX/oauth2/callback`."),
    signOutPath: path.describe("A request for it ends the session. The default is `PREFIX/oauth2/sign-out`."),
    forwardToken: z.enum(["Access", "ID"]).describe("The token that the backend gets as `Authorization: Bearer`."),
    claimsToHeaders: z
      .array(claimToHeader)
      .max(16)
      .describe("Claims of the ID token that the backend gets as headers."),
    enabled: z.boolean().describe("If false, nobody has to sign in. This lifts a wider policy's."),
  })
  .partial()
  .describe("Users must sign in at an OpenID Connect provider.");
type Spec = z.output<typeof schema>;

interface Oidc {
  /** Absent where a wider policy's is lifted. */
  signIn?: SignIn;
}

export const oidc = feature({
  field: "oidc",
  schema,
  whenInvalid: "close",
  identifies: true,
  merge: narrowestWins,
  resolve(spec, scope): Oidc | Problem {
    if (spec.enabled === false) return {};
    const signIn = resolveSignIn(spec, scope);
    return isProblem(signIn) ? signIn : { signIn };
  },
  upstreams: ({ signIn }) =>
    signIn ? [signIn.token, signIn.keys].flatMap((each) => ("upstream" in each ? each.upstream : [])) : [],
  secrets: ({ signIn }) => (signIn ? [signIn.clientSecret, signIn.sessionKey] : []),
  identityHeaders: ({ signIn }) => signIn?.claimsToHeaders.map(({ header }) => header) ?? [],
  fit({ signIn }, own, all): (entry: HttpEntry) => Oidc | Problem {
    if (!signIn) return () => ({});
    const guarded = own.filter((entry) => !leadsToHttps(entry));
    const paths = pathsAmong(guarded, all, signIn.chosen);
    const fitted = isProblem(paths) ? paths : { signIn: { ...signIn, paths } };
    return (entry) => (leadsToHttps(entry) ? {} : fitted);
  },
  envoy: {
    filters: {
      "sign-in": ({ signIn }, clusterOf) => (signIn ? signInSteps(signIn, clusterOf) : []),
      session: ({ signIn }, clusterOf) => (signIn ? sessionSteps(signIn, clusterOf) : []),
    },
  },
  describe: ({ signIn }) => ({ "sign-in": signIn && describeSignIn(signIn) }),
  judge: ({ signIn }, request) => (signIn ? judgeSignIn(signIn, request) : undefined),
});

/** Such a rule shows nothing, and a sign-in before it could run without TLS. But later checks need the claims. */
function leadsToHttps({ handling, policy = {} }: HttpEntry): boolean {
  const isAuthorized = Object.values(policy).some((each) => each.feature === authorization.field && each.restricts);
  const onlyRedirects = ({ action, guards }: Handling): boolean =>
    action.kind === "redirect" && action.scheme === "https" && !guards.some(asksService);
  return !isAuthorized && [handling].flat().every(onlyRedirects);
}

function resolveSignIn(spec: Spec, scope: Scope): SignIn | Problem {
  const { clientAuthentication = "Basic", refresh = true, forwardToken } = spec;
  const provider = resolveProvider(spec, scope);
  const client = checkedFields("spec.oidc", {
    clientId: spec.clientId === undefined ? REQUIRED : checkClientId(spec.clientId, clientAuthentication),
    clientSecret: spec.clientSecret ? secretAt(spec.clientSecret, "client-secret", 1, scope) : REQUIRED,
    sessionKey: spec.sessionKey && secretAt(spec.sessionKey, "session-key", 32, scope),
    scopes: checkScopes(spec.scopes ?? []),
    callbackPath: spec.callbackPath && checkPath(spec.callbackPath),
    signOutPath: spec.signOutPath && checkPath(spec.signOutPath),
    claimsToHeaders: checkClaimHeaders(spec.claimsToHeaders ?? []),
  });
  if (isProblem(provider)) return summarize([provider, client].filter(isProblem)) ?? provider;
  if (isProblem(client)) return client;
  const { clientId, clientSecret, sessionKey = clientSecret, scopes, claimsToHeaders } = client;
  const chosen = { callback: client.callbackPath, signOut: client.signOutPath };
  // The owner's name and not its uid, so that sessions outlive a restore from a backup.
  const identity = JSON.stringify([objectKey(scope.owner), provider.issuer, clientId]);
  // OAuth wants it escaped. Envoy escapes nothing in the header, and all but `%` in the body.
  const escaped =
    clientAuthentication === "Basic" ? encodeURIComponent(clientSecret.text) : clientSecret.text.replaceAll("%", "%25");
  return {
    identity,
    ...provider,
    clientId,
    clientSecret: filterSecret(escaped, clientSecret.uid),
    clientAuthentication,
    sessionKey: filterSecret(createHmac("sha256", sessionKey.text).update(identity).digest("hex"), sessionKey.uid),
    scopes,
    refresh,
    forwardToken,
    claimsToHeaders,
    chosen,
    paths: pathsUnder("", chosen),
  };
}

function checkClientId(id: string, authentication: SignIn["clientAuthentication"]): string | Problem {
  if (!/^[ -$&-~]+$/.test(id)) return unsupported('It can hold only ASCII characters other than "%".');
  if (authentication === "Post" || !/[:+]/.test(id)) return id;
  return unsupported('An id with ":" or "+" needs clientAuthentication: Post.');
}

function checkScopes(scopes: readonly string[]): string[] | Problem {
  const wrong = scopes.find((scope) => !/^[!#-[\]-~]+$/.test(scope));
  if (wrong === undefined) return [...new Set(["openid", ...scopes])];
  return unsupported(`${JSON.stringify(wrong)} is not one scope. List each by itself.`);
}

function checkPath(text: string): string | Problem {
  if (PLAIN_PATH.test(text)) return text;
  return unsupported('It must be a path below "/", of letters, digits, "-", ".", "_" and "~".');
}

function checkClaimHeaders(all: SignIn["claimsToHeaders"]): SignIn["claimsToHeaders"] | Problem {
  const problem = all.map(({ header }) => identityHeader(header)).find(isProblem);
  return problem ?? all.map(({ claim, header }) => ({ claim, header: header.toLowerCase() }));
}

/** Without the line break that `echo` and editors add. */
function secretAt(
  ref: z.output<typeof keyRef>,
  usualKey: string,
  least: number,
  scope: Scope,
): { text: string; uid: string } | Problem {
  const { name, key = usualKey } = ref;
  const text = textAt("Secret", { name, key }, scope);
  if (isProblem(text)) return text;
  const secret = text.trim();
  const uid = scope.index.get({ kind: "Secret", namespace: namespaceOf(scope.owner), name })?.metadata.uid ?? "";
  if (secret.length >= least && /^\P{Cc}{1,1024}$/u.test(secret)) return { text: secret, uid };
  return unsupported(`Key ${key} of Secret ${name} must hold one line of ${least} to 1024 characters.`);
}

function describeSignIn(signIn: SignIn): Phrase {
  const { issuer, clientId, scopes, paths, forwardToken, claimsToHeaders, token, keys } = signIn;
  const { clientSecret, sessionKey, clientAuthentication, authorizationUrl, endSessionUrl, signedOutUrl } = signIn;
  const untold = [
    clientSecret.text,
    sessionKey.text,
    clientAuthentication,
    authorizationUrl,
    endSessionUrl,
    signedOutUrl,
    token.url,
    token.upstream.tls,
  ];
  return joined([
    hiding(`at ${issuer} as client ${clientId}`, JSON.stringify(untold)),
    tokenKeysText(keys),
    `scopes ${scopes.join(" ")}`,
    `callback ${paths.callback}`,
    `sign-out ${paths.signOut}`,
    `cookies for ${paths.cookies}`,
    !signIn.refresh && "no refresh",
    forwardToken && `forwards the ${forwardToken === "ID" ? "ID" : "access"} token`,
    ...claimsToHeaders.map(({ claim, header }) => `claim ${claim} as ${header}`),
  ]);
}

function judgeSignIn(signIn: SignIn, request: RequestFacts): Judgement {
  const { callback, signOut } = signIn.paths;
  const refuses = (status: number, note: string): Judgement => ({ verdict: "refuses", status, note, isVerbatim: true });
  if (request.path === signOut) return refuses(302, "this path signs out");
  if (request.headers.get("cookie")?.some((cookies) => cookies.includes(cookiePrefix(signIn)))) {
    return { verdict: "unknown", note: "only the proxy can check the session's cookies" };
  }
  if (request.path === callback) return { verdict: "refuses", status: 401, note: "no sign-in was begun" };
  if (asksForPage(request)) return refuses(302, "it has no session, so it goes to the provider");
  return refuses(401, "it has no session, and asks for no page");
}
