/** The namespace of dynamic metadata that holds what a verified token says. */
export const JWT_METADATA = "envoy.filters.http.jwt_authn";

/** The key of the token's claims there, whichever provider verified it. A request without a token has none. */
export const CLAIMS_KEY = "claims";
