import { useEffect, useState } from "preact/hooks";
import { looksSecret, REDACTED } from "../../../../core/common/redaction.ts";

/** What follows the `#`: the view's path, and then all that was chosen in it. */
export interface Address {
  path: string;
  params: URLSearchParams;
}

/** A parameter that is empty or undefined is removed. */
export type Choices = Record<string, string | number | undefined>;

const changes = new EventTarget();
const lastQueries = new Map<string, string>();
let current = fromBrowser();

function fromBrowser(): string {
  return typeof history.state === "string" ? history.state : location.hash;
}

function parse(hash: string): Address {
  const [path = "", ...query] = hash.split("?");
  return { path: path || "#/", params: new URLSearchParams(query.join("?")) };
}

const format = ({ path, params }: Address): string => (params.size > 0 ? `${path}?${params}` : path);

/** An address is shared and kept in the browser's history, and a pasted URL or header may hold a credential. */
function withoutSecrets(param: string, text: string): string {
  const hide = (whole: string, start: string, name: string): string => (looksSecret(name) ? start + REDACTED : whole);
  return (param === "headers" ? text.replace(/^(([^:\n]+): *).+/gm, hide) : text)
    .replace(/([?&#]([^=&?#\s]+)=)[^&#\s]+/g, hide)
    .replace(/\/\/[^/@\s]+@/g, "//");
}

function follow(hash: string): void {
  current = hash;
  changes.dispatchEvent(new Event("change"));
}

export function followBrowser(): void {
  follow(fromBrowser());
}

/** With `replace`, Back skips what was there, as suits typing. */
export function choose(choices: Choices, { replace = false } = {}): void {
  const { path, params } = parse(current);
  for (const [name, value] of Object.entries(choices)) {
    if (value) params.set(name, String(value));
    else params.delete(name);
  }
  const whole = format({ path, params });
  if (whole === current) return;
  follow(whole);
  const shared = new URLSearchParams([...params].map(([name, value]) => [name, withoutSecrets(name, value)]));
  // The entry's state has it unredacted, for Back and reload in this tab.
  history[replace ? "replaceState" : "pushState"](whole, "", format({ path, params: shared }));
}

/** A change of filter leads back to the first page. */
export const chooseFilter = (choices: Choices): void => choose({ ...choices, page: undefined }, { replace: true });

/** A link to a view with what was last chosen in it. */
export function asLastSeen(path: string): string {
  return path + (lastQueries.get(path) ?? "");
}

export function useAddress(): Address {
  const [, redraw] = useState(current);
  useEffect(() => {
    const update = (): void => redraw(current);
    update();
    changes.addEventListener("change", update);
    return () => changes.removeEventListener("change", update);
  }, []);
  const address = parse(current);
  lastQueries.set(address.path, /\?.*/.exec(location.hash)?.[0] ?? "");
  return address;
}

export function useParam(name: string): string {
  return useAddress().params.get(name) ?? "";
}
