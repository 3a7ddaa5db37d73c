import { X509Certificate } from "node:crypto";
import { timestampOf } from "../../common/kube-object.ts";
import { checksOf } from "./checks.ts";
import type { Check } from "./schema.ts";

const { ok, warning, failed } = checksOf("certificates");

const DAY_MS = 86_400_000;
// cert-manager renews 30 days ahead, so by now a renewal is overdue.
const WARN_DAYS = 14;

/** When each certificate in the text expires. Those that cannot be read are left out. */
function expiriesIn(pem: string): number[] {
  return (pem.match(/-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g) ?? []).flatMap((block) => {
    try {
      return Date.parse(new X509Certificate(block).validTo);
    } catch {
      return [];
    }
  });
}

export function checkExpiry(what: string, expiresAt: number, now: number, fix: string): Check {
  const time = timestampOf(expiresAt);
  if (expiresAt <= now) return failed(`${what} expired at ${time}.`, fix);
  if (expiresAt - now < WARN_DAYS * DAY_MS) return warning(`${what} expires at ${time}.`, fix);
  return ok(`${what} is valid until ${time}.`);
}

/** During a rotation a bundle holds the old authority beside the new, so the last to expire counts. */
export function checkAuthority(what: string, pem: string, now: number, fix: string): Check {
  const expiries = expiriesIn(pem);
  if (expiries.length === 0) return failed(`${what} holds no certificate.`, fix);
  return checkExpiry(what, Math.max(...expiries), now, fix);
}
