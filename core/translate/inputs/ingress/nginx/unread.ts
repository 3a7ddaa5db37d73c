import { type Annotations, flag, isGuarding } from "./annotations.ts";
import { ROWS } from "./catalogue.ts";
import { NGINX_NAMES } from "./names.ts";
import { reportUnknown } from "./unknown.ts";

/** Tells of each annotation that no reader took. */
export function reportUnread(annotations: Annotations, why: string): void {
  for (const [name, value] of annotations.unread()) {
    if (NGINX_NAMES.has(name)) reportKnown(annotations, name, value, why);
    else reportUnknown(annotations, name, value);
  }
}

function reportKnown(annotations: Annotations, name: string, value: string, why: string): void {
  const row = ROWS.get(name);
  const isOff = (other: string): boolean => flag(annotations.values.get(other) || "false") === false;
  const reason = row?.support === "unsupported" ? row.effect : why;
  if (row?.support === "needs nothing") annotations.note(name, `needs nothing. ${row.effect}`);
  else if (row?.needless?.includes(value.toLowerCase())) annotations.note(name, `needs nothing when it is ${value}.`);
  else if (isGuarding(name, value)) annotations.refuse(name, `It may guard access. ${reason}`);
  else if (row?.goesWith?.every(isOff)) annotations.note(name, `has no effect without ${row.goesWith.join(" or ")}.`);
  else annotations.warn(name, `is ignored. ${reason}`);
}
