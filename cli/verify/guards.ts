import { locationOf } from "./facts.ts";
import type { Probe } from "./probes.ts";
import type { Reply } from "./send.ts";

const SIGN_IN_PLACE = /log-?[io]n|sign[-_]?in|auth|sso|saml|oidc|openid|outpost/i;
const SIGN_IN_PARAMETER = /^(?:rd|redirect(?:_ur[il]|_to)?|client_id|return_?(?:to|url)|next|continue|samlrequest)$/i;
const TO_HTTPS = "a redirect to HTTPS";
/** With these the new address lets nothing through, though it may be for another reason. */
const CLOSED = new Set([400, 429, 500, 503]);

/** What keeps a request without credentials from the backend, as far as the reply tells. */
function guardIn(reply: Reply, probe: Probe): string | undefined {
  if ("failure" in reply) return reply.failure === "closed" ? "a refusal" : undefined;
  const { status } = reply;
  if (status === 401) return "a demand for credentials";
  if (status === 403) return "a refusal";
  if (status === 400 && probe.scheme === "https") return "a refusal, as for a missing client certificate";
  const target = status >= 300 && status < 400 ? locationOf(reply, probe) : undefined;
  if (!target) return undefined;
  const isSamePlace =
    target.hostname === probe.host && target.pathname.replace(/\/$/, "") === probe.path.replace(/\/$/, "");
  if (isSamePlace) return probe.scheme === "http" && target.protocol === "https:" ? TO_HTTPS : undefined;
  const isSignIn =
    SIGN_IN_PLACE.test(`${target.hostname === probe.host ? "" : target.hostname}${target.pathname}`) ||
    [...target.searchParams.keys()].some((name) => SIGN_IN_PARAMETER.test(name));
  return isSignIn ? "a redirect to sign in" : undefined;
}

/** The guard that the old address has for this request, if the new one may let it through. */
export function lostGuard(old: Reply, now: Reply, probe: Probe): string | undefined {
  if ("failure" in now || CLOSED.has(now.status) || guardIn(now, probe)) return undefined;
  const guard = guardIn(old, probe);
  return guard === TO_HTTPS && locationOf(now, probe)?.protocol === "https:" ? undefined : guard;
}
