import { compareText } from "../../core/common/collections.ts";
import { iso } from "../../core/common/time.ts";
import type { RevisionEntry, Rollout } from "../../core/store/rollouts.ts";
import { namesOf, rule, watching } from "./advance.ts";
import type { Situation } from "./decisions.ts";
import { isInvolved, type Member } from "./members.ts";
import { type Course, courseOf } from "./orders.ts";
import type { ClusterStatus, Plan, PolicyStatus, Wave } from "./schemas.ts";
import { aheadOf } from "./stamps.ts";
import { judge, type Verdict } from "./verdicts.ts";
import { selectedBy, wavesOf } from "./waves.ts";

const UNKNOWN = "Clusters hold it, but the table does not know it. They keep it until it is applied or deleted.";

function describeWaves(entry: RevisionEntry, members: readonly Member[]): Wave[] {
  const waves = wavesOf(
    entry,
    members.map(({ cluster }) => cluster),
  );
  return entry.waves.map((wave, index) => ({
    wave: index + 1,
    ...wave,
    clusters: (waves[index] ?? []).map(({ name }) => name).sort(compareText),
  }));
}

function rowOf({ cluster, position }: Member, verdict: Verdict, wave?: number): ClusterStatus {
  return {
    name: cluster.name,
    wave: wave === undefined ? undefined : wave + 1,
    ...verdict,
    holds: position?.holds?.revision,
  };
}

function listed(rows: ClusterStatus[]): Pick<PolicyStatus, "clusters" | "counts"> {
  const counts: PolicyStatus["counts"] = {};
  for (const { state } of rows) counts[state] = (counts[state] ?? 0) + 1;
  const place = ({ wave = Number.MAX_SAFE_INTEGER }: ClusterStatus): number => wave;
  return { counts, clusters: rows.sort((a, b) => place(a) - place(b) || compareText(a.name, b.name)) };
}

function reasonOf(course: Course, members: readonly Member[], now: number): string | undefined {
  const { rollout, trial } = course;
  if (rollout.phase === "deleting") {
    const holders = members.filter(isInvolved);
    return holders.length > 0 ? `Waiting for ${namesOf(holders)}.` : undefined;
  }
  if (!trial) return rollout.reason;
  const ruling = rule(course, trial, members, now);
  if (ruling.kind === "idle") return "No cluster matches the selector. It waits for one.";
  return "reason" in ruling ? ruling.reason : "The wave has passed.";
}

function waveState({ wave: current, history }: Rollout, wave: number): PolicyStatus["waves"][number]["state"] {
  if (wave !== current) return wave < current ? "passed" : "queued";
  const outcome = history[0]?.outcome;
  return outcome === "progressing" ? outcome : outcome === "complete" ? "passed" : "stopped";
}

function knownStatus(rollout: Rollout, members: readonly Member[], now: number): PolicyStatus {
  const course = courseOf(watching(rollout, now), members);
  const ahead = new Set(aheadOf(rollout, members, now));
  const concerned = members.filter(
    (member) => course.waveOf.has(member.cluster.id) || course.isDue(member.cluster.labels) || isInvolved(member),
  );
  let isSettled = !course.trial;
  const rows = concerned.map((member) => {
    const verdict: Verdict = ahead.has(member) ? { state: "kept" } : judge(course, member, now);
    if (verdict.state === "pending") isSettled = false;
    const failure = rollout.failed[member.cluster.id];
    return rowOf(
      member,
      failure ? { state: "failed", reason: failure } : verdict,
      course.waveOf.get(member.cluster.id),
    );
  });
  const [newest] = rollout.history;
  const waves = newest && rollout.phase !== "deleting" ? describeWaves(newest, members) : [];
  const stale = `The table is behind ${namesOf([...ahead])}, as after a restore. Apply the policy again, or delete it.`;
  return {
    name: rollout.name,
    ...(ahead.size > 0
      ? { phase: "stale", isSettled: true, reason: stale }
      : { phase: rollout.phase, isSettled, reason: reasonOf(course, members, now) }),
    revision: newest?.revision,
    stable: course.stable?.revision,
    selector: newest?.selector,
    wave: waves.length > 0 && rollout.phase !== "complete" ? rollout.wave + 1 : undefined,
    waveCount: waves.length,
    changedAt: iso(rollout.changedAt),
    waves: waves.map((wave, index) => ({ ...wave, state: waveState(rollout, index) })),
    ...listed(rows),
    history: rollout.history.map(({ revision, appliedAt, outcome, reason, fields }) => ({
      revision,
      appliedAt: iso(appliedAt),
      outcome,
      reason,
      fields,
    })),
  };
}

/** Nothing if neither the table nor a cluster knows the policy. */
export function statusOf({ name, rollout, members, now }: Situation): PolicyStatus | undefined {
  if (rollout) return knownStatus(rollout, members, now);
  const rows = members.filter(({ position }) => position?.holds).map((member) => rowOf(member, { state: "kept" }));
  if (rows.length === 0) return undefined;
  return {
    name,
    phase: "unknown",
    isSettled: true,
    reason: UNKNOWN,
    waveCount: 0,
    waves: [],
    history: [],
    ...listed(rows),
  };
}

function warningsOf({ rollout, members }: Situation, entry: RevisionEntry, waves: Wave[], isChange: boolean): string[] {
  const isSelected = selectedBy(entry);
  const selected = members.filter(({ cluster }) => isSelected(cluster.labels));
  if (selected.length === 0) return ["No cluster matches the selector. The rollout waits for one."];
  const paused = selected.filter(({ cluster }) => cluster.paused);
  const empty = waves.filter(({ selector, clusters }) => selector !== undefined && clusters.length === 0);
  return [
    ...empty.map(({ wave, selector }) =>
      wave === 1
        ? `Wave 1 (${selector}) has no cluster. The rollout halts unless it gets one within ${entry.timeoutSeconds} s.`
        : `Wave ${wave} (${selector}) has no cluster, and is skipped.`,
    ),
    ...(paused.length > 0 ? [`Paused clusters get it when they are resumed: ${namesOf(paused)}.`] : []),
    ...(isChange && rollout?.phase === "progressing"
      ? [`Revision ${rollout.history[0]?.revision} is still on trial, and is taken back first.`]
      : []),
  ];
}

/** What an apply does, if it makes `next` of the situation's rollout. */
export function planOf(situation: Situation, next: Rollout): Plan {
  const { name, rollout, members } = situation;
  const [entry] = next.history;
  if (!entry) throw new Error(`${name} has no revision after an apply`);
  const isSelected = selectedBy(entry);
  const losing = members.filter(
    ({ cluster, order, position }) => !isSelected(cluster.labels) && (position?.holds || order?.kind === "hold"),
  );
  const waves = describeWaves(entry, members);
  const isChange = next !== rollout;
  return {
    name,
    isChange,
    revision: entry.revision,
    waves,
    losing: losing.map(({ cluster }) => cluster.name).sort(compareText),
    warnings: warningsOf(situation, entry, waves, isChange),
  };
}
