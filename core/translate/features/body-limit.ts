import * as z from "zod";
import { type Json, typed } from "../xds/messages.ts";
import { feature, narrowestWins } from "./feature.ts";

export const bodyLimit = feature({
  field: "maxRequestBodyBytes",
  schema: z.int().min(0).describe("A larger body gets 413. Zero lifts a wider policy's limit."),
  whenInvalid: "ignore",
  merge: narrowestWins,
  resolve: (bytes) => bytes,
  mayBeAvoided: true,
  envoy: { filters: { body: (bytes) => (bytes > 0 ? [counter(bytes)] : []) } },
  describe: (bytes) => ({ "body limit": bytes > 0 && `${bytes} bytes` }),
  judge: (bytes) => (bytes > 0 ? { verdict: "unknown", note: "a larger body gets 413" } : undefined),
});

/** Counts the body as it streams. */
function counter(bytes: number): Json {
  return typed("filters.http.body_size_limit.v3.BodySizeLimit", { max_request_bytes: bytes });
}
