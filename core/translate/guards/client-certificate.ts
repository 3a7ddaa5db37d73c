import { fingerprint, joined, type Phrase } from "../../common/phrases.ts";
import type { Problem } from "../../common/problem.ts";
import type { ClientCertificate } from "../model/guards.ts";
import type { Judgement } from "../model/messages.ts";
import { checkStartRegex } from "../values/paths.ts";
import { withoutClientsOwn } from "../xds/headers.ts";
import { firstOf } from "../xds/matchers.ts";
import { type Json, scriptStep, typed } from "../xds/messages.ts";
import type { GuardKind } from "./guard.ts";

/** nginx sets these, so a backend may trust them. */
export const CLIENT_HEADERS = ["ssl-client-cert", "ssl-client-verify", "ssl-client-subject-dn", "ssl-client-issuer-dn"];

/** The listener must ask for a certificate: give it `clients: { authorities, required: false }`. */
export function clientCertificate(
  authorities: string,
  subject?: string,
  options?: Pick<ClientCertificate, "leniency" | "isPassedOn" | "errorPage">,
): ClientCertificate | Problem {
  const problem = subject === undefined ? undefined : checkStartRegex(subject);
  return problem ?? { kind: "client-certificate", authorities, subject, ...options };
}

/**
 * Envoy does not tell why a certificate is not valid, so the reason is worked out from its dates and its chain. Envoy
 * lets a request go on when a script fails, so this one catches its own errors.
 */
const SCRIPT = `
local function verdict(tls)
  if not tls:peerCertificatePresented() then return "NONE" end
  if tls:peerCertificateValidated() then return "SUCCESS" end
  local now = os.time()
  if now < tls:validFromPeerCertificate() or now > tls:expirationPeerCertificate() then return nil end
  if tls:subjectPeerCertificate() == tls:issuerPeerCertificate() then return "FAILED:self-signed certificate" end
  local _, length = tls:urlEncodedPemEncodedPeerCertificateChain():gsub("BEGIN%%20CERT", "")
  return length > 1 and "FAILED:unable to get local issuer certificate" or "FAILED:unable to verify the first certificate"
end

local function passes(request, settings)
  local tls, leniency = request:streamInfo():downstreamSslConnection(), settings.leniency
  if not tls then return leniency ~= nil end
  local result = leniency == "off" and "NONE" or verdict(tls)
  if not (result == "SUCCESS" or result == "NONE" and leniency or result and leniency == "optional_no_ca") then
    return false
  end
  local function tell(name, value)
    if value ~= "" then request:headers():replace("ssl-client-" .. name, value) end
  end
  tell("verify", result)
  if result == "NONE" then return true end
  tell("subject-dn", tls:subjectPeerCertificate())
  tell("issuer-dn", tls:issuerPeerCertificate())
  if settings.passes_on then tell("cert", tls:urlEncodedPemEncodedPeerCertificate()) end
  return true
end

function envoy_on_request(request)
  local settings = request:filterContext():get("settings")
  local ok, passed = pcall(passes, request, settings)
  if not ok then request:logErr(tostring(passed)) end
  if ok and passed then return end
  local page = settings.error_page
  request:respond({[":status"] = page and "302" or "400", location = page}, "A valid client certificate is required.")
end`;

const WORDS = {
  optional: "none, or a client certificate from",
  optional_no_ca: "none, or any current client certificate, marked as verified if from",
};

export const clientCertificateGuard: GuardKind<ClientCertificate> = {
  filters({ subject, leniency, isPassedOn = false, errorPage }): Json[] {
    const settings = {
      passes_on: isPassedOn,
      ...(leniency && { leniency }),
      ...(errorPage && { error_page: errorPage }),
    };
    return [
      ...withoutClientsOwn(...CLIENT_HEADERS),
      scriptStep("client-certificate", SCRIPT, { settings }),
      ...(subject === undefined ? [] : [subjectStep(subject)]),
    ];
  },
  describe({ authorities, subject, leniency, isPassedOn, errorPage }): Phrase {
    if (leniency === "off") return "any client, marked as having no certificate";
    const lead = leniency ? WORDS[leniency] : "a client certificate from";
    const rest = [subject, isPassedOn && "passed on whole", errorPage && `or else a redirect to ${errorPage}`];
    return joined([lead, authorities ? fingerprint(authorities) : "no authority", ...rest], " ");
  },
  judge({ leniency, subject }, { scheme }): Judgement {
    const isLenient = leniency === "off" || (leniency && scheme === "http" && subject === undefined);
    return { verdict: isLenient ? "passes" : "unknown" };
  },
};

function subjectStep(pattern: string): Json {
  const single_predicate = {
    input: { name: "subject", typed_config: typed("matching.common_inputs.ssl.v3.SubjectInput") },
    value_match: { safe_regex: { google_re2: {}, regex: `\\C*(?:${pattern})\\C*` } },
  };
  const allow = { "@type": "type.googleapis.com/envoy.config.rbac.v3.Action", name: "subject", action: "ALLOW" };
  const on_match = { action: { name: "allow", typed_config: allow } };
  // A request that matches nothing is denied.
  return typed("filters.http.rbac.v3.RBAC", {
    matcher: firstOf({ predicate: { single_predicate }, on_match }),
  });
}
