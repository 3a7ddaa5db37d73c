import { sortedBy } from "../common/collections.ts";
import { percent } from "../common/phrases.ts";
import type { HttpAction, HttpEntry, Redirect } from "../translate/model/http.ts";
import type { StreamRoute } from "../translate/model/listeners.ts";
import { hasBackend, isSplit, withShares } from "../translate/routing/handling.ts";
import { templateText } from "../translate/routing/templates.ts";
import { backendName } from "../translate/routing/words.ts";

type Part = { name: string; weight: number };

function redirectText({ status, scheme, hostname, port, path }: Redirect): string {
  const rest = path ? `${path.value}${path.replace === "prefix" ? "$rest" : ""}` : "$path";
  return `a ${status} redirect to ${scheme ?? "$scheme"}://${hostname ?? "$host"}${port ? `:${port}` : ""}${rest}`;
}

function splitText(parts: readonly Part[]): string {
  const shares = Map.groupBy(parts, ({ name }) => name);
  return sortedBy(shares, ([name]) => name)
    .map(([name, same]) => {
      const share = same.reduce((sum, { weight }) => sum + weight, 0);
      return shares.size === 1 ? name : `${name} (${percent(share)})`;
    })
    .join(" + ");
}

function partsOf(action: HttpAction): Part[] {
  const whole = (name: string): Part[] => [{ name, weight: 1 }];
  if (action.kind === "redirect") return whole(redirectText(action));
  if (action.kind === "respond") {
    const { status, location } = action;
    return whole(location ? `a ${status} redirect to ${templateText(location)}` : `a ${status} response`);
  }
  const failure = `a ${action.unresolvedStatus} response`;
  const parts = withShares(action.backends).map(([backend, weight]) => ({
    name: backend.kind === "upstream" ? backendName(backend.upstream) : failure,
    weight,
  }));
  return parts.length > 0 ? parts : whole(failure);
}

export function httpDestination(handling: HttpEntry["handling"]): string {
  if (!isSplit(handling)) return splitText(partsOf(handling.action));
  return splitText(
    withShares(handling).flatMap(([{ action }, share]) =>
      partsOf(action).map(({ name, weight }) => ({ name, weight: weight * share })),
    ),
  );
}

export function streamDestination({ backends }: StreamRoute): string {
  const refusal = "a refusal";
  const parts = withShares(backends).map(([{ upstream }, weight]) => ({
    name: upstream ? backendName(upstream) : refusal,
    weight,
  }));
  return splitText(parts) || refusal;
}

export function reachesBackend(handling: HttpEntry["handling"]): boolean {
  const taken = isSplit(handling) ? handling.filter(({ weight }) => weight > 0) : [handling];
  return taken.some(({ action }) => hasBackend(action));
}
