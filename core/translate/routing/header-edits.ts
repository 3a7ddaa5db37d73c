import type { HeaderEdit } from "../model/header-edits.ts";
import type { HeaderChanges } from "../model/messages.ts";
import type { Template } from "../model/templates.ts";

export const NO_CHANGES: HeaderChanges = { set: [], add: [], remove: [] };

/** All that the changes do, in order. */
export function asEdits({ edits = [], set, add, remove }: HeaderChanges): HeaderEdit[] {
  return [
    ...edits,
    ...remove.map((name): HeaderEdit => ({ op: "remove", name: name.toLowerCase() })),
    ...set.map(({ name, value }): HeaderEdit => ({ op: "set", name: name.toLowerCase(), value: [value] })),
    ...add.map(({ name, value }): HeaderEdit => ({ op: "add", name: name.toLowerCase(), value: [value] })),
  ];
}

export function templatesOf(edit: HeaderEdit): Template[] {
  if (edit.op === "replace") return [edit.from, edit.to];
  if (edit.op === "substitute") return edit.rules.flatMap(({ from, to }) => [from, to]);
  return "value" in edit ? [edit.value] : [];
}

export function touches(edit: HeaderEdit, header: string): boolean {
  return edit.op === "remove-prefix" ? header.startsWith(edit.name) : edit.op !== "replace" && edit.name === header;
}
