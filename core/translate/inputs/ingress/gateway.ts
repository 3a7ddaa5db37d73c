import { intersect } from "../../../common/hostnames.ts";
import { type KubeObject, objectKey } from "../../../common/kube-object.ts";
import { isIngressClass } from "../../../common/placement.ts";
import { isProblem } from "../../../common/problem.ts";
import type { ResolvedGateway } from "../../model/gateways.ts";
import type { Lookups } from "../../snapshot/backends.ts";
import type { Findings } from "../../values/diagnostics.ts";
import type { Gateways } from "../gateways.ts";
import type { ClassLookups, Input } from "../input.ts";
import { hostAttachments } from "./attachment.ts";
import { secureBackends } from "./backend-tls.ts";
import { pairCanaries } from "./canaries.ts";
import { challengeEntries, withChallengesApart } from "./challenges.ts";
import { underClassSettings, withHsts } from "./class-settings.ts";
import { checkClients } from "./client-checks.ts";
import { classDefault, defaultRules } from "./default-backends.ts";
import { defaultListener } from "./default-certificate.ts";
import { appRootEntries, rootHolders, type SharedByIngresses } from "./entries.ts";
import { shapeHandshakes } from "./handshakes.ts";
import { readNginxOptions } from "./nginx/options.ts";
import { reportOtherControllers } from "./other-controllers.ts";
import { addOtherNames } from "./other-names.ts";
import { passThrough } from "./passthrough.ts";
import { regexExcesses, regexScopes } from "./paths.ts";
import { parseIngress } from "./schema.ts";
import { SecurePort } from "./secure-port.ts";
import { type Admission, admissionTo, type ServedIngress, scopeOf } from "./served-ingress.ts";
import { entriesWithSnippets } from "./snippet-entries.ts";
import { runSnippets } from "./snippet-servers.ts";
import { TlsHosts } from "./tls-hosts.ts";

export interface PendingIngress {
  object: KubeObject;
  findings: Findings;
}

/** What Ingresses, oldest first, ask of a Gateway or of their class's own proxy. */
export function serveOn(
  gateway: ResolvedGateway,
  candidates: readonly PendingIngress[],
  gateways: Gateways,
  base: Lookups,
): Pick<Input, "listeners" | "attachments"> {
  const { gatewayClass } = gateway;
  const lookups: ClassLookups = {
    ...base,
    backends: base.backends.under([gatewayClass]),
    profile: gatewayClass.profile,
    proxyProfile: gateway.infrastructure?.profile,
  };
  const admission = admissionTo(gateway, base.index);
  const ingresses = candidates.flatMap((candidate) => admit(candidate, gateway, admission, lookups) ?? []);
  const mains = ingresses.filter(({ nginx }) => !nginx.canary);

  // These steps can refuse an Ingress, so they come before any entry is made.
  const port = new SecurePort(gateway, admission, gateways.clientValidationsOf(gateway.object));
  const streams = passThrough(mains, port, lookups);
  const tlsHosts = new TlsHosts(port, base.index, defaultListener(gateway, port, base.index));
  const { ingress: settings } = gatewayClass.profile;
  const decrypted = mains.filter(({ nginx }) => !nginx.passthrough);
  tlsHosts.add(decrypted, !settings?.httpsRedirect?.listedHostsOnly);
  const wwwRedirects = addOtherNames(ingresses, gateways.routedHostnames(gateway), admission, tlsHosts);
  shapeHandshakes(mains, tlsHosts);
  secureBackends(mains);
  const scopes = regexScopes(mains);
  const defaults = defaultRules(ingresses, !isIngressClass(gateway.object));
  const ownRules = ingresses.flatMap((ingress) => ingress.spec.rules.map((rule) => ({ ingress, rule })));
  const rules = [...ownRules, ...defaults];
  const servers = runSnippets(
    mains,
    rules.filter(({ ingress }) => !ingress.nginx.canary),
    scopes,
  );
  const around: SharedByIngresses = {
    lookups,
    tlsHosts,
    httpsPort: port.port,
    regexScopes: scopes,
    regexExcesses: regexExcesses(ingresses, scopes),
    clientChecks: checkClients(mains, port, tlsHosts),
    canaries: pairCanaries(ingresses, defaults),
    rootHolders: rootHolders(mains),
    snippetScopes: new Set(
      servers.flatMap(({ owner, host }) => (owner?.spec.hosts.includes(host) ? scopeOf(owner, host) : [])),
    ),
  };

  const entries = [
    ...ingresses.flatMap((ingress) => challengeEntries(ingress, lookups)),
    ...wwwRedirects.filter(({ ingress }) => !ingress.findings.isRefused),
    ...mains.flatMap((ingress) => appRootEntries(ingress, around)),
    ...entriesWithSnippets(rules, servers, around),
  ];
  const attachments = [
    ...hostAttachments(underClassSettings(entries, settings), admission, port),
    ...classDefault(gateway, port.implied.values(), ingresses, lookups),
  ];
  return {
    listeners: [...port.implied.values()].map((listener) => ({ gateway: gateway.object, listener })),
    attachments: [...streams, ...withHsts(attachments, settings)],
  };
}

function admit(
  { object, findings }: PendingIngress,
  gateway: ResolvedGateway,
  admission: Admission,
  lookups: ClassLookups,
): ServedIngress | undefined {
  const spec = parseIngress(object);
  if (isProblem(spec)) {
    findings.refuse(spec.message);
    return undefined;
  }
  const outside = spec.hosts.filter((host) => !admission(object).some(({ hostname }) => intersect(hostname, host)));
  const message = `No listener of ${objectKey(gateway.object)} admits this namespace for ${outside.join(", ")}.`;
  if (outside.length === spec.hosts.length) {
    findings.refuse(message);
    return undefined;
  }
  if (outside.length > 0) findings.warn("NotAllowedByListeners", message);
  const nginx = readNginxOptions(object, findings, lookups);
  reportOtherControllers(object, nginx.annotations, findings);
  return { object, findings, nginx, ...withChallengesApart(spec, nginx) };
}
