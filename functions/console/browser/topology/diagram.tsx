import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { ShortName } from "../components/names.tsx";
import type { GraphNode, Subgraph } from "./graph.ts";
import { type Column, type Edge, layOut, neighbour } from "./layout.ts";

const ROW_PX = 66;
const TITLES = ["Gateways", "Routes", "Backends"];

// Preact sets styles through the object model, which the content security policy allows.
const topOf = (row: number): { top: string } => ({ top: `${(row + 0.5) * ROW_PX}px` });

interface LinesProps {
  edges: Edge[];
  left: Column;
  right: Column;
  rows: number;
  isLit(edge: Edge): boolean;
}

/** The gap between two columns. Its drawing is 1 wide and `rows` high, and is stretched to fit. */
function Lines({ edges, left, right, rows, isLit }: LinesProps): VNode {
  const entering = Map.groupBy(edges, ({ to }) => to);
  // Where lines meet, nobody could tell whose share it is, until one of them is lit.
  function standsOut(edge: Edge): boolean {
    const meeting = entering.get(edge.to) ?? [];
    return meeting.length === 1 || (isLit(edge) && meeting.filter(isLit).length === 1);
  }
  const placed = edges.map((edge) => ({ edge, from: left.get(edge.from) ?? 0, to: right.get(edge.to) ?? 0 }));
  return (
    <div class="lines" aria-hidden="true">
      <svg viewBox={`0 -0.5 1 ${rows}`} preserveAspectRatio="none" aria-hidden="true">
        {placed.map(({ edge, from, to }, index) => (
          <path
            key={index}
            class={`${edge.look} ${isLit(edge) ? "lit" : ""}`}
            d={`M0 ${from}C0.5 ${from} 0.5 ${to} 1 ${to}`}
          />
        ))}
      </svg>
      {placed.map(
        ({ edge, to }, index) =>
          edge.label &&
          standsOut(edge) && (
            <span key={index} style={topOf(to)}>
              {edge.label}
            </span>
          ),
      )}
    </div>
  );
}

interface Props {
  subgraphs: Subgraph[];
  selected: GraphNode | undefined;
  onSelect(node: GraphNode | undefined): void;
}

/** It is one stop for the Tab key. The arrow keys move within it. */
export function Diagram({ subgraphs, selected, onSelect }: Props): VNode {
  const layout = layOut(subgraphs);
  const { columns, edges, rows } = layout;
  const buttons = useRef(new WeakMap<GraphNode, HTMLElement>()).current;
  const [focused, setFocused] = useState<GraphNode>();
  const stop = focused && columns.some((column) => column.has(focused)) ? focused : subgraphs[0]?.nodes[0];
  const lit = new Set(subgraphs.flatMap(({ nodes, route }) => (selected && nodes.includes(selected) ? route : [])));

  // It may have been chosen from a problem or the address, or lie under the details of a narrow window.
  useEffect(() => {
    if (selected) buttons.get(selected)?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }, [selected?.id]);

  function onKeyDown(event: KeyboardEvent, node: GraphNode): void {
    if (event.key === "Escape") onSelect(undefined);
    const next = event.altKey || event.metaKey ? undefined : neighbour(layout, node, event.key);
    if (!next) return;
    event.preventDefault();
    buttons.get(next)?.focus();
  }

  const column = (index: 0 | 1 | 2): VNode => (
    <ul aria-label={TITLES[index]} style={{ height: `${rows * ROW_PX}px` }}>
      {[...columns[index]].map(([node, row]) => (
        <li key={node.id} style={topOf(row)}>
          <button
            type="button"
            class={`node ${node.severity ?? ""}`}
            ref={(button) => void (button && buttons.set(node, button))}
            title={`${node.kind} ${node.name}\n${node.note}`}
            tabIndex={node === stop ? 0 : -1}
            aria-pressed={node === selected}
            onClick={() => onSelect(node === selected ? undefined : node)}
            onFocus={() => setFocused(node)}
            onKeyDown={(event) => onKeyDown(event, node)}
          >
            <strong>
              <ShortName>{node.name}</ShortName>
            </strong>{" "}
            <small class="kind">{node.kind}</small> <small class="note">{node.note}</small>
            {node.isWaiting && <span class="tag warning">waiting</span>}
            {node.severity && (
              <span class="mark" role="img" aria-label={node.severity}>
                {node.severity === "error" ? "×" : "!"}
              </span>
            )}
          </button>
        </li>
      ))}
    </ul>
  );

  const [gateways, routes, backends] = columns;
  return (
    <div class="scroll">
      <div class="diagram">
        {TITLES.map((title) => (
          <h2 key={title}>{title}</h2>
        ))}
        {column(0)}
        <Lines
          edges={edges[0]}
          left={gateways}
          right={routes}
          rows={rows}
          isLit={({ from, to }) => (selected && gateways.has(selected) ? from === selected : lit.has(to))}
        />
        {column(1)}
        <Lines
          edges={edges[1]}
          left={routes}
          right={backends}
          rows={rows}
          isLit={({ from, to }) => (selected && backends.has(selected) ? to === selected : lit.has(from))}
        />
        {column(2)}
      </div>
    </div>
  );
}
