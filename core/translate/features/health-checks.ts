import * as z from "zod";
import { joined, type Phrase } from "../../common/phrases.ts";
import { inField, isProblem, type Problem, unsupported } from "../../common/problem.ts";
import type { ActiveCheck, PassiveCheck, Probe, Upstream } from "../model/upstreams.ts";
import { upstreamsOf } from "../routing/handling.ts";
import { durationSchema, millisecondsWithin, preciseHostname } from "../values/schemas.ts";
import { feature, narrowestWins } from "./feature.ts";

interface HealthChecks {
  active?: ActiveCheck | undefined;
  passive?: PassiveCheck | undefined;
}

const threshold = z.int().min(1).max(100);
const errorCount = z.int().min(1).max(10_000);

const activeSchema = z
  .strictObject({
    http: z
      .strictObject({
        path: z
          .string()
          .max(1024)
          .regex(/^\/[!"$-~]*$/, "Must start with a slash, and hold only visible ASCII other than #")
          .describe("What to GET, with any query."),
        host: preciseHostname.optional().describe("The Host header. By default the backend's own name."),
        statuses: z
          .array(z.int().min(200).max(599))
          .min(1)
          .max(32)
          .optional()
          .describe("The statuses that pass. By default 200 to 399."),
      })
      .describe("Sends a request."),
    grpc: z
      .strictObject({
        service: z
          .string()
          .max(256)
          .regex(/^[!-~]*$/, "Must hold only visible ASCII")
          .optional()
          .describe("The service to ask about. By default the whole server."),
      })
      .describe("Calls grpc.health.v1.Health/Check. A backend that is reached over HTTP/1.1 gets the TCP check."),
    tcp: z.strictObject({}).describe("Opens a connection."),
    interval: durationSchema.describe("Between the checks of one pod, from 1s to 5m. The default is 3s."),
    timeout: durationSchema.describe("For one check, from 100ms to 10s. The default is 1s."),
    unhealthyThreshold: threshold.describe("Failures in a row that take a pod out. The default is 2."),
    healthyThreshold: threshold.describe("Passes in a row that bring it back. The default is 1."),
  })
  .partial()
  .describe("Each proxy pod asks each backend pod. Set one of http, grpc and tcp.");

const passiveSchema = z
  .strictObject({
    consecutive5xx: errorCount.describe(
      "5xx answers, timeouts and failed connections in a row. The default is 5, unless consecutiveGatewayErrors is set.",
    ),
    consecutiveGatewayErrors: errorCount.describe("The same, but of the answers only 502, 503 and 504 count."),
    ejectionTime: durationSchema.describe(
      "For how long the pod is left out, from 1s to 1h. It grows if that happens again. The default is 30s.",
    ),
    maxEjectionPercent: threshold.describe(
      "The most pods that are left out at once. One always can be. The default is 100.",
    ),
  })
  .partial()
  .describe("Leaves out a pod whose requests fail.");

function resolveActive(spec: z.output<typeof activeSchema>): ActiveCheck | Problem {
  const { http, grpc, tcp, unhealthyThreshold = 2, healthyThreshold = 1 } = spec;
  const field = "spec.healthChecks.active";
  const probes: (Probe | undefined)[] = [
    http && { kind: "http", ...http },
    grpc && { kind: "grpc", ...grpc },
    tcp && { kind: "tcp" },
  ];
  const [probe, another] = probes.filter((each) => each !== undefined);
  if (!probe || another) return unsupported(`${field}: Set one of http, grpc and tcp.`);
  const intervalMs = inField(`${field}.interval`, millisecondsWithin(spec.interval ?? "3s", "1s", "5m"));
  if (isProblem(intervalMs)) return intervalMs;
  const timeoutMs = inField(`${field}.timeout`, millisecondsWithin(spec.timeout ?? "1s", "100ms", "10s"));
  return isProblem(timeoutMs) ? timeoutMs : { probe, intervalMs, timeoutMs, unhealthyThreshold, healthyThreshold };
}

function resolvePassive(spec: z.output<typeof passiveSchema>): PassiveCheck | Problem {
  const { consecutiveGatewayErrors: gatewayErrors, ejectionTime = "30s", maxEjectionPercent = 100 } = spec;
  const ejectionMs = inField("spec.healthChecks.passive.ejectionTime", millisecondsWithin(ejectionTime, "1s", "1h"));
  const serverErrors = spec.consecutive5xx ?? (gatewayErrors ? undefined : 5);
  return isProblem(ejectionMs) ? ejectionMs : { serverErrors, gatewayErrors, ejectionMs, maxEjectionPercent };
}

/** Envoy refuses a gRPC check on a cluster without HTTP/2. */
function fitted(check: ActiveCheck, { protocol }: Upstream): ActiveCheck {
  return check.probe.kind === "grpc" && protocol !== "http2" ? { ...check, probe: { kind: "tcp" } } : check;
}

function probeText(probe: Probe): Phrase {
  if (probe.kind === "tcp") return "a TCP connection";
  if (probe.kind === "grpc") return joined(["gRPC health", probe.service && `of ${probe.service}`], " ");
  const { path, host = "", statuses } = probe;
  return joined([`GET ${host}${path}`, statuses && `for ${statuses.join(",")}`], " ");
}

function activeText({ probe, intervalMs, timeoutMs, unhealthyThreshold, healthyThreshold }: ActiveCheck): string {
  return `${probeText(probe)} every ${intervalMs} ms within ${timeoutMs} ms, out after ${unhealthyThreshold}, back after ${healthyThreshold}`;
}

function passiveText({ serverErrors, gatewayErrors, ejectionMs, maxEjectionPercent }: PassiveCheck): string {
  const causes = [serverErrors && `${serverErrors} 5xx`, gatewayErrors && `${gatewayErrors} gateway errors`];
  return `up to ${maxEjectionPercent}% of pods out for ${ejectionMs} ms after ${causes.filter(Boolean).join(" or ")} in a row`;
}

export const healthChecks = feature({
  field: "healthChecks",
  schema: z
    .strictObject({ active: activeSchema, passive: passiveSchema })
    .partial()
    .describe(
      "Keeps requests from pods that are ready but do not work. An empty object lifts a wider policy's checks.",
    ),
  whenInvalid: "ignore",
  merge: narrowestWins,
  resolve(spec): HealthChecks | Problem {
    const active = spec.active && resolveActive(spec.active);
    if (isProblem(active)) return active;
    const passive = spec.passive && resolvePassive(spec.passive);
    return isProblem(passive) ? passive : { active, passive };
  },
  envoy: {
    cluster: {
      settings: ({ active, passive }, _forward, upstream) =>
        (active ?? passive) && { active: active && fitted(active, upstream), passive },
      needsPods: true,
    },
  },
  describe({ active, passive }, forwards) {
    const checks = active ? forwards.flatMap(upstreamsOf).map((upstream) => activeText(fitted(active, upstream))) : [];
    return {
      "active health check": joined([...new Set(checks)].sort(), "; "),
      "passive health check": forwards.length > 0 && passive && passiveText(passive),
    };
  },
});
