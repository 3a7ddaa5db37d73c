import type { VNode } from "preact";
import type { ClusterStatus, PolicyStatus } from "../../../rollout/schemas.ts";
import { matcher, number } from "../components/format.ts";
import { Pager, usePage } from "../components/paging.tsx";
import { Badge, Search, Table } from "../components/parts.tsx";
import { byName } from "../fleet/select.ts";
import { chooseFilter, useParam } from "../state/address.ts";
import { linkTo, linkToPolicy } from "../state/place.ts";
import { STATE_TONES, STATES } from "./states.tsx";

const PAGE_SIZE = 50;
const COLUMNS = ["Cluster", "State", "Wave", "Holds"];

const byUrgency = (a: ClusterStatus, b: ClusterStatus): number =>
  STATES.indexOf(a.state) - STATES.indexOf(b.state) || (a.wave ?? 0) - (b.wave ?? 0) || byName(a.name, b.name);

function Row({ cluster: { name, state, reason, wave, holds } }: { cluster: ClusterStatus }): VNode {
  return (
    <tr>
      <th scope="row" class="wrapped">
        <a href={linkTo(name)}>{name}</a>
        {reason && <small>{reason}</small>}
      </th>
      <td>
        <Badge tone={STATE_TONES[state]}>{state}</Badge>
      </td>
      <td>{wave}</td>
      <td>{holds === undefined ? "nothing" : `rev. ${holds}`}</td>
    </tr>
  );
}

/** `state` comes from the address, and may be anything. */
export function RolloutClusters({ policy, state }: { policy: PolicyStatus; state: string | undefined }): VNode {
  const query = useParam("q");
  const chosen = STATES.find((each) => each === state);
  const matches = matcher(query);
  const shown = policy.clusters
    .filter((cluster) => (!chosen || cluster.state === chosen) && matches(`${cluster.name} ${cluster.reason ?? ""}`))
    .sort(byUrgency);
  const page = usePage(shown, PAGE_SIZE);
  const showState = (next: string): void =>
    location.replace(linkToPolicy(policy.name, next) + (query && `?${new URLSearchParams({ q: query })}`));
  return (
    <section class="card rollout" aria-label="Clusters">
      <div class="tools">
        <Search label="Filter by name or reason" value={query} onChange={(q) => chooseFilter({ q })} />
        <label class="inline">
          State
          <select value={chosen ?? ""} onChange={(event) => showState(event.currentTarget.value)}>
            <option value="">any</option>
            {STATES.filter((each) => policy.counts[each] || each === chosen).map((each) => (
              <option key={each} value={each}>{`${each} (${number(policy.counts[each] ?? 0)})`}</option>
            ))}
          </select>
        </label>
        <Pager page={page} noun="clusters" />
      </div>
      {page.total === 0 ? (
        <p class="empty">No cluster matches.</p>
      ) : (
        <Table columns={COLUMNS}>
          {page.items.map((cluster) => (
            <Row key={cluster.name} cluster={cluster} />
          ))}
        </Table>
      )}
    </section>
  );
}
