import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";
import { afterAll } from "vitest";
import { loopbackAddress } from "./backends.ts";
import { service } from "./fixtures.ts";

/** It has characters that a Basic header must escape. */
export const CLIENT_SECRET = "s3cret+with%20odd:characters/0123456789";

export const secretOf = (name: string, values: Record<string, string>) => ({
  apiVersion: "v1",
  kind: "Secret",
  metadata: { name, namespace: "shop" },
  data: Object.fromEntries(Object.entries(values).map(([key, value]) => [key, btoa(value)])),
});

/**
 * Runs the `oidc-provider` package as the Service `login` until the file's tests end. Anyone may sign in to its client
 * `shop`, and the user `large` has a long list of groups. `origins` are where that client may be.
 */
export async function startProvider(origins: string[]) {
  const address = loopbackAddress();
  const issuer = `http://${address}:8080`;
  const settings = { tokenSeconds: 3600, groups: 300, omitsIdToken: false };
  const grants: string[] = [];
  const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });
  const provider = new Provider(issuer, {
    clients: [
      {
        client_id: "shop",
        client_secret: CLIENT_SECRET,
        grant_types: ["authorization_code", "refresh_token"],
        redirect_uris: origins.map((origin) => `${origin}/oauth2/callback`),
        post_logout_redirect_uris: origins.map((origin) => `${new URL(origin).origin}/bye`),
      },
    ],
    jwks: { keys: [key] },
    cookies: { keys: ["for tests"] },
    pkce: { required: () => true },
    claims: { openid: ["sub"], email: ["email"], groups: ["groups"] },
    conformIdTokenClaims: false,
    issueRefreshToken: () => true,
    findAccount: (_context, sub) => ({
      accountId: sub,
      claims: () => ({
        sub,
        email: `${sub}@example.test`,
        groups: Array.from({ length: sub === "large" ? settings.groups : 1 }, (_, at) => `the-team-of-${sub}-${at}`),
      }),
    }),
    ttl: {
      ...Object.fromEntries(["Grant", "Interaction", "RefreshToken", "Session"].map((kind) => [kind, 3600])),
      AccessToken: () => settings.tokenSeconds,
      IdToken: () => settings.tokenSeconds,
    },
    // The package's own pages load fonts from the internet.
    renderError: (context, { error }) => {
      context.body = error;
    },
    features: {
      devInteractions: { enabled: false },
      rpInitiatedLogout: {
        logoutSource: (context, fields) => {
          context.body = `${fields}<button form="op.logoutForm" name="logout" value="yes">Sign out</button>`;
        },
        postLogoutSuccessSource: (context) => {
          context.body = "Signed out";
        },
      },
    },
  });
  provider.use(async (context, next) => {
    await next();
    if (context.path !== "/token" || context.status !== 200) return;
    grants.push(context.oidc.params.grant_type);
    if (settings.omitsIdToken && grants.at(-1) === "refresh_token") context.body.id_token = undefined;
  });

  async function interact(request, response) {
    if (request.method === "GET") {
      response.setHeader("content-type", "text/html");
      return response.end('<form method="post"><input name="user"><button>Sign in</button></form>');
    }
    const accountId = new URLSearchParams(await text(request)).get("user");
    const { params } = await provider.interactionDetails(request, response);
    const grant = new provider.Grant({ accountId, clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    const result = { login: { accountId }, consent: { grantId: await grant.save() } };
    return provider.interactionFinished(request, response, result);
  }

  const answer = provider.callback();
  const server = createServer({ keepAliveTimeout: 0, maxHeaderSize: 65_536 }, (request, response) =>
    (request.url.startsWith("/interaction/") ? interact : answer)(request, response),
  );
  await once(server.listen(8080, address), "listening");
  afterAll(() => void server.close());
  return {
    issuer,
    settings,
    /** The type of each grant that it has answered. */
    grants,
    objects: [service("login", { clusterIP: address }), secretOf("client", { "client-secret": `${CLIENT_SECRET}\n` })],
    /** For a RoutePolicy. */
    oidc: {
      issuer,
      authorizationEndpoint: `${issuer}/auth`,
      tokenEndpoint: "http://login.shop.svc:8080/token",
      keys: { url: "http://login.shop.svc:8080/jwks" },
      endSessionEndpoint: `${issuer}/session/end`,
      clientId: "shop",
      clientSecret: { name: "client" },
      scopes: ["email", "groups"],
      claimsToHeaders: [{ claim: "email", header: "X-Email" }],
    },
  };
}
