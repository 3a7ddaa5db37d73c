import type { VNode } from "preact";
import type { ClusterInfo, ClusterPage } from "../../../api/schemas.ts";
import { FleetTabs } from "../components/fleet-tabs.tsx";
import { count, duration, number } from "../components/format.ts";
import { Pager, usePage } from "../components/paging.tsx";
import { Badge, Heading, Progress, Refresh, Search, Table, Time } from "../components/parts.tsx";
import { BY_URGENCY, HEALTH_TONES, HealthBadge, ManifestVersion } from "../components/status.tsx";
import { chooseFilter, useAddress } from "../state/address.ts";
import { call } from "../state/api.ts";
import { linkTo } from "../state/place.ts";
import { useLoad, usePolling } from "../state/use-load.ts";
import { type FleetFilter, filterIn, labelsOf, ORDERS, selectClusters } from "./select.ts";

/** Each load reads an item of the table for every cluster. */
const POLL_MS = 60_000;
const PAGE_SIZE = 50;
const COLUMNS = [
  "Cluster",
  "Health",
  "Last pass",
  "Took",
  "Gateways",
  "Routes",
  "Ingresses",
  "Proxies",
  "Problems",
  "Manifests",
  "Envoy",
  "Labels",
];

/** The API pages by id, so filtering and sorting need them all. */
async function loadFleet(signal: AbortSignal, showPart: (part: ClusterInfo[]) => void): Promise<ClusterInfo[]> {
  let all: ClusterInfo[] = [];
  for (let cursor = ""; ; showPart(all)) {
    const { clusters, next } = await call<ClusterPage>(`clusters?limit=200${cursor}`, { signal });
    all = all.concat(clusters);
    if (!next) return all;
    cursor = `&cursor=${encodeURIComponent(next)}`;
  }
}

function Row({ cluster, isCurrent }: { cluster: ClusterInfo; isCurrent: boolean }): VNode {
  const { health, lastPass, lastError, counts, versions } = cluster.status;
  return (
    <tr>
      <th scope="row">
        <a href={linkTo(cluster.name)}>{cluster.name}</a>
        {health === "failing" && (
          <small class="clipped" title={lastError?.message}>
            {lastError?.message}
          </small>
        )}
      </th>
      <td>
        <HealthBadge status={cluster.status} isCurrent={isCurrent} />
      </td>
      <td>{lastPass ? <Time at={lastPass.at} /> : "never"}</td>
      <td>{lastPass && duration(lastPass.durationMs)}</td>
      {[counts?.gateways, counts?.routes, counts?.ingresses, counts?.proxies].map((total, column) => (
        <td key={column}>{total !== undefined && number(total)}</td>
      ))}
      <td>
        {counts?.problems ? <Badge tone="warning">{number(counts.problems)}</Badge> : counts?.problems}{" "}
        {counts?.rejections ? <Badge tone="error">{count(counts.rejections, "rejection")}</Badge> : null}
      </td>
      <td>
        <ManifestVersion status={cluster.status} />
      </td>
      <td>{versions?.envoy.join(", ")}</td>
      <td class="labels">
        {[...(cluster.group ? [`group ${cluster.group}`] : []), ...labelsOf(cluster)].map((label) => (
          <code key={label}>{label}</code>
        ))}
      </td>
    </tr>
  );
}

/** Without `clusters`, nothing is counted, since a zero would pass for good news. */
function Tiles({ clusters, filter }: { clusters: ClusterInfo[] | undefined; filter: FleetFilter }): VNode {
  return (
    <div class="tiles">
      {[undefined, ...BY_URGENCY].map((health) => {
        const total = clusters?.filter(({ status }) => !health || status.health === health).length;
        return (
          <button
            key={health}
            type="button"
            class={`card tile ${health && total ? HEALTH_TONES[health] : ""}`}
            aria-pressed={filter.health === health}
            onClick={() => chooseFilter({ health })}
          >
            <strong>{total === undefined ? "–" : number(total)}</strong> {health ?? "in all"}
          </button>
        );
      })}
    </div>
  );
}

export function FleetPage(): VNode {
  const fleet = useLoad(loadFleet);
  usePolling(fleet, POLL_MS);
  const filter = filterIn(useAddress().params);
  const isWhole = fleet.loadedAt !== undefined && !fleet.error;
  const clusters = fleet.value ?? [];
  const page = usePage(selectClusters(clusters, filter), PAGE_SIZE);
  return (
    <>
      <div class="title">
        <Heading>Fleet</Heading>
        <Refresh of={fleet} />
      </div>
      <FleetTabs current="clusters" />
      <Tiles clusters={isWhole ? clusters : undefined} filter={filter} />
      <section class="card" aria-busy={fleet.isLoading}>
        <div class="tools">
          <Search
            label="Filter by name, group, label or version"
            value={filter.query}
            onChange={(q) => chooseFilter({ q })}
          />
          <label class="inline">
            Sort by
            <select value={filter.order} onChange={(event) => chooseFilter({ sort: event.currentTarget.value })}>
              {Object.keys(ORDERS).map((order) => (
                <option key={order}>{order}</option>
              ))}
            </select>
          </label>
          <Pager page={page} noun="clusters" />
        </div>
        <Progress of={fleet}>Loading the fleet…</Progress>
        {page.total > 0 && (
          <Table columns={COLUMNS}>
            {page.items.map((cluster) => (
              <Row key={cluster.id} cluster={cluster} isCurrent={!fleet.error} />
            ))}
          </Table>
        )}
        {isWhole && page.total === 0 && (
          <p class="empty">
            {clusters.length > 0
              ? "No cluster matches."
              : "No cluster is registered. Add one with wakegate cluster add."}
          </p>
        )}
      </section>
    </>
  );
}
