import { memoize } from "../../common/collections.ts";
import { conditionOf, type KubeObject } from "../../common/kube-object.ts";
import { MOVING_CONDITION } from "../../common/names.ts";
import { homeOf, isIngressClass } from "../../common/placement.ts";
import { Problem } from "../../common/problem.ts";
import { unpackVolume } from "../../delivery/bundle.ts";
import { storedVolume } from "../../delivery/secrets.ts";
import type { Certificate } from "../model/certificates.ts";
import type { Gateway } from "../model/gateways.ts";
import type { ServedListener } from "../model/listeners.ts";
import type { Deployed, ProxyPlan, SitePlan } from "../model/proxies.ts";
import type { Upstream } from "../model/upstreams.ts";

const PRIVATE_KEY = /(?<="private_key":\{"inline_string":)"[^"]*"/g;

const storedKeys = memoize((plan: ProxyPlan) => {
  const files = Object.values(unpackVolume(storedVolume(plan.live))?.files ?? {});
  return new Set(files.flatMap((text) => text.match(PRIVATE_KEY) ?? []));
});

/** In `Programmed` while a Gateway that is screened is not accepted. The next pass reads it back. */
export const SCREENED = "They get no key from another namespace that they do not hold already.";

/**
 * Whether a site is in its Gateway's namespace without a class that wants it there. It then gets no granted key that it
 * does not hold already, or a tenant could go on collecting them by stalling a move.
 */
export function isScreened({ namespace }: ProxyPlan, { gateway, gatewayClass }: SitePlan): boolean {
  if (namespace !== homeOf(gateway) || isIngressClass(gateway)) return false;
  return gatewayClass.rejected ? !wasAtRest(gateway) : (gatewayClass.profile.namespace ?? namespace) !== namespace;
}

/** Goes by the status, which a tenant cannot write. That of an older generation may tell of another class. */
function wasAtRest(gateway: KubeObject): boolean {
  const programmed = conditionOf(gateway.status, "Programmed");
  return (
    programmed?.observedGeneration === (gateway.metadata.generation ?? 1) &&
    !String(programmed.message).includes(SCREENED) &&
    !conditionOf(gateway.status, MOVING_CONDITION)
  );
}

/** Which keys a site may be given. */
export function keyScreen(plan: ProxyPlan, site: SitePlan): (key: Certificate) => boolean {
  if (!isScreened(plan, site)) return () => true;
  return ({ source, keyPair }) =>
    source.startsWith(`${plan.namespace}/`) || storedKeys(plan).has(JSON.stringify(keyPair.privateKey));
}

function withheldProblem(withheld: readonly Certificate[], { gatewayClass }: SitePlan): Problem | undefined {
  if (withheld.length === 0) return undefined;
  const secrets = [...new Set(withheld.map(({ source }) => source))].join(", ");
  const until = gatewayClass.rejected ? "its class is valid again" : "it has moved to its class's namespace";
  const message = `The key in Secret ${secrets} is not served: the pods in the Gateway's namespace get no new key from another. It will be once ${until}.`;
  return new Problem("Pending", message);
}

/** A listener that is left without a certificate goes, since a TLS listener would then pass connections through. */
export function withKeysOf(listener: ServedListener, passes: (key: Certificate) => boolean): ServedListener[] {
  if (!("certificates" in listener) || listener.certificates.every(passes)) return [listener];
  const certificates = listener.certificates.filter(passes);
  if (certificates.length > 0) return [{ ...listener, certificates }];
  // A wider listener would otherwise serve its hostname without its guards.
  return "entries" in listener && listener.guards.length > 0
    ? [{ ...listener, certificates, guards: [{ kind: "closed" }], entries: new Map() }]
    : [];
}

/** Without the key that it would show, a backend gets no connection. */
export function withClientKey(upstream: Upstream, passes: (key: Certificate) => boolean): Upstream {
  const client = typeof upstream.tls === "object" ? upstream.tls.client : undefined;
  return !client || passes(client) ? upstream : { ...upstream, tls: "invalid" };
}

export function withheldKeys(
  gateway: Gateway,
  plan: ProxyPlan,
  site: SitePlan,
): Pick<Deployed, "withheld"> & Pick<SitePlan, "problem"> {
  const mayHold = keyScreen(plan, site);
  const problemOf = (keys: readonly Certificate[]): Problem | undefined =>
    withheldProblem(
      keys.filter((key) => !mayHold(key)),
      site,
    );
  const listeners = gateway.allListeners.filter(({ rejected }) => !rejected);
  const withheld = listeners.flatMap((listener) => {
    const problem = problemOf(listener.certificates);
    return problem ? [[listener, problem] as const] : [];
  });
  const all = listeners.flatMap(({ certificates }) => certificates).concat(gateway.clientCertificate ?? []);
  return { withheld: new Map(withheld), problem: problemOf(all) };
}
