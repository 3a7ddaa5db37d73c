import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { Topology } from "../../../../core/inspect/topology/schema.ts";
import type { ClusterInfo } from "../../../api/schemas.ts";
import { matcher, number, splitKey } from "../components/format.ts";
import { Pager, usePage } from "../components/paging.tsx";
import { Progress, Refresh, Search } from "../components/parts.tsx";
import { Sheet } from "../components/sheet.tsx";
import { WaitingNote } from "../components/waiting.tsx";
import { choose, chooseFilter, useParam } from "../state/address.ts";
import { useAnswer } from "../state/use-answer.ts";
import { Details, Problems } from "./details.tsx";
import { Diagram } from "./diagram.tsx";
import { type GraphNode, type Subgraph, subgraphsOf } from "./graph.ts";
import { searchFor } from "./search.ts";

const PAGE_SIZE = 25;

/** A query that is a node's id finds that node alone, and none whose name only starts with it. */
function filtered(subgraphs: Subgraph[], query: string, onlyProblems: boolean, exact?: GraphNode): Subgraph[] {
  const matches = searchFor(query);
  // A Gateway's problem counts for only one of its routes, or it would let them all through.
  const seen = new Set<GraphNode>();
  return subgraphs.filter((subgraph) => {
    if (!(exact ? subgraph.nodes.includes(exact) : matches(subgraph))) return false;
    const hasProblem = subgraph.nodes.some((node) => node.severity && !seen.has(node));
    for (const { node } of subgraph.gateways) seen.add(node);
    return hasProblem || !onlyProblems;
  });
}

function emptyText(hasRoutes: boolean, hasProblems: boolean): string {
  if (!hasRoutes) return "Wakegate serves no Gateway or Ingress here.";
  return hasProblems ? "No route matches, but these problems do." : "Nothing matches.";
}

export function TopologyTab({ cluster }: { cluster: ClusterInfo }): VNode {
  const topology = useAnswer<Topology>(cluster, "topology");
  const [query, onlyProblems, selectedId] = [useParam("q"), useParam("only") === "problems", useParam("selected")];

  const subgraphs = useMemo(() => (topology.value ? subgraphsOf(topology.value) : []), [topology.value]);
  const nodes = useMemo(
    () => new Map(subgraphs.flatMap((each) => each.nodes).map((node) => [node.id, node])),
    [subgraphs],
  );
  const shown = useMemo(
    () => filtered(subgraphs, query, onlyProblems, nodes.get(query)),
    [subgraphs, nodes, query, onlyProblems],
  );
  const page = usePage(shown, PAGE_SIZE);
  const selected = nodes.get(selectedId);
  const problems = topology.value?.problems;
  // Those of policies and profiles have no place in the diagram.
  const matches = matcher(query);
  const found =
    (page.total === 0 && query && problems?.filter(({ key, message }) => matches(`${key} ${message}`))) || [];

  function opener(key: string): VNode {
    const { kind, name } = splitKey(key);
    if (!nodes.has(key)) return <strong>{`${kind} ${name}`}</strong>;
    const isOnPage = page.items.some((subgraph) => subgraph.nodes.some(({ id }) => id === key));
    const show = (): void => choose({ selected: key, ...(!isOnPage && { q: key, page: undefined }) });
    return (
      <button type="button" class="link" onClick={show}>
        {`${kind} ${name}`}
      </button>
    );
  }

  return (
    <>
      <WaitingNote cluster={cluster} waiting={topology.value?.waiting} />
      <div class="split">
        <section class="card" aria-label="Topology" aria-busy={topology.isLoading}>
          <div class="tools">
            <Search label="Filter by name, host, path or URL" value={query} onChange={(q) => chooseFilter({ q })} />
            <label class="inline">
              <input
                type="checkbox"
                checked={onlyProblems}
                onChange={() => chooseFilter({ only: onlyProblems ? undefined : "problems" })}
              />
              Only problems
            </label>
            <Pager page={page} noun="routes" />
            <Refresh of={topology} />
          </div>
          <Progress of={topology}>A worker is reading the cluster…</Progress>
          {page.total > 0 && (
            <Diagram subgraphs={page.items} selected={selected} onSelect={(node) => choose({ selected: node?.id })} />
          )}
          {topology.value && page.total === 0 && (
            <p class="empty">{emptyText(subgraphs.length > 0, found.length > 0)}</p>
          )}
          {found.length > 0 && (
            <div class="panel">
              <Problems problems={found} opener={opener} />
            </div>
          )}
        </section>
        <aside>
          {topology.value && selectedId && (
            <Sheet key={selectedId} isOpen onClose={() => choose({ selected: undefined })}>
              {selected ? <Details node={selected} /> : <p class="card panel">{selectedId} is not in this cluster.</p>}
            </Sheet>
          )}
          {problems && (
            <section class="card panel" aria-label="Problems">
              <h2>
                Problems <small>{number(problems.length)}</small>
              </h2>
              {problems.length > 0 ? <Problems problems={problems} opener={opener} /> : <p class="muted">None.</p>}
            </section>
          )}
        </aside>
      </div>
    </>
  );
}
