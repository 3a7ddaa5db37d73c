import * as z from "zod";
import type { DeepReadonly } from "../../common/collections.ts";
import { namespaceName } from "../../common/names.ts";
import { PRIVATE_STATUS_PORT, STATUS_PORT } from "../../delivery/status-port.ts";
import { fleetIngressSchema, ingressSettingsSchema } from "./ingress.ts";
import { listenerOptionsSchema, metricsSchema } from "./listener-options.ts";
import { patchesSchema } from "./patches.ts";
import { shutdownSchema } from "./shutdown.ts";
import { leavesAVersion, NO_VERSION_LEFT } from "./tls.ts";

const duration = z
  .string()
  .regex(/^[1-9]\d{0,4}(ms|s|m|h)$/, "Must be a duration above zero in one unit, such as 500ms, 30s or 5m");

/** How a class's proxies reach backends. */
export const backendsSchema = z
  .strictObject({
    routing: z
      .enum(["Service", "Pods"])
      .describe("Whether a backend is reached at its Service's cluster IP, which is the default, or at its pods."),
    connectionLifetime: duration.describe(
      "For how long an HTTP connection to a backend takes new requests. By default 2s, and 60s to a host by name or address.",
    ),
    connectTimeout: duration.describe(
      "How long a connection may take to open. By default 5s, and where pods are reached directly 500ms, or 2s with TLS.",
    ),
    retries: z
      .int()
      .min(0)
      .max(10)
      .describe("How often a request that is safe to repeat is repeated, unless its rule says. The default is 3."),
  })
  .partial()
  .describe("Class only. How the proxies reach backends.");

/** A proxy remembers it in its head Secret, beside a part of its configuration. */
const MAX_POLICY_BYTES = 100_000;

/** Its fields are features', and are read one by one: see `policies/class-policy.ts`. */
export const classPolicySchema = z
  .strictObject({ defaults: z.looseObject({}), enforced: z.looseObject({}) })
  .partial()
  .refine((policy) => Buffer.byteLength(JSON.stringify(policy)) <= MAX_POLICY_BYTES, "Must be under 100 KB as JSON");

