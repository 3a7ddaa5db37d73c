import { HOP_HEADER } from "./names.ts";
import { REDACTED } from "./redaction.ts";

/** Envoy's fields for keys and password hashes. A script of ours gets what it must not show in `secret`. */
export const SECRET_FIELDS = new Set(["private_key", "users", "local_jwks", "credentials", "secret"]);

/** A replacer for `JSON.stringify` of Envoy's configuration. */
export const withoutSecretFields = (key: string, value: unknown): unknown =>
  SECRET_FIELDS.has(key) || (key === "header" && Object(value).key === HOP_HEADER) ? REDACTED : value;
