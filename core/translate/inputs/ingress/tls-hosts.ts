import { append } from "../../../common/collections.ts";
import { ANY_HOST, coveringHostnames, wildcardOver } from "../../../common/hostnames.ts";
import { type KubeObject, namespaceOf, objectKey } from "../../../common/kube-object.ts";
import { isProblem, Problem } from "../../../common/problem.ts";
import type { Certificate } from "../../model/certificates.ts";
import type { ResolvedListener } from "../../model/listeners.ts";
import { isValidFor, loadCertificate } from "../../snapshot/certificates.ts";
import type { ObjectIndex } from "../../snapshot/object-index.ts";
import type { SecurePort } from "./secure-port.ts";
import { type ServedIngress, scopeOf } from "./served-ingress.ts";

function certifies({ certificates }: ResolvedListener, host: string): boolean {
  return certificates.some(({ keyPair }) => isValidFor(keyPair, host));
}

/** Gives TLS hosts their listeners. Ingresses must come oldest first. */
export class TlsHosts {
  readonly #port: SecurePort;
  readonly #index: ObjectIndex;
  /** The scopes of the TLS hosts in `spec.tls`, with or without a certificate: a lost one must not end a redirect. */
  readonly #secured = new Set<string>();
  /** Hostnames under which a new listener would take a host from the wider certificate that an Ingress relies on. */
  readonly #reliedOn = new Map<string, { namespace: string; listener: ResolvedListener }>();
  /** The listener with the class's default certificate, or why it has none. */
  readonly #default: ResolvedListener | Problem | undefined;
  /** Those with a Secret that cannot be used, and that may have covered any of their names. */
  readonly #lacking = new Set<ServedIngress>();
  /** By host, the namespace of the oldest Ingress that names it. */
  readonly #firstUsers = new Map<string, string>();
  /** By each wider hostname, the hosts that had the default certificate when an Ingress first named them. */
  readonly #onDefault = new Map<string, { host: string; object: KubeObject }[]>();

  constructor(port: SecurePort, index: ObjectIndex, byDefault: ResolvedListener | Problem | undefined) {
    this.#port = port;
    this.#index = index;
    this.#default = byDefault;
    if (byDefault && !isProblem(byDefault)) port.add(byDefault);
  }

