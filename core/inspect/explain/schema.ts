import * as z from "zod";
import { HEADER_NAME } from "../../common/header-names.ts";
import { isIpAddress } from "../../common/hostnames.ts";
import { filesSchema } from "../subject/subject.ts";
import { waitingSchema } from "../subject/waiting.ts";

const AUTHORITY = String.raw`(?:[\w-]+(?:\.[\w-]+)*\.?|\[[\da-f:.]+\])(?::\d{1,5})?`;
const HOST = new RegExp(`^${AUTHORITY}$`, "i");
const HTTP_URL = new RegExp(String.raw`^https?://${AUTHORITY}(?:[/?#]\P{Cc}*)?$`, "iu");

const urlSchema = z
  .string()
  .max(8192)
  .refine(
    (text) => HTTP_URL.test(text) && text.isWellFormed() && URL.canParse(text),
    "Must be an http or https URL without a user, such as https://shop.example/cart",
  );
const methodSchema = z.string().regex(/^[A-Z][A-Z-]{0,31}$/, "Must be a method in capitals, such as POST");
const addressSchema = z.string().refine(isIpAddress, "Must be an IP address");
const headerSchema = z
  .object({
    name: z.string().regex(HEADER_NAME, "Must be a header's name"),
    value: z
      .string()
      .max(8192)
      .regex(/^[\t\P{Cc}]*$/u, "A header's value must be on one line"),
  })
  .refine(({ name, value }) => name.toLowerCase() !== "host" || HOST.test(value.trim()), "Host must be a host name");

export const explainQuestionSchema = z.object({
  url: urlSchema.describe("Its port is the listener's, and its host is also the TLS server name."),
  method: methodSchema.default("GET"),
  headers: z.array(headerSchema).max(100).default([]).describe("A name may repeat. Host replaces the URL's."),
  clientAddress: addressSchema.optional().describe("Where the connection comes from, for address lists."),
  gateway: z
    .string()
    .max(512)
    .optional()
    .describe("namespace/name, or IngressClass/name for a class's own proxy. By default each that has a route for it."),
  files: filesSchema,
});
export type ExplainQuestion = z.output<typeof explainQuestionSchema>;

const key = z.string().describe("An object, as Kind/namespace/name or Kind/name.");
const rule = z.string().optional().describe("Where the rule stands in the object, such as spec.rules[0].");

const checkSchema = z.object({
  text: z.string().describe("What is checked."),
  verdict: z.enum(["passes", "refuses", "unknown"]).describe("The outcome assumes that an unknown one passes."),
});
export type Check = z.output<typeof checkSchema>;

const outcomeSchema = z.object({
  action: z
    .enum(["forward", "redirect", "respond", "stream", "close"])
    .describe("A stream goes to the backend unread. With close, the client gets no HTTP answer."),
  share: z.number().describe("The part of such requests that end this way, from 0 to 1."),
  weight: z.number().optional().describe("The backend's weight."),
  text: z.string().describe("All of this outcome in a few words."),
  backend: z.string().optional().describe("namespace/name:port of a Service, or host:port."),
  host: z.string().optional().describe("The Host that the backend sees."),
  path: z.string().optional().describe("The path and query that the backend sees."),
  status: z.int().optional().describe("The proxy's own answer."),
  grpcStatus: z.int().optional().describe("A gRPC call gets this, with HTTP status 200, in place of status."),
  location: z.string().optional().describe("Where a redirect leads."),
  checks: z.array(checkSchema).describe("In order, up to the first that refuses."),
  filters: z.array(z.string()).describe("What else applies. Values that are given to headers are left out."),
});
export type Outcome = z.output<typeof outcomeSchema>;

const policySchema = z.object({
  object: key,
  target: z.string().describe("The object that it applies through, and its section after a space."),
  fields: z.array(z.string()).describe("Its settings that are in force."),
  overridden: z.array(z.string()).describe("Those that an older or more specific setting replaces."),
});
export type AppliedPolicy = z.output<typeof policySchema>;

const answerSchema = z.object({
  gateway: key.describe("A Gateway, or the IngressClass of a class's own proxy."),
  listener: z
    .object({ name: z.string(), owner: key, protocol: z.string(), port: z.int(), hostname: z.string() })
    .optional()
    .describe("Absent if none on the port has the host."),
  route: z
    .object({
      object: key,
      rule,
      ruleName: z.string().optional(),
      hostname: z.string().describe("The route's hostname that applies, or *."),
      match: z.string().optional().describe("The rule's conditions, in words."),
    })
    .optional()
    .describe("Absent if no route takes the request."),
  policies: z.array(policySchema),
  outcomes: z.array(outcomeSchema).describe("At least one. With several, each request draws one."),
  notes: z
    .array(z.string())
    .describe(
      "What the profile adds, such as TLS settings, metrics, logs, tracing, or patches that may change the answer.",
    ),
  problems: z.array(z.string()).describe("What is wrong with the route or its policies."),
});
export type Answer = z.output<typeof answerSchema>;

const nearMissSchema = z.object({
  object: key,
  rule,
  gateway: key.optional().describe("Where it is served, if it is."),
  reason: z.enum(["outranked", "condition", "dropped", "not-served", "other-listener", "path"]),
  text: z.string().describe("Why it does not get the request."),
});
export type NearMiss = z.output<typeof nearMissSchema>;

export const explanationSchema = z.object({
  waiting: waitingSchema,
  request: z.object({
    method: z.string(),
    url: z.string().describe("As routes see it: with the Host that is sent, and its path normalised."),
    port: z.int().describe("The listener's."),
  }),
  answers: z.array(answerSchema).describe("One for each Gateway, the closest first. Empty if none has the port."),
  listeningPorts: z
    .array(z.int())
    .optional()
    .describe("If there is no answer: the TCP ports that the Gateways, or the named one, do listen on."),
  otherGateways: z.array(key).describe("These have the port too. Name one to have it explained."),
  nearMisses: z.array(nearMissSchema).describe("The closest first."),
  moreNearMisses: z.int().describe("How many were left out."),
});
export type Explanation = z.output<typeof explanationSchema>;
