import type { VNode } from "preact";
import type { PolicyStatus } from "../../../rollout/schemas.ts";
import { PagedList } from "../components/paging.tsx";
import { Alert, Heading, Progress, Refresh, Time } from "../components/parts.tsx";
import { call } from "../state/api.ts";
import { useLoad, usePolling } from "../state/use-load.ts";
import { RolloutClusters } from "./clusters.tsx";
import { PolicyFacts, pollMs } from "./policies.tsx";
import { StageBadge, StateBar } from "./states.tsx";

function Waves({ policy: { waves, clusters } }: { policy: PolicyStatus }): VNode {
  function countsOf(wave: number): PolicyStatus["counts"] {
    const counts: PolicyStatus["counts"] = {};
    for (const { state } of clusters.filter((each) => each.wave === wave)) counts[state] = (counts[state] ?? 0) + 1;
    return counts;
  }
  return (
    <ol class="waves" aria-label="Waves">
      {waves.map(({ wave, state, selector, percent, soakSeconds }) => (
        <li key={wave} class="card panel" aria-current={state === "progressing" ? "step" : undefined}>
          <div class="title">
            <h2>Wave {wave}</h2>
            <StageBadge stage={state} />
          </div>
          <p class="muted">
            {selector ? <code>{selector}</code> : percent ? `${percent}%` : wave === 1 ? "All" : "The rest"}
            {`, soaks for ${soakSeconds} s`}
          </p>
          <StateBar counts={countsOf(wave)} />
        </li>
      ))}
    </ol>
  );
}

function Revisions({ policy: { history, stable } }: { policy: PolicyStatus }): VNode {
  return (
    <section class="card panel" aria-label="Revisions">
      <h2>Revisions</h2>
      {history.length === 0 && <p class="muted">The table has none.</p>}
      <PagedList items={history} noun="revisions" size={5}>
        {({ revision, outcome, appliedAt, reason, fields }) => (
          <>
            <div class="title">
              <h3>{`Revision ${revision}${revision === stable ? ", stable" : ""}`}</h3>
              <StageBadge stage={outcome} />
              <small>
                <Time at={appliedAt} />
              </small>
            </div>
            {reason && <p>{reason}</p>}
            <span class="labels">
              {fields.map((field) => (
                <code key={field}>{field}</code>
              ))}
            </span>
          </>
        )}
      </PagedList>
    </section>
  );
}

export function RolloutPage({ name, state }: { name: string; state: string | undefined }): VNode {
  const loaded = useLoad((signal) => call<PolicyStatus>(`fleet/policies/${name}`, { signal }));
  const policy = loaded.value;
  usePolling(loaded, pollMs(policy ? [policy] : []));
  const isAlarming = ["halted", "stale", "unknown"].includes(policy?.phase ?? "");
  return (
    <>
      <div class="title">
        <Heading>{name}</Heading>
        {policy && <StageBadge stage={loaded.error ? "unknown" : policy.phase} />}
        <Refresh of={loaded} />
      </div>
      {policy && <PolicyFacts policy={policy} />}
      <Progress of={loaded}>Loading the rollout…</Progress>
      {policy && (
        <>
          {isAlarming ? <Alert>{policy.reason}</Alert> : policy.reason && <p>{policy.reason}</p>}
          {policy.waves.length > 0 && <Waves policy={policy} />}
          <div class="split">
            <RolloutClusters policy={policy} state={state} />
            <aside>
              <Revisions policy={policy} />
            </aside>
          </div>
        </>
      )}
    </>
  );
}
