import { timingSafeEqual } from "node:crypto";
import { digest, WHOLE_DIGEST } from "../../core/common/digest.ts";

export function newSecret(): string {
  return Buffer.from(crypto.getRandomValues(new Uint8Array(32))).toString("base64url");
}

/** A secret is random and long, so a plain hash is enough. */
export function hashSecret(secret: string): string {
  return digest(secret, WHOLE_DIGEST);
}

export function matchesHash(secret: string, hash: string): boolean {
  const [given, wanted] = [Buffer.from(hashSecret(secret)), Buffer.from(hash)];
  return given.length === wanted.length && timingSafeEqual(given, wanted);
}

/** The token in an Authorization header, or "". */
export function bearerOf(header: string | undefined): string {
  return /^Bearer +(\S+)$/i.exec(header ?? "")?.[1] ?? "";
}
