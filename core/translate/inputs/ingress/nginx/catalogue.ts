import { BACKEND_TLS_ROWS } from "./backend-tls.ts";
import { CLIENT_CERTIFICATE_ROWS } from "./client-certificates.ts";
import { CORS_ROWS } from "./cors.ts";
import { HANDSHAKE_ROWS } from "./handshake.ts";
import { HEADER_ROWS } from "./headers.ts";
import { OTHER_NAME_ROWS } from "./other-names.ts";
import { PROXYING_ROWS } from "./proxying.ts";
import type { AnnotationRow } from "./row.ts";

/** The rows of every reader, under the reference's headings. */
export const CATALOGUE: Readonly<Record<string, readonly AnnotationRow[]>> = {
  "Paths and redirects": [
    // Rewrites, redirects and snippets.
  ].flat(),
  "Addresses and limits": [
    // Address lists and rates.
  ].flat(),
  "Signing in": [
    // Passwords and external authentication.
  ].flat(),
  "TLS and hosts": [HANDSHAKE_ROWS, CLIENT_CERTIFICATE_ROWS, BACKEND_TLS_ROWS, OTHER_NAME_ROWS].flat(),
  Headers: [HEADER_ROWS, CORS_ROWS].flat(),
  "Canaries and balancing": [
    // Which backend and which pod get a request.
  ].flat(),
  "Backends and bodies": [PROXYING_ROWS].flat(),
};

export const ROWS: ReadonlyMap<string, AnnotationRow> = new Map(
  Object.values(CATALOGUE)
    .flat()
    .flatMap((row) => row.names.map((name) => [name, row])),
);
