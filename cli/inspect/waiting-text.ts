import { waitingLines } from "../../core/inspect/diff/waiting-words.ts";
import type { Waiting } from "../../core/inspect/subject/waiting.ts";
import { oneLine, paint } from "../terminal/output.ts";

const MOST_LINES = 10;

export function waitingText({ message, changes }: Waiting): string {
  const lines = changes ? waitingLines(changes) : [];
  const more = Math.max(0, lines.length - MOST_LINES);
  return [
    paint("yellow", oneLine(message)),
    ...lines.slice(0, MOST_LINES).map((line) => `  ${oneLine(line)}`),
    ...(more > 0 ? [`  and ${changes?.omitted ? "over " : ""}${more} more, which -o json lists`] : []),
  ].join("\n");
}
