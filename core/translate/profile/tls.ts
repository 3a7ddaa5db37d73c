import * as z from "zod";
import type { DeepReadonly } from "../../common/collections.ts";
import { objectName } from "../../common/name-formats.ts";
import { namespaceName } from "../../common/names.ts";

/** Oldest first, so that they compare as text. */
export const TLS_VERSIONS = ["1.0", "1.1", "1.2", "1.3"] as const;
export const DEFAULT_MIN_VERSION = "1.2";

export const MODERN_CIPHERS = [
  "ECDHE-ECDSA-AES128-GCM-SHA256",
  "ECDHE-RSA-AES128-GCM-SHA256",
  "ECDHE-ECDSA-CHACHA20-POLY1305",
  "ECDHE-RSA-CHACHA20-POLY1305",
  "ECDHE-ECDSA-AES256-GCM-SHA384",
  "ECDHE-RSA-AES256-GCM-SHA384",
] as const;
/** The best that TLS 1.0 and 1.1 have. */
export const LEGACY_CIPHERS = [
  "ECDHE-ECDSA-AES128-SHA",
  "ECDHE-RSA-AES128-SHA",
  "ECDHE-ECDSA-AES256-SHA",
  "ECDHE-RSA-AES256-SHA",
] as const;
const RSA_KEY_EXCHANGE = ["AES128-GCM-SHA256", "AES256-GCM-SHA384", "AES128-SHA", "AES256-SHA"] as const;
export const CIPHERS = [...MODERN_CIPHERS, ...LEGACY_CIPHERS, ...RSA_KEY_EXCHANGE] as const;

/** A TLS 1.2 client can use an ECDSA certificate only if its curve is offered. */
export const DEFAULT_CURVES = ["X25519", "P-256", "P-384", "P-521"] as const;
export const CURVES = ["X25519MLKEM768", ...DEFAULT_CURVES] as const;

export const ALPN_PROTOCOLS = ["h2", "http/1.1"] as const;

export const MAX_LISTS = 32;

const listRef = z.strictObject({
  kind: z.enum(["ConfigMap", "Secret"]).optional().describe("The default is ConfigMap."),
  name: objectName.describe("The object's name."),
  namespace: namespaceName.optional().describe("It must be this profile's, which is the default."),
  key: objectName.optional().describe("The default is ca.crl."),
});

export const tlsSchema = z
  .strictObject({
    minVersion: z.enum(TLS_VERSIONS).describe("The oldest version that a client may use. The default is 1.2."),
    maxVersion: z.enum(TLS_VERSIONS).describe("The newest version that a client may use. The default is 1.3."),
    ciphers: z
      .array(z.enum(CIPHERS))
      .min(1)
      .max(32)
      .describe("For TLS 1.2 and older, the preferred first. By default ECDHE with AES-GCM or ChaCha20."),
    curves: z
      .array(z.enum(CURVES))
      .min(1)
      .max(16)
      .describe("For key exchange, the preferred first. By default X25519, P-256, P-384 and P-521."),
    alpn: z
      .array(z.enum(ALPN_PROTOCOLS))
      .max(4)
      .describe("What HTTPS listeners offer, the preferred first. By default h2 and http/1.1."),
    revocationLists: z
      .array(listRef)
      .max(MAX_LISTS)
      .describe(
        "Certificate revocation lists, as PEM or DER. A client's certificate is then valid only if its authorities have current lists that do not name it. A Gateway's are added to its class's.",
      ),
    revocationScope: z
      .enum(["Chain", "Leaf"])
      .describe(
        "Whether the authorities above a client's certificate are checked for revocation too. The default is Chain.",
      ),
  })
  .partial()
  .describe("TLS between clients and the proxy.");

export type TlsOptions = DeepReadonly<z.output<typeof tlsSchema>>;
export type RevocationListRef = DeepReadonly<z.output<typeof listRef>>;

export const NO_VERSION_LEFT = `tls.maxVersion is below tls.minVersion, whose default is ${DEFAULT_MIN_VERSION}`;

export const TOO_MANY_LISTS = `tls.revocationLists may have ${MAX_LISTS} entries`;

export function leavesAVersion({ minVersion = DEFAULT_MIN_VERSION, maxVersion = "1.3" }: TlsOptions = {}): boolean {
  return minVersion <= maxVersion;
}

export function mergeTls(wider: TlsOptions = {}, narrower: TlsOptions = {}): TlsOptions {
  const revocationLists = [...(wider.revocationLists ?? []), ...(narrower.revocationLists ?? [])];
  return { ...wider, ...narrower, ...(revocationLists.length > 0 && { revocationLists }) };
}

/** The fields in which a Gateway's settings would admit what its class's refuse. */
export function weakenedFields(own: TlsOptions = {}, ofClass: TlsOptions = {}): string[] {
  const adds = (field: "ciphers" | "curves"): boolean => {
    const allowed: readonly string[] | undefined = ofClass[field];
    return Boolean(allowed && own[field]?.some((name) => !allowed.includes(name)));
  };
  const checksChain = Boolean(ofClass.revocationLists?.length) && ofClass.revocationScope !== "Leaf";
  const isWeaker = {
    minVersion: own.minVersion && ofClass.minVersion && own.minVersion < ofClass.minVersion,
    ciphers: adds("ciphers"),
    curves: adds("curves"),
    revocationScope: checksChain && own.revocationScope === "Leaf",
  };
  return Object.entries(isWeaker).flatMap(([field, weaker]) => (weaker ? `tls.${field}` : []));
}

/** Recorded settings, with the class's in place of those that would admit more. */
export function noWeakerThan(recorded: TlsOptions = {}, ofClass: TlsOptions = {}): TlsOptions {
  const weaker = weakenedFields(recorded, ofClass);
  const bounds = Object.entries(ofClass).filter(([field]) => ["minVersion", "ciphers", "curves"].includes(field));
  const kept = Object.entries(recorded).filter(([field]) => !weaker.includes(`tls.${field}`));
  const sum: TlsOptions = Object.fromEntries([...bounds, ...kept]);
  const { maxVersion: _maxVersion, ...uncapped } = sum;
  return leavesAVersion(sum) ? sum : uncapped;
}
