// What the rest of Wakegate may use of translate, beside the types in `model/` and the rules in `routing/`.
// biome-ignore-all assist/source/organizeImports: the groups tell what each export is for.

// The stages.
export { type Rendering, type Resolution, render, report, resolve, type Translated, translate } from "./translate.ts";
export { type ReadableTranslation, readable, withoutKeys } from "./readable.ts";

// What is known of ingress-nginx's annotations, for their reference and for a migration.
export { PREFIX as NGINX_PREFIX } from "./inputs/ingress/nginx/annotations.ts";
export { CATALOGUE, ROWS } from "./inputs/ingress/nginx/catalogue.ts";
export { isAnnotationOn, nginxAnnotation } from "./inputs/ingress/nginx/lookup.ts";
export { ALIASES, DOCUMENTED } from "./inputs/ingress/nginx/names.ts";
export type { AnnotationRow } from "./inputs/ingress/nginx/row.ts";

// What their results mean, for passes and questions.
export { errorPages } from "./features/error-pages.ts";
export { checksIn, featuresIn, isListenerGuard } from "./features/index.ts";
export { telemetry } from "./features/telemetry.ts";
export { describeGuard, judgeGuard } from "./guards/index.ts";
export type { ListenerOptions } from "./profile/listener-options.ts";
export { parseSnippet } from "./inputs/ingress/nginx/grammar.ts";
export { parseIngress } from "./inputs/ingress/schema.ts";
export { parentKeysOf } from "./inputs/gateway-api/strays.ts";
export { patchesOn } from "./patches/apply.ts";
export { assignAddresses } from "./proxy/addresses.ts";
export { podRefusalOf } from "./proxy/deployment.ts";
export { IP_TAKEN } from "./proxy/moves.ts";
export { objectsOf } from "./proxy/proxies.ts";
export { leafOf } from "./snapshot/certificates.ts";
export { readyPorts } from "./snapshot/endpoints.ts";
export { podChoiceOf, vacancyOf } from "./snapshot/readiness.ts";
export type { ObjectIndex } from "./snapshot/object-index.ts";
export { addressProblem } from "./status/address-status.ts";
export { NO_READY_POD } from "./status/diagnostics.ts";
export { problemsIn } from "./status/problems.ts";
export { nextExpiry } from "./status/listener-warnings.ts";
export { unlistedInUse } from "./unlisted.ts";
export { pathMatch } from "./values/paths.ts";

// What a migration may put in a profile.
export { checkClassHeader } from "./inputs/ingress/class-settings.ts";
export { DEFAULTED_ANNOTATIONS } from "./profile/controller-wide.ts";
export { CURVES } from "./profile/tls.ts";
export { selectCiphers } from "./values/cipher-lists.ts";

// Which pods and namespaces the selectors choose that a migration meets.
export { labelSelector } from "./inputs/gateway-api/gateway-schema.ts";
export { selects } from "./snapshot/namespaces.ts";

// What a FleetPolicy may hold, and which a cluster has.
export { checkRevision } from "./policies/fleet-check.ts";
export { fleetFieldsSchema } from "./policies/schema.ts";
export { heldPoliciesIn, keptPoliciesOf, lostPolicies } from "./snapshot/fleet.ts";

// What is installed, or run by hand.
export { INSTALLED_PROFILE } from "./classes/installed.ts";
export { exposureLinkSpecSchema, exposureSpecSchema } from "./inputs/exposure/schema.ts";
export { staticRouteSpecSchema, staticRouteStatusSchema } from "./inputs/static-route/schema.ts";
export { proxyProfileSpecSchema, routePolicySpecSchema, routePolicyStatusSchema } from "./policies/schema.ts";
export type { Profile } from "./profile/schema.ts";
export { RESTRICTED_POD } from "./proxy/pod-template.ts";
export { selfManagedTemplate } from "./proxy/self-managed.ts";
export { exposureStatusSchema } from "./snapshot/exposure-records.ts";
export { classRecordOf } from "./snapshot/records.ts";
export { preciseHostname } from "./values/schemas.ts";