const DNS_NAME = /^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$/;
const QUANTITY = /^(\d+(\.\d*)?|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?$/;

/** The key of a label or an annotation. */
export const metadataKey = z
  .string()
  .regex(/^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?\/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/, "Must be a valid key");

/** A structural schema has no unions, so the CRD gets Kubernetes' marker and the pattern is checked here. */
function intOrString(pattern: RegExp, message: string): z.ZodUnknown {
  return z
    .unknown()
    .refine((value) => (typeof value === "number" || typeof value === "string") && pattern.test(`${value}`), message)
    .meta({ "x-kubernetes-int-or-string": true });
}

const count = z.int().min(1).max(10_000);
const podCount = intOrString(/^(\d+|\d\d?%|100%)$/, "Must be a number or a percentage");
const quantities = z.record(z.string(), intOrString(QUANTITY, "Must be a quantity, such as 500m or 1Gi"));
const kubernetesObject = z.looseObject({});
const keyPatterns = z.array(z.string().regex(/^[^*]*\*?$/, "Must be a key, or a prefix and *"));

const classFields = {
  image: z.string().regex(/^\S+$/, "Must be an image name").describe("Class only. The Envoy image."),
  imagePullSecrets: z
    .array(z.string().regex(DNS_NAME))
    .describe("Class only. Names of Secrets, in the proxy's namespace, for pulling the image."),
  mode: z
    .enum(["PerGateway", "Shared"])
    .describe("Class only. Pods for each Gateway, which is the default, or one Deployment for the whole class."),
  namespace: namespaceName.describe(
    "Class only. Where proxies run. By default the Gateway's namespace, or this profile's when Shared.",
  ),
  podSecurityContext: kubernetesObject.describe("Class only. Replaces the pod's whole securityContext."),
  watchSecret: z
    .boolean()
    .describe(
      "Class only. Whether each proxy gets a service account, with which its pods watch their configuration. The default is true.",
    ),
  allowExternalName: z
    .boolean()
    .describe("Class only. Whether an ExternalName Service may be a backend. The default is false."),
  allowHostUpstreams: z
    .boolean()
    .describe("Class only. Whether a StaticRoute may send traffic to a host by name or address. The default is false."),
  backends: backendsSchema,
  ingress: ingressSettingsSchema,
  patches: patchesSchema,
  policy: classPolicySchema,
  whenUnused: z
    .enum(["Keep", "Delete"])
    .describe(
      "Class only. What becomes of an IngressClass's own proxy and load balancer once it has no Ingress. The default is Keep.",
    ),
  allowedLabels: keyPatterns.describe(
    "Class only. The keys of a Gateway's infrastructure labels that pass; a final * matches any ending. By default all pass in the Gateway's namespace, and none in another.",
  ),
  allowedAnnotations: keyPatterns.describe(
    "Class only. Like allowedLabels, for a Gateway's infrastructure annotations and its profile's Service annotations.",
  ),
};

const podFields = {
  replicas: count.describe("How many pods run. Without it or autoscaling, the number is left to others."),
  autoscaling: z
    .strictObject({
      minReplicas: count.optional().describe("The fewest pods. The default is 1."),
      maxReplicas: count.describe("The most pods."),
      targetCPUUtilizationPercentage: count.optional().describe("Of the CPU that a pod requests. The default is 80."),
    })
    .refine(({ minReplicas = 1, maxReplicas }) => minReplicas <= maxReplicas, "minReplicas exceeds maxReplicas")
    .describe("Makes a HorizontalPodAutoscaler. It excludes replicas."),
  resources: z
    .strictObject({
      requests: quantities
        .optional()
        .describe("By default 25m of CPU, or 100m with autoscaling, and 64Mi of memory, unless they have a limit."),
      limits: quantities.optional().describe("By default none."),
    })
    .describe("The Envoy container's resources."),
  disruptionBudget: z
    .strictObject({
      minAvailable: podCount.optional().describe("A number or percentage of pods that must stay."),
      maxUnavailable: podCount.optional().describe("A number or percentage of pods that may go."),
    })
    .refine((budget) => Object.keys(budget).length === 1, "Set one of minAvailable and maxUnavailable")
    .describe("Makes a PodDisruptionBudget."),
  scheduling: z
    .strictObject({
      nodeSelector: z.record(metadataKey, z.string()).describe("As in a pod."),
      tolerations: z.array(kubernetesObject).describe("As in a pod."),
      affinity: kubernetesObject.describe("As in a pod."),
      topologySpreadConstraints: z
        .array(kubernetesObject)
        .describe("As in a pod. One without a labelSelector gets the proxy's own."),
      priorityClassName: z.string().regex(DNS_NAME).describe("As in a pod."),
    })
    .partial()
    .describe("Where the pods run."),
  metrics: metricsSchema,
  workers: z.int().min(1).max(256).describe("How many threads of a pod carry traffic. The default is 2."),
  shutdown: shutdownSchema,
  statusPort: z
    .literal([STATUS_PORT, PRIVATE_STATUS_PORT])
    .describe(
      "The pod's port for health checks, scrapers and passes. The default is 15021, or 61021 where labels ask for Istio's sidecar.",
    ),
};

const service = z
  .strictObject({
    type: z.enum(["LoadBalancer", "NodePort", "ClusterIP"]).describe("The default is LoadBalancer."),
    annotations: z.record(metadataKey, z.string()).describe("A Gateway's are added to its class's."),
    externalTrafficPolicy: z.enum(["Cluster", "Local"]).describe("Local keeps the client's address."),
    ipFamilyPolicy: z
      .enum(["SingleStack", "PreferDualStack", "RequireDualStack"])
      .describe("Whether the Service has both an IPv4 and an IPv6 address. By default it has one."),
    loadBalancerClass: z.string().min(1).describe("Kubernetes does not let it change once the Service exists."),
    loadBalancerSourceRanges: z
      .array(z.string().regex(/^[0-9a-fA-F.:]+\/\d{1,3}$/, "Must be a CIDR range"))
      .describe("The client ranges that the load balancer admits."),
    exposeStatusPort: z.boolean().describe("Adds port 15021, where a load balancer can check /ready."),
  })
  .partial()
  .describe("The Gateway's Service.");

/** No field has a default here, because a Gateway's profile overrides its class's field by field. */
export const proxyProfileSpecSchema = z
  .strictObject({ ...classFields, ...podFields, service, ...listenerOptionsSchema.shape })
  .partial()
  .refine(({ replicas, autoscaling }) => !(replicas && autoscaling), "Set replicas or autoscaling, not both")
  .refine(({ tls }) => leavesAVersion(tls), NO_VERSION_LEFT)
  .describe("How the proxies of a GatewayClass or a Gateway run.");

export type Profile = DeepReadonly<z.output<typeof proxyProfileSpecSchema>>;

const { mode: _mode, namespace: _namespace, policy: _policy, whenUnused: _whenUnused, ...movesNothing } = classFields;

/** What a FleetPolicy may set. A rollback could not undo what moves proxies or replaces a load balancer. */
export const fleetProfileSchema = z
  .strictObject({
    ...movesNothing,
    ingress: fleetIngressSchema,
    ...podFields,
    service: service
      .omit({ type: true, loadBalancerClass: true, ipFamilyPolicy: true, annotations: true })
      .describe("The Gateway's Service."),
    ...listenerOptionsSchema.shape,
  })
  .partial()
  .refine(({ replicas, autoscaling }) => !(replicas && autoscaling), "Set replicas or autoscaling, not both")
  .refine(({ tls }) => leavesAVersion(tls), NO_VERSION_LEFT)
  .describe("Fields of a ProxyProfile, which win over those of each class's own.");

export const CLASS_FIELDS = Object.keys(classFields);
export const POD_FIELDS = Object.keys(podFields);
