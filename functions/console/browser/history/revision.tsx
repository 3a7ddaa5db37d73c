import type { VNode } from "preact";
import type { RevisionDiff } from "../../../../core/inspect/history/history.ts";
import type { Revision } from "../../../../core/reconcile/history/schema.ts";
import { count } from "../components/format.ts";
import { Lines } from "../components/lines.tsx";
import { Progress, Refresh, Search } from "../components/parts.tsx";
import { choose, useParam } from "../state/address.ts";
import { call, clusterPath } from "../state/api.ts";
import { useLoad } from "../state/use-load.ts";

function describeChange({ object, change, from, to }: Revision["causes"][number]): string {
  const generations = from === to ? [to] : [from, to];
  const text = generations.filter((generation) => generation !== undefined).join(" → ");
  return `${object} ${change}${text && `, generation ${text}`}`;
}

function Difference({ cluster, from, to, query }: { cluster: string; from: number; to: number; query: string }): VNode {
  const path = `${clusterPath(cluster)}/history/${from}/diff/${to}`;
  const diff = useLoad((signal) => call<RevisionDiff>(path, { signal }));
  const { traffic = [], objects = [], omitted = 0 } = diff.value ?? {};
  return (
    <>
      <Progress of={diff}>Comparing…</Progress>
      {diff.error && <Refresh of={diff} />}
      {diff.value && traffic.length === 0 && <p class="muted">Traffic is routed the same.</p>}
      <Lines query={query} title="Traffic" lines={traffic.map(({ text }) => text)} />
      <Lines query={query} title="Objects" lines={objects.map(describeChange)} />
      {omitted > 0 && <p class="muted">Left out: {count(omitted, "change")}.</p>}
    </>
  );
}

export function RevisionDetails(props: { cluster: string; revision: Revision; older: number[] }): VNode {
  const { cluster, older } = props;
  const {
    revision,
    at,
    errors,
    errorCount,
    causes,
    causeCount,
    written,
    writes,
    backends = [],
    backendCount,
  } = props.revision;
  const query = useParam("q");
  // One that the history has dropped stays chosen, so that the API says so.
  const from = Number.parseInt(useParam("from"), 10) || older[0];
  const choices = from === undefined || older.includes(from) ? older : [from, ...older];
  return (
    <>
      <section class="card panel brief" aria-label="Details">
        <h2>
          Revision {revision} <small>{new Date(at).toLocaleString()}</small>
        </h2>
        <Search label="Filter the changes" value={query} onChange={(q) => choose({ q }, { replace: true })} />
        <Lines
          query={query}
          title="Errors"
          total={errorCount}
          lines={errors.map(({ object, message }) => (object ? `${object}: ${message}` : message))}
        />
        <Lines query={query} title="Backends" total={backendCount} lines={backends.map(({ message }) => message)} />
        <Lines query={query} title="Caused by" total={causeCount} lines={causes.map(describeChange)} />
        <Lines
          query={query}
          title="Writes"
          total={writes}
          lines={written.map(({ object, outcome }) => `${object} ${outcome}`)}
        />
      </section>
      {from !== undefined && (
        <section class="card panel" aria-label="Difference">
          <label class="inline">
            Changes since revision
            <select value={from} onChange={(event) => choose({ revision, from: event.currentTarget.value })}>
              {choices.map((each) => (
                <option key={each}>{each}</option>
              ))}
            </select>
          </label>
          <Difference key={from} cluster={cluster} from={from} to={revision} query={query} />
        </section>
      )}
    </>
  );
}
