import * as z from "zod";
import { objectKey } from "../../common/kube-object.ts";
import { spelled } from "../../common/phrases.ts";
import { feature, narrowestWins } from "./feature.ts";

const count = z.int().min(1).max(1_000_000);

export const circuitBreaker = feature({
  field: "circuitBreaker",
  schema: z
    .strictObject({
      maxConnections: count.describe("Open connections. Further requests wait for one."),
      maxPendingRequests: count.describe("Requests that wait for a connection. Further ones get 503."),
      maxParallelRequests: count.describe("Requests at the backend. Further ones get 503."),
      maxParallelRetries: z.int().min(0).max(1_000_000).describe("Retries under way. Further ones are not made."),
    })
    .partial()
    .describe(
      "What each proxy pod lets a route ask of a backend at once. An empty object lifts a wider policy's limits.",
    ),
  whenInvalid: "ignore",
  merge: narrowestWins,
  resolve: (limits, { owner }) => ({ limits, owner: objectKey(owner) }),
  envoy: {
    cluster: {
      // Envoy counts by cluster, so each policy and each route gets one of its own.
      settings: ({ limits, owner }, _forward, _upstream, route) =>
        Object.keys(limits).length > 0 ? { breaker: { ...limits, sharedBy: `${owner} ${route}` } } : undefined,
      needsPods: false,
    },
  },
  describe: ({ limits }, forwards) => ({ "circuit breaker": forwards.length > 0 && spelled(limits) }),
});
