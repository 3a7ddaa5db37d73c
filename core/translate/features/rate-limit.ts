import * as z from "zod";
import { uniqueBy } from "../../common/collections.ts";
import { joined, type Phrase } from "../../common/phrases.ts";
import { inField, isProblem, isValid, type Problem, summarize, unsupported } from "../../common/problem.ts";
import { isKnownErrorStatus } from "../../common/statuses.ts";
import { askingText } from "../routing/words.ts";
import { type Scope, serviceAt, serviceRef } from "../snapshot/scope.ts";
import { claimName } from "../values/claims.ts";
import { checkHeaderName } from "../values/headers.ts";
import { durationSchema, milliseconds, positiveCount } from "../values/schemas.ts";
import type { Json } from "../xds/messages.ts";
import { feature, narrowestWins } from "./feature.ts";
import {
  exemptionText,
  type Limit,
  localCounter,
  PERIODS,
  type Reach,
  type Refusal,
  type SharedLimits,
  sharedCounter,
  valueNotes,
} from "./rate-counters.ts";

const PER = { Route: "route", Client: "client", Header: "header", Claim: "claim" } as const;
const MAX_TIMEOUT_MS = 10_000;

/** A request must be within all of the limits. */
export interface RateLimit extends Refusal, Reach {
  /** Each proxy counts these for itself. */
  limits: Limit[];
  shared?: SharedLimits | undefined;
}

const limitSchema = z.strictObject({
  requests: positiveCount.describe("How many requests may pass in each unit of time."),
  unit: z.enum(["Second", "Minute", "Hour", "Day"]),
  per: z
    .enum(["Route", "Client", "Header", "Claim"])
    .optional()
    .describe("Counts all requests together (the default), by address, or by the value of `header` or `claim`."),
  header: z.string().max(256).optional().describe("For `per: Header`. Requests without it are counted together."),
  claim: claimName
    .optional()
    .describe("For `per: Claim`: a claim of the verified token. Requests without it are counted together."),
  burst: positiveCount.optional().describe("How many may pass at once after a quiet time. The default is `requests`."),
  shared: z.boolean().optional().describe("Whether `service` counts it. The default is true if there is one."),
});

const serviceSchema = serviceRef
  .extend({
    // The reference service joins the parts of a counter's name with underscores, so one here could forge the rest.
    domain: z
      .string()
      .max(63)
      .regex(/^[a-zA-Z\d.-]+$/, "Must hold only letters, digits, dots and hyphens")
      .optional()
      .describe("A domain that the service knows. The default is `wakegate`."),
    timeout: durationSchema.optional().describe("How long a request waits for it: 100ms by default, and at most 10s."),
    failClosed: z.boolean().optional().describe("If true, requests get 503 while it fails. By default they pass."),
  })
  .describe("A Service that speaks Envoy's rate limit protocol over gRPC, and counts for all replicas.");

const goesByIdentity = ({ name }: Limit): boolean => name !== undefined;

