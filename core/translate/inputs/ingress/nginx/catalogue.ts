import { AFFINITY_ROWS } from "./affinity.ts";
import { BACKEND_TLS_ROWS } from "./backend-tls.ts";
import { BALANCING_ROWS } from "./balancing.ts";
import { BUFFER_ROWS } from "./buffers.ts";
import { CANARY_ROWS } from "./canary.ts";
import { CLIENT_CERTIFICATE_ROWS } from "./client-certificates.ts";
import { CORS_ROWS } from "./cors.ts";
import { CUSTOM_ERROR_ROWS } from "./custom-errors.ts";
import { HANDSHAKE_ROWS } from "./handshake.ts";
import { HEADER_ROWS } from "./headers.ts";
import { LIMIT_ROWS } from "./limits.ts";
import { MIRROR_ROWS } from "./mirrors.ts";
import { MODSECURITY_ROWS } from "./modsecurity.ts";
import { NEXT_UPSTREAM_ROWS } from "./next-upstream.ts";
import { OTHER_NAME_ROWS } from "./other-names.ts";
import { POLICY_ROWS } from "./policy.ts";
import { PROXYING_ROWS } from "./proxying.ts";
import { REDIRECT_ROWS } from "./redirects.ts";
import type { AnnotationRow } from "./row.ts";
import { SIGN_IN_ROWS } from "./sign-in-rows.ts";
import { SNIPPET_ROWS } from "./snippet-texts.ts";
import { TELEMETRY_ROWS } from "./telemetry.ts";

/** The rows of every reader, under the reference's headings. */
export const CATALOGUE: Readonly<Record<string, readonly AnnotationRow[]>> = {
  "Paths and redirects": [REDIRECT_ROWS, SNIPPET_ROWS].flat(),
  "Addresses and limits": [POLICY_ROWS, LIMIT_ROWS].flat(),
  "Signing in": SIGN_IN_ROWS,
  "TLS and hosts": [HANDSHAKE_ROWS, CLIENT_CERTIFICATE_ROWS, BACKEND_TLS_ROWS, OTHER_NAME_ROWS].flat(),
  Headers: [HEADER_ROWS, CORS_ROWS].flat(),
  "Canaries and balancing": [CANARY_ROWS, AFFINITY_ROWS, BALANCING_ROWS, NEXT_UPSTREAM_ROWS].flat(),
  "Backends and bodies": [PROXYING_ROWS, BUFFER_ROWS].flat(),
  "Errors and mirrors": [CUSTOM_ERROR_ROWS, MIRROR_ROWS].flat(),
  "Logs and traces": TELEMETRY_ROWS,
  ModSecurity: MODSECURITY_ROWS,
};

export const ROWS: ReadonlyMap<string, AnnotationRow> = new Map(
  Object.values(CATALOGUE)
    .flat()
    .flatMap((row) => row.names.map((name) => [name, row])),
);
