import type { VNode } from "preact";
import type { Counts } from "../../../core/store/pass-record.ts";
import type { ClusterInfo } from "../../api/schemas.ts";
import { Actions } from "./actions.tsx";
import { count, duration } from "./components/format.ts";
import { Alert, Badge, Heading, Progress, Time } from "./components/parts.tsx";
import { HealthBadge, ManifestVersion } from "./components/status.tsx";
import { ExplainTab } from "./explain/explain.tsx";
import { labelsOf } from "./fleet/select.ts";
import { HistoryTab } from "./history/history.tsx";
import { asLastSeen } from "./state/address.ts";
import { call, clusterPath } from "./state/api.ts";
import { linkTo, linkToPolicy, TABS, type Tab } from "./state/place.ts";
import { useIsLimited } from "./state/token.ts";
import { useLoad, usePolling } from "./state/use-load.ts";
import { TopologyTab } from "./topology/topology.tsx";

const DOORBELLS = { heard: "doorbell heard", "not-heard": "doorbell not heard", none: "no doorbell" };
const AGENTS = { stays: "agent that stays", visits: "agent that calls each minute, so answers take as long" };

/** A cluster with only Ingresses is not said to have no routes. */
function countsText({ gateways, routes, ingresses, proxies }: Counts): string {
  const isIngressOnly = ingresses && gateways + routes === 0;
  return [
    !isIngressOnly && `${count(gateways, "Gateway")}, ${count(routes, "route")}`,
    ingresses && count(ingresses, "Ingress", "Ingresses"),
    proxies !== undefined && count(proxies, "proxy", "proxies"),
  ]
    .filter(Boolean)
    .join(", ");
}

function Summary({ cluster }: { cluster: ClusterInfo }): VNode {
  const { lastPass, counts, doorbell, versions } = cluster.status;
  const isLimited = useIsLimited();
  return (
    <ul class="summary">
      {lastPass ? (
        <li>
          Last pass <Time at={lastPass.at} />: {count(lastPass.writes, "write")} in {duration(lastPass.durationMs)}
        </li>
      ) : (
        <li>No pass yet</li>
      )}
      {counts && <li>{countsText(counts)}</li>}
      {versions?.manifests && (
        <li>
          manifests <ManifestVersion status={cluster.status} />
        </li>
      )}
      {versions?.envoy.length ? <li>Envoy {versions.envoy.join(", ")}</li> : null}
      <li>{cluster.agent ? AGENTS[cluster.agent.stay ? "stays" : "visits"] : DOORBELLS[doorbell]}</li>
      <li>resync every {cluster.resyncSeconds} s</li>
      {cluster.policies?.map(({ name, revision }) => (
        <li key={name}>
          policy {isLimited ? name : <a href={linkToPolicy(name)}>{name}</a>}, revision {revision}
        </li>
      ))}
    </ul>
  );
}

function UpgradeNote({ cluster: { name, status } }: { cluster: ClusterInfo }): VNode | null {
  const { versions, awaitsUpgrade = [] } = status;
  if (!versions?.behind && awaitsUpgrade.length === 0) return null;
  return (
    <p role="note" class="warning toned">
      {awaitsUpgrade.join(" ") || "The manifests are behind the functions."} Run{" "}
      <code>wakegate cluster upgrade {name}</code>.
    </p>
  );
}

function RenewalNote({ cluster: { name, credentials, renewal } }: { cluster: ClusterInfo }): VNode | null {
  if (!renewal?.error) return null;
  return (
    <p role="note" class="warning toned">
      The {credentials} cannot be renewed: {renewal.error}.{" "}
      {renewal.expiresAt && `It is valid until ${renewal.expiresAt}. `}
      <code>wakegate cluster rotate {name}</code> replaces it.
    </p>
  );
}

function PauseNote({ cluster: { paused, agent, status } }: { cluster: ClusterInfo }): VNode | null {
  if (!paused) return null;
  const until = agent ? "the agent's next call" : "the running pass ends";
  return (
    <p role="status" class={status.pausing ? "warning toned" : "muted"}>
      {status.pausing
        ? `Pausing. Changes may still go out until ${until}.`
        : "Paused. The proxies keep serving, and get no changes."}
    </p>
  );
}

export function ClusterPage({ name, tab, isAdmin }: { name: string; tab: Tab; isAdmin: boolean }): VNode {
  const loaded = useLoad((signal) => call<ClusterInfo>(clusterPath(name), { signal }));
  usePolling(loaded, loaded.value?.status.pausing ? 1000 : undefined);

  const cluster = loaded.value;
  const { health, lastError, lastPass, counts } = cluster?.status ?? {};
  return (
    <>
      <div class="title">
        <Heading>{name}</Heading>
        {cluster && <HealthBadge status={cluster.status} isCurrent={!loaded.error} />}
        {counts?.rejections ? <Badge tone="error">{count(counts.rejections, "rejection")}</Badge> : null}
        <span class="labels">{cluster && labelsOf(cluster).map((label) => <code key={label}>{label}</code>)}</span>
        {cluster && isAdmin && <Actions cluster={cluster} onChange={loaded.reload} />}
      </div>
      <Progress of={loaded}>Loading…</Progress>
      {cluster && (
        <>
          <Summary cluster={cluster} />
          {health === "failing" && <Alert>The last pass failed: {lastError?.message}</Alert>}
          <PauseNote cluster={cluster} />
          <UpgradeNote cluster={cluster} />
          <RenewalNote cluster={cluster} />
          <nav class="tabs" aria-label="Views">
            {TABS.map((each) => (
              <a key={each} href={asLastSeen(linkTo(name, each))} aria-current={each === tab ? "page" : undefined}>
                {each}
              </a>
            ))}
          </nav>
          {tab === "topology" && <TopologyTab cluster={cluster} />}
          {tab === "history" && <HistoryTab cluster={name} lastPassAt={lastPass?.at} />}
          {tab === "explain" && <ExplainTab cluster={cluster} />}
        </>
      )}
    </>
  );
}
