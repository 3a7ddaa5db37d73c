import { objectKey } from "../../../common/kube-object.ts";
import type { ClientCheck, OpenCheck } from "./nginx/client-certificates.ts";
import type { SecurePort } from "./secure-port.ts";
import { type ServedIngress, scopeOf } from "./served-ingress.ts";
import type { TlsHosts } from "./tls-hosts.ts";

const BY_STRICTNESS = ["off", "optional_no_ca", "optional", undefined];

function strictness(check: ClientCheck): number {
  return check.kind === "closed" ? BY_STRICTNESS.length : BY_STRICTNESS.indexOf(check.leniency);
}

/** An Ingress can have a check of its own, but it is never more lenient than its host's, and has what it leaves out from that. */
export function stricterCheck(own: ClientCheck | undefined, ofHost: ClientCheck | undefined): ClientCheck | undefined {
  if (!own || !ofHost || own.kind === "closed") return own ?? ofHost;
  if (ofHost.kind === "closed") return own.leniency ? ofHost : own;
  return {
    ...(strictness(own) < strictness(ofHost) ? ofHost : own),
    subject: own.subject ?? ofHost.subject,
    isPassedOn: own.isPassedOn ?? ofHost.isPassedOn,
    errorPage: own.errorPage ?? ofHost.errorPage,
  };
}

/**
 * Has listeners ask for client certificates, and gives each scope's check. A listener never requires one, since it
 * may serve other namespaces too: the routes do. Ingresses must come oldest first.
 */
export function checkClients(
  ingresses: readonly ServedIngress[],
  port: SecurePort,
  tlsHosts: TlsHosts,
): Map<string, ClientCheck> {
  const checks = new Map<string, ClientCheck>();
  const broken = new Map<string, ServedIngress>();
  const asking = ingresses.flatMap((ingress) => {
    const { clients } = ingress.nginx;
    if (!clients || (clients.kind !== "closed" && clients.leniency === "off")) return [];
    return ingress.spec.hosts.map((host) => ({ ingress, clients, host }));
  });
  // A check that has lost its authorities must not keep another's from the listener.
  const isLost = ({ clients }: { clients: ClientCheck }): number =>
    Number(clients.kind !== "closed" && !clients.authorities);
  const met = new Set(
    asking
      .toSorted((a, b) => isLost(a) - isLost(b))
      .filter(
        ({ ingress, clients, host }) => clients.kind !== "closed" && arrange(clients, host, ingress, port, tlsHosts),
      ),
  );
  for (const each of asking) {
    const { ingress, clients, host } = each;
    const scope = scopeOf(ingress, host);
    if (checks.has(scope)) continue;
    checks.set(scope, clients);
    if (!met.has(each) && (clients.kind === "closed" || !clients.leniency || isLost(each))) broken.set(scope, ingress);
  }
  for (const ingress of ingresses.filter(({ nginx }) => !nginx.clients)) {
    for (const host of ingress.spec.hosts) {
      const cause = broken.get(scopeOf(ingress, host));
      const message =
        cause && `${host} stays closed: ${objectKey(cause.object)} asks for client certificates, and is not served.`;
      if (message) ingress.findings.warn("HostClosed", message);
    }
  }
  return checks;
}

/** Refuses the Ingress if the host's listener cannot ask for what the check needs. */
function arrange(
  check: OpenCheck,
  host: string,
  ingress: ServedIngress,
  port: SecurePort,
  tlsHosts: TlsHosts,
): boolean {
  const { annotations } = ingress.nginx;
  const { authorities, maxIntermediates } = check;
  const serving = port.impliedFor(host) ?? port.holderOf(host);
  const asked = serving?.clients;
  const isAsked =
    asked?.authorities === authorities && (asked.maxIntermediates ?? maxIntermediates) === maxIntermediates;
  const own = isAsked ? undefined : tlsHosts.ownListener(ingress, host);
  const clients = own ? (own.clients ?? { authorities, required: false, maxIntermediates }) : asked;
  if (own) tlsHosts.replace({ ...own, clients });
  if (clients?.authorities === authorities) {
    if (annotations.values.has("auth-tls-verify-depth") && clients.maxIntermediates !== maxIntermediates) {
      annotations.warn(
        "auth-tls-verify-depth",
        `is ignored for ${host}, where an older Ingress or the Gateway decides.`,
      );
    }
    return true;
  }
  // No client can show a certificate yet. A refusal would withhold the address that the host's own certificate needs.
  if (!serving && (tlsHosts.wantsTls(ingress, host) || ingress.aliases?.has(host))) return true;
  if (!serving && check.leniency && check.subject === undefined) {
    // An optional check admits plain HTTP anyway.
    annotations.warn("auth-tls-secret", `asks no client of ${host} for a certificate, since the host has no HTTPS.`);
    return true;
  }
  const why = `${host} needs a certificate from this namespace, and no other authority for its clients.`;
  if (ingress.aliases?.has(host)) {
    // The check itself turns this name's clients away, so the Ingress's own hosts can be served.
    annotations.warn("server-alias", `has a name where no client's certificate can be checked. ${why}`);
    return true;
  }
  annotations.refuse("auth-tls-secret", why);
  return false;
}