  wantsTls(ingress: ServedIngress, host: string): boolean {
    return [host, wildcardOver(host)].some((name) => this.#secured.has(scopeOf(ingress, name)));
  }

  /** Listed hosts come first, so that an Ingress which only has a rule for a host takes it from none that lists it. */
  add(ingresses: readonly ServedIngress[], redirectsUnlisted: boolean): void {
    const loaded = new Map(ingresses.map((ingress) => [ingress, this.#addListed(ingress)]));
    for (const listener of [...this.#port.implied.values()]) this.#keepDefaultUnder(listener, certifies);
    for (const [ingress, certificates] of loaded) this.#addUnlisted(ingress, certificates, redirectsUnlisted);
  }

  #addListed(ingress: ServedIngress): Certificate[] {
    const { object, spec, findings } = ingress;
    const namespace = namespaceOf(object);
    const exactHosts = Map.groupBy(
      spec.hosts.filter((host) => !host.startsWith("*")),
      wildcardOver,
    );
    const firstWithoutHosts = spec.tls.find(({ hosts }) => hosts.length === 0);
    const loaded: Certificate[] = [];
    for (const [position, entry] of spec.tls.entries()) {
      const field = `spec.tls[${position}]`;
      const certificate = entry.secretName
        ? loadCertificate({ namespace, name: entry.secretName }, this.#index)
        : undefined;
      if (isProblem(certificate)) {
        findings.fail(certificate, field);
        this.#lacking.add(ingress);
      } else if (certificate) loaded.push(certificate);
      for (const named of entry === firstWithoutHosts ? spec.hosts : entry.hosts) {
        this.#secured.add(scopeOf(ingress, named));
        const isWhole = !this.#port.holderOf(named) && !isProblem(this.#port.parentOf(named, object));
        // Among a Gateway's listeners a wildcard may have no room, where the hosts of the rules have.
        for (const host of (isWhole ? undefined : exactHosts.get(named)) ?? [named]) {
          const problem = this.#certify(ingress, host, isProblem(certificate) ? undefined : certificate);
          if (problem && !isProblem(certificate)) findings.warn(problem.reason, `${field}: ${problem.message}`);
        }
      }
    }
    for (const host of spec.hosts) this.#use(host, object);
    return loaded;
  }

  /** As in nginx, `spec.tls` is also for the hosts that it does not list. */
  #addUnlisted(ingress: ServedIngress, certificates: readonly Certificate[], isRedirected: boolean): void {
    const { spec, findings } = ingress;
    for (const host of spec.hosts) {
      if (spec.tls.length > 0 && !this.wantsTls(ingress, host) && host !== ANY_HOST) {
        // Browsers remember the redirect, so a host that may never have HTTPS must not get it for a missing Secret.
        const hasHttps = this.#offer(ingress, host, certificates) || this.#default;
        if (hasHttps && isRedirected) this.#secured.add(scopeOf(ingress, host));
      }
      if (isProblem(this.#default) && !this.#port.impliedFor(host)) {
        findings.warn(this.#default.reason, this.#default.message);
      }
    }
  }

  /** Gives another name of a host the host's certificate, if that is valid for it. */
  lend(ingress: ServedIngress, host: string, otherName: string): void {
    const namespace = namespaceOf(ingress.object);
    const listener = this.#port.impliedFor(host) ?? this.#port.holderOf(host);
    const own = listener?.certificates.filter(({ source }) => source.startsWith(`${namespace}/`)) ?? [];
    const isCovered = this.#offer(ingress, otherName, listener === this.#default ? [] : own);
    if ((isCovered || this.#lacking.has(ingress)) && this.wantsTls(ingress, host))
      this.#secured.add(scopeOf(ingress, otherName));
    this.#use(otherName, ingress.object);
  }

  /**
   * A listener for just this host, which the Ingress may change and `replace`. There is none if the certificate is
   * another namespace's or the Gateway's. The default one is for the namespace that named the host first.
   */
  ownListener({ object }: ServedIngress, host: string): ResolvedListener | undefined {
    const implied = this.#port.impliedFor(host);
    const parent = this.#port.parentOf(host, object);
    if (implied?.protocol !== "HTTPS" || isProblem(parent)) return undefined;
    const isDefault = implied === this.#default;
    const holder = isDefault ? this.#firstUsers.get(host) : namespaceOf(implied.owner);
    if (holder !== namespaceOf(object) || (isDefault && host === ANY_HOST)) return undefined;
    if (implied.hostname === host) return implied;
    // The other hosts of a wider certificate must stay as they are.
    const { certificates, handshake } = implied;
    return { ...this.#port.listenerFor(object, "HTTPS", host, parent), certificates, handshake };
  }

  replace(listener: ResolvedListener): void {
    const wasDefault = this.#port.impliedFor(listener.hostname) === this.#default;
    this.#port.add(listener);
    if (wasDefault) this.#keepDefaultUnder(listener, () => true);
  }

  /** One namespace's wildcard must not change the handshakes of another's hosts, so those get listeners of their own. */
  #keepDefaultUnder(wider: ResolvedListener, isKept: (byDefault: ResolvedListener, host: string) => boolean): void {
    const byDefault = this.#default;
    if (!byDefault || isProblem(byDefault) || wider === byDefault) return;
    for (const { host, object } of this.#onDefault.get(wider.hostname) ?? []) {
      const isTaken = this.#port.impliedFor(host) === wider && namespaceOf(wider.owner) !== namespaceOf(object);
      const parent = this.#port.parentOf(host, object);
      if (!isTaken || !isKept(byDefault, host) || isProblem(parent)) continue;
      const { certificates } = byDefault;
      this.#port.add({ ...this.#port.listenerFor(object, "HTTPS", host, parent), certificates });
    }
  }

  /** Whether the Ingress then serves the host under a valid certificate: the one that it had, or else one of these. */
  #offer(ingress: ServedIngress, host: string, certificates: readonly Certificate[]): boolean {
    if (isProblem(this.#port.parentOf(host, ingress.object))) return false;
    const isCovered = (): boolean => {
      const serving = this.#port.impliedFor(host) ?? this.#port.holderOf(host);
      return serving !== undefined && certifies(serving, host);
    };
    const valid = certificates.find(({ keyPair }) => isValidFor(keyPair, host));
    const isOnDefault = this.#default !== undefined && this.#port.impliedFor(host) === this.#default;
    if (valid && (isOnDefault || !isCovered())) this.#certify(ingress, host, valid);
    return isCovered();
  }

  /** Gives the reason if `certificate` is not what the host is served with. */
  #certify(ingress: ServedIngress, host: string, certificate: Certificate | undefined): Problem | undefined {
    const parent = this.#port.parentOf(host, ingress.object);
    if (isProblem(parent)) return parent;
    const wider = this.#port.impliedFor(host);
    const fallback = wider === this.#default ? wider : undefined;
    if (fallback && certificate && !isValidFor(certificate.keyPair, host) && certifies(fallback, host)) {
      const message = `Secret ${certificate.source} does not cover ${host}, which gets the class's default certificate.`;
      return new Problem("CertificateMismatch", message);
    }
    if (fallback && !certificate) {
      const message = `${host} gets the class's default certificate, which does not cover it.`;
      return host === ANY_HOST || certifies(fallback, host) ? undefined : new Problem("CertificateMismatch", message);
    }
    const relied = this.#reliedOn.get(host);
    const holder = this.#port.holderOf(host);
    const keepsHost = holder && (holder.hostname === host || host.startsWith("*") || certifies(holder, host));
    const rival =
      this.#port.implied.get(host) ??
      (keepsHost ? holder : undefined) ??
      (relied?.namespace === namespaceOf(ingress.object) ? undefined : relied?.listener);

    if (!rival && certificate) {
      this.#port.add({ ...this.#port.listenerFor(ingress.object, "HTTPS", host, parent), certificates: [certificate] });
    }
    const serving = rival ?? this.#port.impliedFor(host) ?? holder;
    if (!serving || (!rival && !certificate && !certifies(serving, host))) {
      return new Problem("InvalidCertificateRef", `${host} has no certificate. Set secretName.`);
    }
    if (!certificate || serving.certificates.some(({ keyPair }) => keyPair.chain === certificate.keyPair.chain))
      return undefined;
    const shown = host === ANY_HOST ? "other hosts" : host;
    return new Problem(
      "Conflicted",
      `Secret ${certificate.source} is not used for ${shown}: ${objectKey(serving.owner)} has precedence.`,
    );
  }

  #use(host: string, object: KubeObject): void {
    const namespace = namespaceOf(object);
    const listener = this.#port.impliedFor(host);
    const names = coveringHostnames(host);
    if (!this.#firstUsers.has(host)) {
      this.#firstUsers.set(host, namespace);
      const isOnDefault = listener && listener === this.#default;
      if (isOnDefault) for (const name of names.slice(1)) append(this.#onDefault, name, { host, object });
    }
    if (!listener || listener === this.#default || listener.hostname === host || !certifies(listener, host)) return;
    for (const name of names.slice(0, names.indexOf(listener.hostname))) {
      if (!this.#reliedOn.has(name)) this.#reliedOn.set(name, { namespace, listener });
    }
  }
}
