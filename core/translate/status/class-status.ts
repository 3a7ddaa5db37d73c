import type { KubeObject } from "../kube-object.ts";
import type { Problem } from "../problem.ts";
import { type Fields, mergeConditions, positive, stampOf } from "./conditions.ts";

/** Sorted, as the specification requires. */
const SUPPORTED_FEATURES = [
  "Gateway",
  "GatewayAddressEmpty",
  "GatewayHTTPListenerIsolation",
  "GatewayHTTPSListenerDetectMisdirectedRequests",
  "GatewayPort8080",
  "GatewayRouteHostnameIntersectionPrecedence",
  "HTTPRoute",
  "HTTPRoute303RedirectStatusCode",
  "HTTPRoute307RedirectStatusCode",
  "HTTPRoute308RedirectStatusCode",
  "HTTPRouteBackendProtocolH2C",
  "HTTPRouteBackendProtocolWebSocket",
  "HTTPRouteBackendRequestHeaderModification",
  "HTTPRouteBackendTimeout",
  "HTTPRouteDestinationPortMatching",
  "HTTPRouteHostRewrite",
  "HTTPRouteMethodMatching",
  "HTTPRouteNamedRouteRule",
  "HTTPRouteParentRefPort",
  "HTTPRoutePathRedirect",
  "HTTPRoutePathRewrite",
  "HTTPRoutePortRedirect",
  "HTTPRouteQueryParamMatching",
  "HTTPRouteRequestTimeout",
  "HTTPRouteResponseHeaderModification",
  "HTTPRouteSchemeRedirect",
  "ReferenceGrant",
];

export function classStatus(object: KubeObject, rejected: Problem | undefined, time: string): Fields {
  const Accepted = positive("Accepted", rejected, "Wakegate serves this class.");
  return {
    conditions: mergeConditions(object.status, { Accepted }, stampOf(object, time)),
    supportedFeatures: SUPPORTED_FEATURES.map((name) => ({ name })),
  };
}
