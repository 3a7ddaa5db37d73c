import type { VNode } from "preact";
import type { ClusterState, Phase, PolicyStatus, PolicySummary } from "../../../rollout/schemas.ts";
import { number } from "../components/format.ts";
import { Badge, type Tone } from "../components/parts.tsx";

/** The most urgent first. */
export const STATE_TONES: Record<ClusterState, Tone> = {
  failed: "error",
  unreachable: "warning",
  kept: "warning",
  loading: "accent",
  soaking: "accent",
  pending: "accent",
  passed: "good",
  current: "good",
  paused: "muted",
  queued: "muted",
  removed: "muted",
  untouched: "muted",
};
export const STATES = Object.keys(STATE_TONES) as ClusterState[];

type Stage = Phase | PolicyStatus["waves"][number]["state"] | PolicyStatus["history"][number]["outcome"];

const STAGE_TONES: Record<Stage, Tone> = {
  progressing: "accent",
  complete: "good",
  passed: "good",
  halted: "error",
  stopped: "error",
  "rolled-back": "warning",
  stale: "warning",
  unknown: "warning",
  deleting: "muted",
  queued: "muted",
  superseded: "muted",
};

/** For a policy, a wave or a revision. */
export function StageBadge({ stage }: { stage: Stage }): VNode {
  return <Badge tone={STAGE_TONES[stage]}>{stage}</Badge>;
}

/** Fills from the left as clusters pass. */
const BAR_ORDER: Tone[] = ["good", "error", "warning", "accent", "muted"];

export function StateBar({ counts }: Pick<PolicySummary, "counts">): VNode {
  const present = BAR_ORDER.flatMap((tone) => STATES.filter((state) => STATE_TONES[state] === tone && counts[state]));
  return (
    <div class="states">
      <div class="meter" aria-hidden="true">
        {present.map((state) => (
          <span key={state} class={STATE_TONES[state]} style={{ flexGrow: counts[state] }} />
        ))}
      </div>
      <small>{present.map((state) => `${number(counts[state] ?? 0)} ${state}`).join(", ") || "no cluster"}</small>
    </div>
  );
}
