import * as z from "zod";
import { mutateRequest, setHeader } from "../xds/headers.ts";
import type { Json } from "../xds/messages.ts";
import { feature, narrowestWins } from "./feature.ts";

export interface Bandwidth {
  /** For each response. */
  kibPerSecond: number;
  /** A response that declares no greater length is not slowed. */
  freeBytes?: number | undefined;
}

/** The filter of `envoy/throttle.ts` takes its rate from this. */
export const RATE_HEADER = "x-envoy-fault-throughput-response";

function noteRate({ kibPerSecond }: Bandwidth): Json {
  return mutateRequest(
    { append: setHeader(RATE_HEADER, String(kibPerSecond)) },
    { remove: `${RATE_HEADER}-percentage` },
  );
}

/** No policy has this field: an Ingress's `limit-rate` sets it. */
export const bandwidth = feature({
  field: "bandwidth",
  schema: z.custom<Bandwidth>(),
  whenInvalid: "ignore",
  merge: narrowestWins,
  resolve: (value) => value,
  mayBeAvoided: true,
  envoy: { filters: { answer: (value, _, forward) => (forward ? [noteRate(value)] : []) } },
  describe: ({ kibPerSecond, freeBytes }, forwards) => ({
    bandwidth:
      forwards.length > 0 && `${kibPerSecond} KiB/s for each response${freeBytes ? ` over ${freeBytes} bytes` : ""}`,
  }),
});
