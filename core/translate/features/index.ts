import type { Policy, Setting } from "../model/policies.ts";
import { addresses } from "./addresses.ts";
import { affinity } from "./affinity.ts";
import { apiKeys } from "./api-keys.ts";
import { authorization } from "./authorization.ts";
import { basicAuth } from "./basic-auth.ts";
import { bodyLimit } from "./body-limit.ts";
import { csrf } from "./csrf.ts";
import { type Feature, PHASES } from "./feature.ts";
import { requestHeaders, responseHeaders } from "./headers.ts";
import { jwt } from "./jwt.ts";
import { rateLimit } from "./rate-limit.ts";
import { webSockets } from "./web-sockets.ts";

/** In the order of the CRD's fields, in which they also add to a phase, a route or a cluster. */
export const FEATURES: readonly Feature[] = [
  // Who may come in.
  addresses,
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
  affinity,

  // What requests and answers look like.
  requestHeaders,
  responseHeaders,
];

export interface FeatureInUse {
  feature: Feature;
  value: unknown;
}

/** The features that a policy sets, each with its value. */
export function featuresIn(policy: Policy | undefined): FeatureInUse[] {
  if (!policy) return [];
  return FEATURES.flatMap((feature) => {
    const value = feature.in(policy);
    return value === undefined ? [] : { feature, value };
  });
}

/** Those that can refuse a request, in the order in which it meets them. */
export function checksIn(policy: Policy | undefined): FeatureInUse[] {
  const rank = ({ envoy }: Feature): number =>
    envoy.refusal ? 0 : PHASES.findIndex((phase) => phase !== "answer" && envoy.filters?.[phase]);
  return featuresIn(policy)
    .filter(({ feature }) => rank(feature) >= 0)
    .sort((a, b) => rank(a.feature) - rank(b.feature));
}

/** Whether it guards a whole listener if its policy names a Gateway or a listener. */
export function isListenerGuard(setting: Setting): boolean {
  return FEATURES.some(({ field, merge }) => field === setting.feature && merge.guardsListener);
}

/** Whether it has a feature that guards access. */
export function hasGuard(policy: Policy | undefined): boolean {
  return featuresIn(policy).some(({ feature }) => feature.whenInvalid === "close");
}
