import { LAST_APPLIED_BY_KUBECTL } from "../../common/dropped-fields.ts";
import type { PolicyRevision } from "../../common/fleet-policies.ts";
import { WAKEGATE_GROUP } from "../../common/names.ts";
import { Problem } from "../../common/problem.ts";
import { type ListenerOptions, mergeOptions } from "./listener-options.ts";
import { CLASS_FIELDS, POD_FIELDS, type Profile } from "./schema.ts";
import { leavesTimeToClose, NO_TIME_TO_CLOSE } from "./shutdown.ts";
import {
  leavesAVersion,
  MAX_LISTS,
  mergeTls,
  NO_VERSION_LEFT,
  noWeakerThan,
  TOO_MANY_LISTS,
  weakenedFields,
} from "./tls.ts";

export function invalidParameters(message: string): Problem {
  return new Problem("InvalidParameters", message);
}

/** Keys that Wakegate or Kubernetes writes, and annotations that are pod security settings. */
const RESERVED_KEYS = [
  `${WAKEGATE_GROUP}/*`,
  "pod-template-hash",
  "deployment.kubernetes.io/*",
  LAST_APPLIED_BY_KUBECTL,
  "container.apparmor.security.beta.kubernetes.io/*",
  "container.seccomp.security.alpha.kubernetes.io/*",
  "seccomp.security.alpha.kubernetes.io/*",
];

/** Whether a Gateway's pods are its own and run in its namespace. */
export function runsAtHome({ mode, namespace }: Profile, gatewayNamespace: string): boolean {
  return mode !== "Shared" && (namespace ?? gatewayNamespace) === gatewayNamespace;
}

/** A class's profile, with the FleetPolicies over it. */
interface Authority {
  readonly profile: Profile;
  readonly fleet?: { readonly revisions: readonly PolicyRevision[] } | undefined;
}

/** Refuses a Gateway's profile that sets what is its class's to decide. */
export function checkTenantProfile(own: Profile, served: Authority, atHome: boolean): Problem | undefined {
  const ofClass = served.profile;
  const among = (fields: string[]): string[] => fields.filter((field) => field in own);
  const refuse = (fields: string[], when: string): Problem | undefined =>
    fields.length > 0
      ? invalidParameters(`Only the GatewayClass's ProxyProfile may set ${fields.join(", ")}${when}.`)
      : undefined;
  const onSharedPods = [
    ...among(["accessLog", "tracing", "limits", "timeouts"]),
    ...(own.service?.exposeStatusPort ? ["service.exposeStatusPort"] : []),
  ];
  const ofClientAddress = Object.keys(own.clientAddress ?? {})
    .filter((field) => field !== "forwardingHeaders")
    .map((field) => `clientAddress.${field}`);
  if (hidesClients(own.service?.externalTrafficPolicy, served)) ofClientAddress.push("service.externalTrafficPolicy");
  return (
    refuse(among(CLASS_FIELDS), "") ??
    refuse(atHome ? [] : among(POD_FIELDS), ", because the pods are the administrator's") ??
    refuse(ofClass.mode === "Shared" ? onSharedPods : [], ", because the pods are shared") ??
    refuse(enforcesByAddress(served) ? ofClientAddress : [], ", because it enforces policy by address") ??
    checkShutdown(own, ofClass) ??
    checkTls(own, ofClass)
  );
}

/** Whoever says where the client's address comes from could lift such a policy. */
function enforcesByAddress({ profile, fleet }: Authority): boolean {
  return [profile.policy ?? {}, ...(fleet?.revisions ?? [])].some(({ enforced = {} }) =>
    ["addresses", "authorization", "rateLimit"].some((field) => field in enforced),
  );
}

/** Whether a Service would give every client a node's address, where a policy is enforced by the client's own. */
export function hidesClients(externalTrafficPolicy: string | undefined, served: Authority): boolean {
  const keepsAddresses = served.profile.service?.externalTrafficPolicy === "Local";
  return keepsAddresses && externalTrafficPolicy === "Cluster" && enforcesByAddress(served);
}

