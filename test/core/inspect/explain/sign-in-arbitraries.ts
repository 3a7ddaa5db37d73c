import { secret } from "../../translate/inputs/ingress/fixtures.ts";
import { rarely } from "./access-arbitraries.ts";

export const PROVIDER = "https://login.invalid";
export const CLIENT_SECRET = secret("client", { "client-secret": "secret" });

export const oidc = {
  issuer: PROVIDER,
  authorizationEndpoint: `${PROVIDER}/authorize`,
  endSessionEndpoint: `${PROVIDER}/sign-out`,
  tokenEndpoint: "http://one.shop.svc:8080/token",
  keys: { url: "http://one.shop.svc:8080/keys" },
  clientId: "shop",
  clientSecret: { name: "client" },
};

/** Explain reads no session, so requests bring none. */
export const signIn = rarely(oidc, { ...oidc, callbackPath: "/a", signOutPath: "/a/b" }, { enabled: false });
