import * as z from "zod";
import { inField, isProblem, type Problem } from "../../common/problem.ts";
import type { Cors, Handling } from "../model/http.ts";
import { upstreamsOf } from "../routing/handling.ts";
import { compileCors } from "../values/cors.ts";
import { typed } from "../xds/messages.ts";
import { feature, narrowestWins } from "./feature.ts";

/** A call that fails at once has its status in headers, which a page can read only if they are exposed. */
const STATUS_HEADERS = ["grpc-status", "grpc-message", "grpc-status-details-bin"];
const PREFLIGHT_SECONDS = 7200;

interface GrpcWeb {
  isEnabled: boolean;
  cors?: Cors;
}

const cors = z.strictObject({
  allowOrigins: z.array(z.string().max(253)).min(1).max(64).describe("Such as https://shop.example, with `*` for any."),
  allowCredentials: z.boolean().optional().describe("Whether their calls may carry cookies."),
  exposeHeaders: z.array(z.string().max(256)).max(64).optional().describe("Response metadata that they may read."),
});

export const grpcWeb = feature({
  field: "grpcWeb",
  schema: z
    .strictObject({
      enabled: z.boolean().optional().describe("The default is true. False lifts a wider policy's."),
      cors: cors.optional().describe("Lets pages of other origins call. A rule's own CORS filter wins."),
    })
    .describe("Turns a browser's gRPC-Web calls into gRPC, for a backend that speaks HTTP/2."),
  whenInvalid: "ignore",
  merge: narrowestWins,
  resolve({ enabled: isEnabled = true, cors: spec }): GrpcWeb | Problem {
    if (!spec) return { isEnabled };
    const { allowOrigins, allowCredentials = false, exposeHeaders = [] } = spec;
    const calls = { allowMethods: ["POST"], allowHeaders: ["*"], maxAge: PREFLIGHT_SECONDS };
    const compiled = compileCors({ ...calls, allowOrigins, allowCredentials, exposeHeaders });
    return isProblem(compiled) ? inField("spec.grpcWeb.cors", compiled) : { isEnabled, cors: compiled };
  },
  amend(handling, value): Partial<Handling> {
    const allowed = handling.cors ?? value.cors;
    if (!value.isEnabled || !allowed || !speaksHttp2(handling)) return {};
    return { cors: { ...allowed, exposedHeaders: [...new Set([...allowed.exposedHeaders, ...STATUS_HEADERS])] } };
  },
  envoy: { filters: { answer: ({ isEnabled }) => (isEnabled ? [typed("filters.http.grpc_web.v3.GrpcWeb")] : []) } },
  describe: ({ isEnabled }, forwards) => ({ "gRPC-Web": isEnabled && forwards.length > 0 && "on" }),
});

/** A Gateway's policy must not open its other routes to the origins. */
function speaksHttp2({ action }: Handling): boolean {
  return action.kind === "forward" && upstreamsOf(action).some(({ protocol }) => protocol === "http2");
}