/** What a Gateway that is not accepted keeps of its recorded options. Being refused must not get it what was refused. */
export function allowedOptions({ clientAddress, tls, ...rest }: ListenerOptions, served: Authority): ListenerOptions {
  const { forwardingHeaders } = clientAddress ?? {};
  const ofClass = served.profile;
  const bounded = {
    clientAddress: enforcesByAddress(served)
      ? { ...ofClass.clientAddress, ...(forwardingHeaders && { forwardingHeaders }) }
      : clientAddress,
    tls: noWeakerThan(tls, ofClass.tls),
  };
  const isSet = ([, group = {}]: [string, object | undefined]): boolean => Object.values(group).some(Boolean);
  return { ...rest, ...Object.fromEntries(Object.entries(bounded).filter(isSet)) };
}

function checkTls(own: Profile, ofClass: Profile): Problem | undefined {
  const weakened = weakenedFields(own.tls, ofClass.tls).join(", ");
  if (weakened)
    return invalidParameters(`${weakened} may narrow what the GatewayClass's ProxyProfile sets, but not widen it.`);
  const merged = mergeTls(ofClass.tls, own.tls);
  const hasRoom = (merged.revocationLists?.length ?? 0) <= MAX_LISTS;
  const fault = leavesAVersion(merged) ? !hasRoom && TOO_MANY_LISTS : NO_VERSION_LEFT;
  return fault ? invalidParameters(`With what the GatewayClass's ProxyProfile sets in tls, ${fault}.`) : undefined;
}

/** Each profile's own times fit, but one's delay may not fit the other's grace period. */
function checkShutdown(own: Profile, ofClass: Profile): Problem | undefined {
  return leavesTimeToClose({ ...ofClass.shutdown, ...own.shutdown })
    ? undefined
    : invalidParameters(`With what the GatewayClass's ProxyProfile sets in shutdown, ${NO_TIME_TO_CLOSE}.`);
}

function matchesAny(key: string, patterns: readonly string[]): boolean {
  return patterns.some((pattern) => (pattern.endsWith("*") ? key.startsWith(pattern.slice(0, -1)) : key === pattern));
}

/** Splits a tenant's labels or annotations into those that pass and the keys that do not. */
export function screen(
  entries: Record<string, string>,
  allowed: readonly string[] | undefined,
  atHome: boolean,
): { passed: Record<string, string>; dropped: string[] } {
  // In another namespace a label could draw the traffic of somebody else's Service, or match their network policy.
  const patterns = allowed ?? (atHome ? ["*"] : []);
  const passes = (key: string): boolean => matchesAny(key, patterns) && !matchesAny(key, RESERVED_KEYS);
  return {
    passed: Object.fromEntries(Object.entries(entries).filter(([key]) => passes(key))),
    dropped: Object.keys(entries).filter((key) => !passes(key)),
  };
}

/** A Gateway's profile over its class's, field by field. Fields that exclude each other are replaced together. */
export function mergeProfiles(ofClass: Profile, own: Profile): Profile {
  const { replicas, autoscaling, ...rest } = ofClass;
  return {
    ...(own.replicas || own.autoscaling ? rest : ofClass),
    ...own,
    resources: {
      requests: { ...ofClass.resources?.requests, ...own.resources?.requests },
      limits: { ...ofClass.resources?.limits, ...own.resources?.limits },
    },
    scheduling: { ...ofClass.scheduling, ...own.scheduling },
    shutdown: { ...ofClass.shutdown, ...own.shutdown },
    service: {
      ...ofClass.service,
      ...own.service,
      annotations: { ...ofClass.service?.annotations, ...own.service?.annotations },
    },
    ...mergeOptions(ofClass, own),
    tls: mergeTls(ofClass.tls, own.tls),
  };
}
