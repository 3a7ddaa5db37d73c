import * as z from "zod";
import { inField, type Problem } from "../../common/problem.ts";
import type { Policy } from "../model/policies.ts";
import { durationSchema, milliseconds, millisecondsWithin } from "../values/schemas.ts";
import { feature, narrowestWinsByField } from "./feature.ts";

/** In milliseconds, under the names of the spec, since each is a setting of its own. Zero lifts a wider value. */
interface Limits {
  request?: number | undefined;
  backendRequest?: number | undefined;
  idle?: number | undefined;
  connect?: number | undefined;
}

const schema = z
  .strictObject({
    request: durationSchema.describe("For all tries of a request, until its answer ends. 0s means no limit."),
    backendRequest: durationSchema.describe("For each try. 0s means no limit."),
    idle: durationSchema.describe("The longest silence of a request and its answer. 0s lifts a wider value."),
    connect: durationSchema.describe("For opening a connection, up to 5m. 0s lifts a wider value."),
  })
  .partial()
  .describe("Limits on the time that a backend may take. A rule's own timeouts and an Ingress's annotations win.");

function limitsOf(spec: z.output<typeof schema>): Limits {
  return Object.fromEntries(Object.entries(spec).flatMap(([name, text]) => (text ? [[name, milliseconds(text)]] : [])));
}

export const timeouts = feature({
  field: "timeouts",
  schema,
  whenInvalid: "ignore",
  merge: narrowestWinsByField,
  resolve(spec): Limits | Problem {
    const connect = millisecondsWithin(spec.connect ?? "0s", "0s", "5m");
    return typeof connect === "number" ? limitsOf(spec) : inField<Limits>("spec.timeouts.connect", connect);
  },
  amend({ action }, { request, backendRequest, idle }) {
    if (action.kind !== "forward") return {};
    const { requestMs, backendMs, idleMs } = action.timeouts;
    const limits = {
      requestMs: request ?? requestMs,
      backendMs: backendRequest ?? backendMs,
      idleMs: (idle ?? idleMs) || undefined,
    };
    return { action: { ...action, timeouts: limits } };
  },
  envoy: {
    cluster: {
      settings: ({ connect }, _forward, { connectTimeoutMs }) =>
        connect && connect !== connectTimeoutMs ? { connectTimeoutMs: connect } : undefined,
      needsPods: false,
    },
  },
  // They show in the words for the rule and its backends.
  describe: () => ({}),
});

/** What a rule states itself, as the narrowest policy. Even its `0s` wins over a RoutePolicy's limit. */
export function statedTimeouts(
  spec: Pick<z.output<typeof schema>, "request" | "backendRequest"> = {},
): Policy | undefined {
  const limits = limitsOf(spec);
  return Object.keys(limits).length > 0 ? timeouts.of(limits) : undefined;
}
