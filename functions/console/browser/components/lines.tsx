import type { VNode } from "preact";
import { matcher, number } from "./format.ts";

/** More than these get a filter. */
export const FEW_LINES = 8;

interface Props {
  title: string;
  lines: string[];
  /** With those that were not stored. */
  total?: number;
  query: string;
}

/** All the lines that match, in a box that scrolls. */
export function Lines({ title, lines, total = lines.length, query }: Props): VNode | null {
  if (total === 0) return null;
  const shown = lines.filter(matcher(query));
  const unlisted = total > lines.length ? `, of which ${number(lines.length)} are kept` : "";
  return (
    <>
      <h3>
        {title} <small>{`· ${query ? `${number(shown.length)} of ` : ""}${number(total)}${unlisted}`}</small>
      </h3>
      <ul class="list boxed" aria-label={title}>
        {shown.map((line, index) => (
          <li key={index}>{line}</li>
        ))}
      </ul>
    </>
  );
}
