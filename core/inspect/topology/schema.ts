import * as z from "zod";
import { waitingSchema } from "../subject/waiting.ts";

const keySchema = z.string().describe("An object's kind, namespace and name, as in `HTTPRoute/shop/cart`.");

const gatewaySchema = z.object({
  key: keySchema.describe("A Gateway, or an IngressClass that has a proxy of its own."),
  addresses: z.array(z.string()),
  shadows: z.array(z.string()).optional().describe("The IngressClasses that it serves in the shadow, if any."),
  listeners: z.array(
    z.object({ name: z.string(), protocol: z.string(), port: z.number(), hostname: z.string(), served: z.boolean() }),
  ),
});
export type TopologyGateway = z.infer<typeof gatewaySchema>;

const backendSchema = z.object({
  kind: z
    .enum(["service", "host", "unresolved", "answer"])
    .describe("Requests for an `unresolved` backend fail. An `answer` comes from the proxy itself."),
  name: z.string().describe("`namespace/name` of a Service, even a missing one, a host, an answer's status, or empty."),
  port: z.number().optional(),
  share: z.number().optional().describe("Its part of the traffic, if that is below 1 and the same in all its rules."),
  mirror: z.boolean().optional().describe("It only gets copies."),
  fallback: z.boolean().optional().describe("It only gets requests while another backend is down."),
});
export type TopologyBackend = z.infer<typeof backendSchema>;

const ruleSchema = z.object({
  rule: z.string().optional().describe("Where it stands in the object, such as `spec.rules[0]`."),
  hostnames: z.array(z.string()).describe("`*` is any host."),
  paths: z.array(z.string()).describe("Empty if the path does not matter."),
  matches: z.array(z.string()).describe("Each match in words, with its other conditions."),
  backends: z.array(backendSchema).describe("Each with its share of this rule's traffic."),
});
export type TopologyRule = z.infer<typeof ruleSchema>;

const askedSchema = z.object({
  parents: z.array(z.string()).describe("The Gateways or the class that it names, even missing ones."),
  rules: z.array(ruleSchema),
});
export type Asked = z.infer<typeof askedSchema>;

const routeSchema = z.object({
  key: keySchema.describe("A route of any kind, an Ingress, a StaticRoute or an Exposure."),
  hostnames: z.array(z.string()),
  paths: z.array(z.string()),
  gateways: z.array(keySchema).describe("Those that serve it."),
  refusedBy: z.array(keySchema).describe("Gateways that it names, and that do not serve it."),
  backends: z.array(backendSchema),
  rules: z
    .array(ruleSchema)
    .optional()
    .describe("As they are served. Absent if the cluster's agent is too old to tell."),
  asked: askedSchema.optional().describe("What its spec says, if it has a problem or is not served."),
});
export type TopologyRoute = z.infer<typeof routeSchema>;

const problemSchema = z.object({
  key: keySchema,
  severity: z.enum(["error", "warning"]),
  reason: z.string(),
  message: z.string(),
});
export type TopologyProblem = z.infer<typeof problemSchema>;

export const topologySchema = z.object({
  waiting: waitingSchema,
  gateways: z.array(gatewaySchema),
  routes: z.array(routeSchema),
  problems: z.array(problemSchema).describe("Errors first. Some are about other objects, such as policies."),
});
export type Topology = z.infer<typeof topologySchema>;
