import type { VNode } from "preact";
import type { Revision } from "../../../../core/reconcile/history/schema.ts";
import type { ClusterInfo } from "../../../api/schemas.ts";
import type { Health } from "../../../fleet/health.ts";
import { Badge, type Tone } from "./parts.tsx";

/** The most urgent first. */
export const HEALTH_TONES: Record<Health, Tone> = {
  failing: "error",
  stale: "warning",
  pending: "accent",
  paused: "muted",
  healthy: "good",
};
export const BY_URGENCY = Object.keys(HEALTH_TONES) as Health[];

/** A health that could not be confirmed is not repeated. */
export function HealthBadge({ status, isCurrent }: { status: ClusterInfo["status"]; isCurrent: boolean }): VNode {
  if (!isCurrent) return <Badge tone="warning">unknown</Badge>;
  if (status.pausing) return <Badge tone="warning">pausing</Badge>;
  return <Badge tone={HEALTH_TONES[status.health]}>{status.health}</Badge>;
}

export function ManifestVersion({ status: { versions } }: { status: ClusterInfo["status"] }): VNode {
  return versions?.behind ? (
    <Badge tone="warning">{versions.manifests}, behind</Badge>
  ) : (
    <span>{versions?.manifests}</span>
  );
}

export const RESULT_TONES: Record<Revision["result"], Tone> = {
  succeeded: "good",
  incomplete: "warning",
  failed: "error",
  "handed-over": "muted",
};
