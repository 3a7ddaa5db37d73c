import * as z from "zod";
import { objectName, portNumber } from "../../common/name-formats.ts";
import { FEATURES } from "../features/index.ts";
import { fleetProfileSchema, proxyProfileSpecSchema as profileSchema } from "../profile/schema.ts";

const TARGET_KINDS = ["Gateway", "HTTPRoute", "GRPCRoute", "Ingress", "StaticRoute"] as const;

export const targetRefSchema = z.object({
  group: z.string().max(253).optional().describe("The target's API group. It follows from the kind if left out."),
  kind: z.enum(TARGET_KINDS),
  name: objectName,
  sectionName: z.string().min(1).max(253).optional().describe("A Gateway's listener, or a named rule of a route."),
});
export type TargetRef = z.output<typeof targetRefSchema>;

export const labelExpressionSchema = z
  .strictObject({
    key: z.string().min(1).max(317),
    operator: z.enum(["In", "NotIn", "Exists", "DoesNotExist"]),
    values: z.array(z.string().max(63)).max(64).optional().describe("For In and NotIn."),
  })
  .refine(
    ({ operator, values = [] }) => operator.endsWith("In") === values.length > 0,
    "In and NotIn need values, and the other operators take none",
  );

const targetSelectorSchema = z.strictObject({
  ...targetRefSchema.pick({ group: true, kind: true }).shape,
  matchLabels: z.record(z.string(), z.string()).optional().describe("Labels that a target must have."),
  matchExpressions: z.array(labelExpressionSchema).max(16).optional().describe("As in any label selector."),
});

/** What a RoutePolicy and a class's policy both hold. */
export const policyFields = {
  exemptAcmeChallenges: z
    .boolean()
    .optional()
    .describe("If true, this policy leaves out GET requests to rules for /.well-known/acme-challenge/."),
  ...Object.fromEntries(FEATURES.map(({ field, schema }) => [field, schema.optional()])),
};

export const routePolicySpecSchema = z
  .strictObject({
    targetRefs: z.array(targetRefSchema).min(1).max(16).optional().describe("Objects in the policy's own namespace."),
    targetSelectors: z
      .array(targetSelectorSchema)
      .min(1)
      .max(16)
      .optional()
      .describe(
        "Chooses objects of a kind in the policy's own namespace by their labels. Without labels, it chooses all.",
      ),
    ...policyFields,
  })
  .refine((spec) => spec.targetRefs ?? spec.targetSelectors, "Set targetRefs or targetSelectors")
  .meta({ anyOf: [{ required: ["targetRefs"] }, { required: ["targetSelectors"] }] });

const classLevel = z.strictObject(policyFields);

/** The fields of a FleetPolicy's spec that reach a cluster. */
export const fleetFieldsSchema = z
  .strictObject({
    profile: fleetProfileSchema,
    defaults: classLevel.describe("Fields of a RoutePolicy, which a class or any narrower policy may override."),
    enforced: classLevel.describe("Fields of a RoutePolicy, which nothing in a cluster can lift."),
  })
  .partial();

/** As the API server checks it. Translate reads the fields of `policy` one by one, so that a mistake spares the rest. */
export const proxyProfileSpecSchema = profileSchema.safeExtend({
  policy: z
    .strictObject({
      defaults: classLevel.describe("Fields of a RoutePolicy, which any narrower policy or annotation may override."),
      enforced: classLevel.describe("Fields of a RoutePolicy, which nothing can lift."),
    })
    .partial()
    .describe("Class only. Policy for all of the class's Gateways, routes and Ingresses.")
    .optional(),
});

const condition = z.object({
  type: z.string(),
  status: z.enum(["True", "False", "Unknown"]),
  reason: z.string(),
  message: z.string(),
  observedGeneration: z.int().min(0).optional(),
  lastTransitionTime: z.string(),
});

const ancestor = z.object({
  ancestorRef: z
    .object({
      group: z.string(),
      kind: z.string(),
      namespace: z.string(),
      name: z.string(),
      sectionName: z.string(),
      port: portNumber,
    })
    .partial(),
  controllerName: z.string(),
  conditions: z.array(condition).max(8).optional(),
});

export const routePolicyStatusSchema = z.object({
  ancestors: z.array(ancestor).max(16).optional().describe("How the policy fares on each Gateway that it affects."),
});
