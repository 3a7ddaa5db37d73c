import * as z from "zod";
import { checksOf } from "../../core/inspect/doctor/checks.ts";
import { ROTATE_CREDENTIAL } from "../../core/inspect/doctor/doctor.ts";
import { checkAuthority, checkExpiry, expiriesIn } from "../../core/inspect/doctor/expiry.ts";
import type { Check } from "../../core/inspect/doctor/schema.ts";
import type { Cluster } from "../../core/store/clusters.ts";
import { type Keyring, SealingError } from "../../core/store/sealing.ts";
import { openAccess, type PlainAuth } from "./access.ts";

const { ok, failed, unknown } = checksOf("certificates");

const claimsSchema = z.object({ exp: z.number().min(0).max(1e12).optional() });

function claimsOf(token: string): z.infer<typeof claimsSchema> | undefined {
  try {
    return claimsSchema.parse(JSON.parse(Buffer.from(token.split(".")[1] ?? "", "base64url").toString()));
  } catch {
    return undefined;
  }
}

function checkAuth(auth: PlainAuth, now: number): Check {
  if (auth.kind === "eks") return ok("The worker signs in with its IAM role, which does not expire.");
  if (auth.kind === "certificate") {
    return checkExpiry("Wakegate's client certificate", expiriesIn(auth.cert)[0] ?? 0, now, ROTATE_CREDENTIAL);
  }
  const claims = claimsOf(auth.token);
  if (!claims) return unknown("Wakegate's token does not say when it expires.", "Ask whoever issued it.");
  if (claims.exp === undefined) return ok("Wakegate's token does not expire.");
  return checkExpiry("Wakegate's token", claims.exp * 1000, now, ROTATE_CREDENTIAL);
}

/** When the stored way into a cluster stops working. */
export function checkCredentials(keyring: Keyring, { id, access }: Cluster, now: number): Check[] {
  if (!access) return [ok("No credential is stored: `serve` renews its own token.")];
  const authority = access.ca ? [checkAuthority("The API server's CA", access.ca, now, ROTATE_CREDENTIAL)] : [];
  try {
    return [checkAuth(openAccess(keyring, id, access).auth, now), ...authority];
  } catch (error) {
    if (!(error instanceof SealingError)) throw error;
    const fix = `Put the key that sealed it back in WAKEGATE_SEALING_KEYS. If it is lost: ${ROTATE_CREDENTIAL}`;
    return [failed(`Cannot open the stored credential: ${error.message}`, fix), ...authority];
  }
}
