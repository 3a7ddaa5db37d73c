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

/** A slip adds, drops or changes a letter, or swaps two. */
function isWithin(slips: number, a: string, b: string): boolean {
  if (a === b) return true;
  if (slips === 0 || Math.abs(a.length - b.length) > slips) return false;
  let same = 0;
  while (a[same] === b[same]) same++;
  const after = (i: number, j: number): boolean => isWithin(slips - 1, a.slice(same + i), b.slice(same + j));
  const isSwap = a[same] === b[same + 1] && a[same + 1] === b[same];
  return after(1, 0) || after(0, 1) || after(1, 1) || (isSwap && after(2, 2));
}