export const rateLimit = feature({
  field: "rateLimit",
  schema: z
    .strictObject({
      limits: z
        .array(limitSchema)
        .max(8)
        .describe("A request must be within all. An empty list lifts a wider policy's."),
      status: z.int().min(400).max(599).optional().describe("The answer to a request over a limit; 429 by default."),
      responseHeaders: z.boolean().optional().describe("Adds `X-RateLimit-*` to answers, and `Retry-After` to a 429."),
      service: serviceSchema.optional(),
    })
    .describe("Each replica of the proxy counts for itself, unless `service` counts for all."),
  whenInvalid: "ignore",
  closesIf: (spec) => z.object({ service: z.object({ failClosed: z.literal(true) }) }).safeParse(spec).success,
  merge: narrowestWins,
  resolve({ limits, status = 429, responseHeaders, service }, scope): RateLimit | Problem {
    if (!isKnownErrorStatus(status)) {
      return unsupported(`spec.rateLimit.status: ${status} is not a standard HTTP status.`);
    }
    const all = limits.map((each, index) => inField(`spec.rateLimit.limits[${index}]`, readLimit(each, !!service)));
    const where = (isShared: boolean): Limit[] =>
      all.filter(isValid).flatMap((each) => (each.isShared === isShared ? each.limit : []));
    const shared = service && where(true).length > 0 ? sharedLimits(where(true), service, scope) : undefined;
    if (isProblem(shared)) return shared;
    const value = { status, limits: where(false), shared, responseHeaders: responseHeaders || undefined };
    return summarize(all.filter(isProblem)) ?? value;
  },
  upstreams: ({ shared }) => (shared ? [shared.upstream] : []),
  envoy: {
    filters: {
      access({ limits, shared, ...refusal }): Json[] {
        const early = limits.filter((limit) => !goesByIdentity(limit));
        return localCounter(early, refusal, !shared && early.length === limits.length);
      },
      permission: ({ limits, shared, ...refusal }, clusterOf) => [
        ...valueNotes([...limits, ...(shared?.limits ?? [])]),
        ...localCounter(limits.filter(goesByIdentity), refusal, !shared),
        ...(shared ? [sharedCounter(shared, refusal, clusterOf(shared.upstream))] : []),
      ],
    },
  },
  describe({ limits, shared, status, responseHeaders, sharedBy, exempt }): Record<string, Phrase | false | undefined> {
    const then = `then ${status}${responseHeaders ? ", told in headers" : ""}`;
    const local = limits.map((limit) => `${limitText(limit)} (burst ${limit.burst})`);
    const across = sharedBy ? ` across ${sharedBy}` : "";
    return {
      "rate limit": limits.length > 0 && `${local.join(" and ")}${across}${exemptionText(exempt)}, ${then}`,
      "shared rate limit": shared && sharedText(shared, then),
    };
  },
});

function readLimit(
  spec: z.output<typeof limitSchema>,
  hasService: boolean,
): { limit: Limit; isShared: boolean } | Problem {
  const { requests, unit, per = "Route", header, claim, burst = requests, shared: isShared = hasService } = spec;
  if ((per === "Header") !== (header !== undefined)) return unsupported("`per: Header` and `header` need each other.");
  if ((per === "Claim") !== (claim !== undefined)) return unsupported("`per: Claim` and `claim` need each other.");
  if (isShared && !hasService) return unsupported("A shared limit needs spec.rateLimit.service.");
  if (isShared && burst !== requests)
    return unsupported("A shared limit has no burst. Remove it, or set `shared: false`.");
  const limit = { per: PER[per], name: header?.toLowerCase() ?? claim, requests, periodSeconds: PERIODS[unit], burst };
  return (header === undefined ? undefined : checkHeaderName(header)) ?? { limit, isShared };
}

function sharedLimits(limits: Limit[], service: z.output<typeof serviceSchema>, scope: Scope): SharedLimits | Problem {
  const { domain = "wakegate", timeout = "100ms", failClosed: failsClosed = false, ...ref } = service;
  const timeoutMs = milliseconds(timeout);
  if (timeoutMs < 1 || timeoutMs > MAX_TIMEOUT_MS) {
    return unsupported("spec.rateLimit.service.timeout: It must be between 1ms and 10s.");
  }
  const upstream = inField("spec.rateLimit.service", serviceAt(ref, scope, { carries: "grpc" }));
  // The service would count a request twice against a limit that is listed twice.
  return isProblem(upstream)
    ? upstream
    : { limits: uniqueBy(limits, limitText), upstream, domain, timeoutMs, failsClosed };
}

function limitText({ requests, periodSeconds, per, name }: Limit): string {
  return `${requests} in ${periodSeconds} s per ${per}${name ? ` ${name}` : ""}`;
}

function sharedText({ limits, upstream, domain, timeoutMs, failsClosed }: SharedLimits, then: string): Phrase {
  const rest = `in domain ${domain}, and ${failsClosed ? "refuse" : "pass"} without an answer in ${timeoutMs} ms`;
  return joined([limits.map(limitText).join(" and "), then, askingText(upstream, rest)]);
}
