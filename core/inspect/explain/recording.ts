import { percent, shortText, spelled } from "../../common/phrases.ts";
import { gatewayLabel } from "../../common/placement.ts";
import { REQUEST_STATS } from "../../delivery/bootstrap.ts";
import { telemetry } from "../../translate/index.ts";
import type { Policy } from "../../translate/model/policies.ts";
import type { Deployed } from "../../translate/model/proxies.ts";
import type { Outcome } from "./schema.ts";

/** How the request is counted, logged and traced. Nothing records a connection that is closed at once. */
export function recordingNotes(deployed: Deployed, outcomes: readonly Outcome[], policy: Policy | undefined): string[] {
  const { isUnlogged, isUntraced } = telemetry.in(policy) ?? {};
  const isStream = outcomes.some(({ action }) => action === "stream");
  const isRequest = !isStream && outcomes.some(({ action }) => action !== "close");
  const notes = [
    isRequest && metricsNote(deployed),
    (isRequest || isStream) && !isUnlogged && logNote(deployed),
    isRequest && !isUntraced && tracingNote(deployed),
  ];
  return notes.flatMap((note) => note || []);
}

function metricsNote({ site }: Deployed): string | undefined {
  if (!site.options.metrics?.enabled) return undefined;
  return `Metrics: counted in envoy_${REQUEST_STATS}_requests_total{gateway="${gatewayLabel(site.gateway)}"}.`;
}

function logNote({ site }: Deployed): string | undefined {
  const { enabled, filter } = site.options.accessLog ?? {};
  if (!enabled) return undefined;
  const conditions = shortText(spelled(filter));
  return `Access log: one line when it ends${conditions && `, if it passes the filter: ${conditions}`}.`;
}

function tracingNote({ site, collector }: Deployed): string | undefined {
  if (!collector) return undefined;
  if (!collector.service && !collector.host) return "Tracing: no span is sent, because the collector is not usable.";
  const { collector: named, samplingPercent = 100, trustClientSampling } = site.options.tracing ?? {};
  const target = named?.url ?? `${collector.service}:${named?.service?.port}`;
  const unless = trustClientSampling ? ", unless a traceparent header decides" : "";
  return `Tracing: a span goes to ${target} for ${percent(samplingPercent / 100)} of requests${unless}.`;
}
