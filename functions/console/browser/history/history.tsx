import type { VNode } from "preact";
import type { History } from "../../../../core/inspect/history/history.ts";
import type { Revision } from "../../../../core/reconcile/history/schema.ts";
import { duration, number, splitKey } from "../components/format.ts";
import { ShortName } from "../components/names.tsx";
import { Pager, usePage } from "../components/paging.tsx";
import { Badge, Progress, Refresh, Table, Time } from "../components/parts.tsx";
import { Sheet } from "../components/sheet.tsx";
import { RESULT_TONES } from "../components/status.tsx";
import { choose, useParam } from "../state/address.ts";
import { call, clusterPath } from "../state/api.ts";
import { useLoad } from "../state/use-load.ts";
import { DurationChart } from "./chart.tsx";
import { RevisionDetails } from "./revision.tsx";

const PAGE_SIZE = 15;
const COLUMNS = ["Revision", "Result", "Ended", "Trigger", "Took", "Writes", "Caused by"];

function Row(props: { revision: Revision; isSelected: boolean; onSelect(revision: number): void }): VNode {
  const {
    revision,
    result,
    at,
    trigger,
    durationMs,
    writes,
    causes,
    causeCount,
    backends: [backend] = [],
  } = props.revision;
  return (
    <tr class={props.isSelected ? "lit" : ""}>
      <th scope="row">
        <button type="button" class="link" aria-pressed={props.isSelected} onClick={() => props.onSelect(revision)}>
          {revision}
        </button>
      </th>
      <td>
        <Badge tone={RESULT_TONES[result]}>{result}</Badge>
      </td>
      <td>
        <Time at={at} />
      </td>
      <td>{trigger}</td>
      <td>{duration(durationMs)}</td>
      <td>{number(writes)}</td>
      <td>
        <span class="cause">
          {causes[0] && <ShortName>{causes[0].object}</ShortName>}
          {causeCount > 1 && ` +${number(causeCount - 1)}`}
        </span>
        {backend && (
          <small class={`cause toned ${backend.isReady ? "good" : "warning"}`}>
            <ShortName>{splitKey(backend.object).name}</ShortName>
            {backend.isReady ? " is ready again" : " has no ready pod"}
          </small>
        )}
      </td>
    </tr>
  );
}

export function HistoryTab({ cluster, lastPassAt }: { cluster: string; lastPassAt: string | undefined }): VNode {
  const history = useLoad((signal) => call<History>(`${clusterPath(cluster)}/history`, { signal }), lastPassAt);
  const chosen = useParam("revision");
  const select = (revision?: number): void => choose({ revision, from: undefined });
  const revisions = history.value?.revisions ?? [];
  const page = usePage(revisions, PAGE_SIZE);
  const selected = chosen ? revisions.find(({ revision }) => String(revision) === chosen) : revisions[0];
  return (
    <div class="split wide">
      <div class="stack">
        {page.total > 0 && <DurationChart revisions={revisions} selected={selected} onSelect={select} />}
        <section class="card" aria-label="Revisions" aria-busy={history.isLoading}>
          <div class="tools">
            <h2>Passes that changed something</h2>
            <Pager page={page} noun="revisions" />
            <Refresh of={history} />
          </div>
          <Progress of={history}>Loading the history…</Progress>
          {history.value && page.total === 0 && <p class="empty">There has been none yet.</p>}
          {page.total > 0 && (
            <Table columns={COLUMNS}>
              {page.items.map((each) => (
                <Row key={each.revision} revision={each} isSelected={each === selected} onSelect={select} />
              ))}
            </Table>
          )}
        </section>
      </div>
      <aside>
        <Sheet key={selected?.revision} isOpen={chosen !== "" && history.value !== undefined} onClose={() => select()}>
          {history.value && chosen && !selected && <p class="card panel">Revision {chosen} is not in the history.</p>}
          {selected && (
            <RevisionDetails
              cluster={cluster}
              revision={selected}
              older={revisions.map(({ revision }) => revision).filter((revision) => revision < selected.revision)}
            />
          )}
        </Sheet>
      </aside>
    </div>
  );
}
