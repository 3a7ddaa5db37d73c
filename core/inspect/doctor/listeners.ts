import { refKey } from "../../common/kube-object.ts";
import { counted } from "../../common/phrases.ts";
import { leafOf } from "../../translate/index.ts";
import type { Inspected } from "../subject/open.ts";
import { checksOf } from "./checks.ts";
import { checkExpiry } from "./expiry.ts";
import type { Check } from "./schema.ts";

const { ok, failed } = checksOf("certificates");

const RENEW = "Put a new certificate in that Secret. If cert-manager issues it, see why its Certificate is not ready.";
const REPAIR = "Give the Secret a valid tls.crt and tls.key, or correct the reference to it.";

export function checkListenerCertificates({ deployed, translation }: Inspected, now: number): Check[] {
  const keyPairs = new Map(
    [...deployed.values()]
      .flatMap(({ listeners }) => listeners)
      .flatMap((listener) => ("certificates" in listener ? listener.certificates : []))
      .map(({ source, keyPair }) => [source, keyPair]),
  );
  const expiries = [...keyPairs]
    .map(([source, keyPair]) => ({ source, at: leafOf(keyPair).expiresAt.getTime() }))
    .sort((a, b) => a.at - b.at)
    .map(({ source, at }) => checkExpiry(`The certificate in Secret ${source}`, at, now, RENEW));
  const unusable = translation.diagnostics
    .filter(({ reason }) => reason === "InvalidCertificateRef")
    .map(({ object, message }) => failed(`${refKey(object)}: ${message}`, REPAIR));
  const findings = [...unusable, ...expiries.filter(({ status }) => status !== "ok")];
  if (findings.length > 0) return findings;
  const [first] = expiries;
  if (!first) return [ok("No listener has a certificate.")];
  return [ok(`Listeners use ${counted(keyPairs.size, "certificate")}. ${first.message} None expires sooner.`)];
}
