import type { WaitingChanges } from "../subject/waiting.ts";

/** What waits, a line for each change. The writes say the least, so they stand in only where nothing else is known. */
export function waitingLines({ traffic, objects, writes }: WaitingChanges): string[] {
  const lines = [...traffic.map(({ text }) => text), ...objects.map(({ object, change }) => `${object} ${change}`)];
  return lines.length > 0 ? lines : writes.map((object) => `${object} is not up to date`);
}
