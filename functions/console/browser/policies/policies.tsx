import type { VNode } from "preact";
import type { PolicyList, PolicySummary } from "../../../rollout/schemas.ts";
import { FleetTabs } from "../components/fleet-tabs.tsx";
import { Heading, Progress, Refresh, Time } from "../components/parts.tsx";
import { call } from "../state/api.ts";
import { linkToPolicy } from "../state/place.ts";
import { useLoad, usePolling } from "../state/use-load.ts";
import { StageBadge, StateBar } from "./states.tsx";

/** Each load reads every cluster's report, so what has come to rest is asked for less often. */
export const pollMs = (policies: readonly PolicySummary[]): number =>
  policies.length > 0 && policies.every(({ isSettled }) => isSettled) ? 30_000 : 5000;

export function PolicyFacts({ policy }: { policy: PolicySummary }): VNode | null {
  const { revision, stable, selector, wave, waveCount, changedAt } = policy;
  if (revision === undefined) return null;
  return (
    <ul class="summary">
      <li>Revision {revision}</li>
      {wave !== undefined && <li>{`wave ${wave} of ${waveCount}`}</li>}
      {stable !== revision && <li>{stable === undefined ? "none is stable" : `revision ${stable} is stable`}</li>}
      <li>{selector ? <code>{selector}</code> : "all clusters"}</li>
      {changedAt && (
        <li>
          changed <Time at={changedAt} />
        </li>
      )}
    </ul>
  );
}

export function PoliciesPage(): VNode {
  const loaded = useLoad((signal) => call<PolicyList>("fleet/policies", { signal }));
  const policies = loaded.value?.policies ?? [];
  usePolling(loaded, pollMs(policies));
  return (
    <>
      <div class="title">
        <Heading>Policies</Heading>
        <Refresh of={loaded} />
      </div>
      <FleetTabs current="policies" />
      <Progress of={loaded}>Loading the policies…</Progress>
      {loaded.value && policies.length === 0 && (
        <p class="card empty">There is no fleet policy. Add one with wakegate fleet apply.</p>
      )}
      {policies.map((policy) => (
        <section key={policy.name} class="card panel" aria-label={policy.name}>
          <div class="title">
            <h2>
              <a href={linkToPolicy(policy.name)}>{policy.name}</a>
            </h2>
            <StageBadge stage={loaded.error ? "unknown" : policy.phase} />
          </div>
          <PolicyFacts policy={policy} />
          {policy.reason && <p class={policy.phase === "halted" ? "error toned" : ""}>{policy.reason}</p>}
          <StateBar counts={policy.counts} />
        </section>
      ))}
    </>
  );
}
