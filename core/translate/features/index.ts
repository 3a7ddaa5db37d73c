import { memoize } from "../../common/collections.ts";
import type { AddressGuard } from "../model/guards.ts";
import type { Policy, Setting } from "../model/policies.ts";
import { anySpelling } from "../xds/headers.ts";
import { addresses } from "./addresses.ts";
import { affinity } from "./affinity.ts";
import { apiKeys } from "./api-keys.ts";
import { authorization } from "./authorization.ts";
import { balancing } from "./balancing.ts";
import { bandwidth } from "./bandwidth.ts";
import { basicAuth } from "./basic-auth.ts";
import { blockedClients } from "./blocked-clients.ts";
import { bodyLimit } from "./body-limit.ts";
import { circuitBreaker } from "./circuit-breaker.ts";
import { compression } from "./compression.ts";
import { concurrency } from "./concurrency.ts";
import { csrf } from "./csrf.ts";
import { directResponse } from "./direct-response.ts";
import { errorPages } from "./error-pages.ts";
import { fallback } from "./fallback.ts";
import { type Feature, PHASES } from "./feature.ts";
import { grpcWeb } from "./grpc-web.ts";
import { requestHeaders, responseHeaders } from "./headers.ts";
import { healthChecks } from "./health-checks.ts";
import { jwt } from "./jwt.ts";
import { oidc } from "./oidc.ts";
import { rateLimit } from "./rate-limit.ts";
import { reservedHeaders } from "./reserved-headers.ts";
import { rewrite } from "./rewrite.ts";
import { telemetry } from "./telemetry.ts";
import { timeouts } from "./timeouts.ts";
import { webSockets } from "./web-sockets.ts";

/** In the order of the CRD's fields, in which they also add to a phase, a route or a cluster. */
export const FEATURES: readonly Feature[] = [
  // Who may come in.
  addresses,
  oidc,
  jwt,
  apiKeys,
  basicAuth,
  authorization,
  csrf,

  // How much they may send.
  rateLimit,
  bodyLimit,
  webSockets,

  // How backends are used.
  timeouts,
  affinity,
  balancing,
  healthChecks,
  circuitBreaker,
  fallback,

  // What requests and answers look like.
  rewrite,
  grpcWeb,
  directResponse,
  errorPages,
  compression,
  requestHeaders,
  responseHeaders,
];

const WITH_DERIVED: readonly Feature[] = [
  reservedHeaders,
  blockedClients,
  bandwidth,
  ...FEATURES,
  concurrency,
  telemetry,
];
const BY_FIELD = new Map(WITH_DERIVED.map((feature) => [feature.field, feature]));

/** The enforcer that a class is. Each FleetPolicy is another. */
export const CLASS_ENFORCER = "enforced";
const ON_TOP = " on top: ";

/** A setting's key in a policy where it applies on top of others with its path. */
export function keyOnTop(enforcer: string, path: string): string {
  return enforcer + ON_TOP + path;
}

export interface FeatureInUse {
  feature: Feature;
  value: unknown;
  /** Who enforces this value, beside any that the feature has from narrower policies. */
  enforcer?: string | undefined;
}

const inUse = memoize((policy: Policy): readonly FeatureInUse[] => {
  const layers = Map.groupBy(Object.entries(policy), ([key]) => key.slice(0, Math.max(0, key.indexOf(ON_TOP))));
  return [...new Set(["", ...layers.keys()])].flatMap((enforcer) => {
    const settings = layers.get(enforcer)?.map(([, setting]) => setting) ?? [];
    const layer = Object.fromEntries(settings.map((setting) => [setting.path, setting]));
    const present = WITH_DERIVED.filter(({ field }) => settings.some(({ feature }) => feature === field));
    return present.map((feature) => ({ feature, value: feature.in(layer), enforcer: enforcer || undefined }));
  });
});

/** The features that a policy sets, each with its value. Those on top come last, the narrowest enforcer's first. */
export function featuresIn(policy: Policy | undefined): readonly FeatureInUse[] {
  return policy ? inUse(policy) : [];
}

/** The position of the first phase in which it can refuse a request, or -1. */
function firstCheck({ envoy }: Feature): number {
  return envoy.refusal ? 0 : PHASES.findIndex((phase) => phase !== "answer" && envoy.filters?.[phase]);
}

/** Those that can refuse a request, in the order in which it meets them. */
export function checksIn(policy: Policy | undefined): FeatureInUse[] {
  const checks = featuresIn(policy).filter(({ feature }) => firstCheck(feature) >= 0);
  return [...Map.groupBy(checks, ({ enforcer }) => enforcer).values()]
    .reverse()
    .flatMap((layer) => layer.sort((a, b) => firstCheck(a.feature) - firstCheck(b.feature)));
}

/** Whether a class that enforces it leaves a narrower value in force too. A check must, or it could open something. */
export function appliesOnTop(setting: Setting): boolean {
  const feature = BY_FIELD.get(setting.feature);
  return feature !== undefined && (feature.merge.stacks === true || firstCheck(feature) >= 0);
}

/** Whether it guards a whole listener if its policy names a Gateway or a listener. */
export function isListenerGuard(setting: Setting): boolean {
  return BY_FIELD.get(setting.feature)?.merge.guardsListener !== undefined;
}

/** The guards that a policy's values make for a whole listener. */
export function listenerGuardsIn(policy: Policy | undefined): AddressGuard[] {
  return featuresIn(policy).flatMap(({ feature, value }) => feature.merge.guardsListener?.(value) ?? []);
}

/** Whether it goes by who a client is. */
export function identifies(setting: Setting): boolean {
  return BY_FIELD.get(setting.feature)?.identifies === true;
}

/** What keeps a client from supplying the identity headers of those of `offered` that are not in force. */
export function reservationsFor(policy: Policy, offered: readonly Setting[]): Policy {
  const names = new Set(offered.flatMap(identityHeadersOf));
  if (names.size === 0) return {};
  const inForce = new Set(Object.values(policy).flatMap(identityHeadersOf).map(anySpelling));
  const left = [...names].filter((name) => !inForce.has(anySpelling(name)));
  return reservedHeaders.of(left.length > 0 ? left.sort() : undefined);
}

function identityHeadersOf({ feature, value }: Setting): readonly string[] {
  return BY_FIELD.get(feature)?.identityHeaders?.(value) ?? [];
}

/** Whether a field of a policy, as it was written, guards access. An unknown one may be a misspelt guard. */
export function guardsAccess(field: string, written: unknown): boolean {
  const feature = BY_FIELD.get(field);
  return feature?.whenInvalid !== "ignore" || feature.closesIf?.(written) === true;
}

/** Whether it has a feature that guards access. */
export function hasGuard(policy: Policy | undefined): boolean {
  return featuresIn(policy).some(({ feature }) => feature.whenInvalid === "close");
}
