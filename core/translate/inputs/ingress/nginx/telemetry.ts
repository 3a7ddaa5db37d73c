import { telemetry } from "../../../features/telemetry.ts";
import type { Policy } from "../../../model/policies.ts";
import type { Profile } from "../../../profile/schema.ts";
import { isTraced } from "../../../profile/tracing.ts";
import { type Annotations, flag, isNot } from "./annotations.ts";
import type { AnnotationRow } from "./row.ts";

/** An Ingress can leave its proxy's logs and traces, but only the proxy's `profile` can start them. */
export function readTelemetry(annotations: Annotations, profile: Profile): Policy {
  const value = { ...(leavesLog(annotations, profile) && { isUnlogged: true }), ...readTracing(annotations, profile) };
  return telemetry.of(Object.keys(value).length > 0 ? value : undefined);
}

function leavesLog(annotations: Annotations, { accessLog }: Profile): boolean {
  const name = "enable-access-log";
  const isWanted = annotations.optional(name, flag);
  if (isWanted === undefined) return false;
  if (isWanted === Boolean(accessLog?.enabled)) annotations.note(name, "needs nothing. The proxy's profile agrees.");
  else if (isWanted) annotations.warn(name, "is ignored. Set accessLog.enabled in the proxy's profile.");
  else if (accessLog?.ignoreOptOut) annotations.warn(name, "is ignored. The proxy's profile logs every Ingress.");
  else return true;
  return false;
}

function readTracing(annotations: Annotations, { tracing }: Profile): { isUntraced?: true; spanName?: string } {
  const name = "enable-opentelemetry";
  const isWanted = annotations.optional(name, flag);
  if (isWanted === undefined) return {};
  if (isWanted === isTraced(tracing)) annotations.note(name, "needs nothing. The proxy's profile agrees.");
  else if (isWanted) annotations.warn(name, "is ignored. Set tracing.collector in the proxy's profile.");
  else return { isUntraced: true };
  const hasSpans = isWanted && isTraced(tracing);
  const spanName = annotations.optional("opentelemetry-operation-name", (text) =>
    /^[\w-]{0,256}$/.test(text) ? text : isNot(text, "a name of letters, digits, - and _"),
  );
  return hasSpans && spanName ? { spanName } : {};
}

export const TELEMETRY_ROWS: AnnotationRow[] = [
  {
    names: ["enable-access-log"],
    support: "honoured",
    effect: "With `false`, the Ingress's requests stay out of the [access log](../logs.md).",
    differs: "The log is off until the profile sets `accessLog.enabled`. Its `ignoreOptOut` logs every Ingress.",
  },
  {
    names: ["enable-rewrite-log"],
    support: "unsupported",
    effect: "Rewrites are not logged. `wakegate explain` shows what becomes of a path.",
    needless: ["false"],
  },
  {
    names: ["enable-opentelemetry"],
    support: "honoured",
    effect: "With `false`, the Ingress's requests are not [traced](../tracing.md).",
    differs:
      "`true` needs `tracing` in the profile, which traces all other Ingresses too. With its `trustClientSampling`, " +
      "a request that arrives sampled is traced in spite of `false`.",
  },
  {
    names: ["opentelemetry-operation-name"],
    support: "honoured",
    effect: "The name of the Ingress's spans.",
    goesWith: ["enable-opentelemetry"],
  },
  {
    names: ["opentelemetry-trust-incoming-span"],
    support: "unsupported",
    effect: "A client's `traceparent` always gives the trace its id. The profile says whether it decides the sampling.",
    needless: ["true"],
    goesWith: ["enable-opentelemetry"],
  },
];
