import { isWithin } from "../../../../common/slips.ts";
import { type Annotations, isGuarding } from "./annotations.ts";
import { NGINX_NAMES } from "./names.ts";

/** Its author may believe that it guards, although it did nothing in ingress-nginx. */
export function reportUnknown(annotations: Annotations, name: string, value: string): void {
  const meant = nearestName(name);
  const why = `ingress-nginx has no such annotation.${suggestion(name)}`;
  if (isGuarding(name, value) || (meant && isGuarding(meant, value))) {
    annotations.refuse(name, `It may guard access, and ${why}`);
  } else annotations.note(name, `has no effect: ${why}`);
}

/** A sentence to add to another, or nothing. */
export function suggestion(name: string): string {
  const meant = nearestName(name);
  return meant && meant !== name ? ` Did you mean ${meant}?` : "";
}

/** The real name that is a slip or two away. */
function nearestName(name: string): string | undefined {
  const typed = name.toLowerCase().replace(/[_.]/g, "-");
  for (const slips of typed.length < 8 ? [0, 1] : [0, 1, 2]) {
    const found = NGINX_NAMES.values().find((real) => isWithin(slips, typed, real));
    if (found) return found;
  }
  return undefined;
}
