import { percent } from "../../core/common/phrases.ts";
import { type HeaderValues, UNKNOWN } from "../../core/inspect/explain/predicted-headers.ts";
import type { Ending } from "../../core/inspect/explain/prediction.ts";
import type { Expectation } from "./schema.ts";
import type { RouteTest } from "./suites.ts";

/** A way in which the endings are not known to be as expected. */
export interface Difference {
  text: string;
  /** The value is not known, so it may yet be the expected one. */
  isOpen?: true;
}

/** How far a backend's share may be from the expected one. */
export type Tolerance = (share: number) => number;

/** Envoy divides requests in ten-thousandths. */
export const EXACT: Tolerance = () => 0.0001;

const REDIRECTS = [301, 302, 303, 307, 308];

export function compare(test: RouteTest, endings: readonly Ending[], tolerance: Tolerance): Difference[] {
  const all = [...compareShares(test, endings, tolerance), ...endings.flatMap((each) => compareOne(test, each))];
  return [...new Map(all.map((each) => [each.text, each])).values()];
}

/** A name without a namespace is a Service of the suite's, or else a host. Without a port, any will do. */
function isBackend(wanted: string, namespace: string, { backend }: Ending): boolean {
  const names = [backend, backend?.replace(/:\d+$/, "")];
  return names.includes(wanted) || names.includes(`${namespace}/${wanted}`);
}

function compareShares(
  { expect, namespace }: RouteTest,
  endings: readonly Ending[],
  tolerance: Tolerance,
): Difference[] {
  const weights = Object.entries(expect.backends ?? {});
  const total = weights.reduce((sum, [, weight]) => sum + weight, 0);
  return weights.flatMap(([name, weight]) => {
    const share = endings.filter((each) => isBackend(name, namespace, each)).reduce((sum, each) => sum + each.share, 0);
    if (Math.abs(share - weight / total) <= tolerance(weight / total)) return [];
    return { text: `backends: expected ${percent(weight / total, 3)} to ${name}, got ${percent(share, 3)}` };
  });
}

function compareOne({ expect, namespace }: RouteTest, ending: Ending): Difference[] {
  const instead = (field: string, wanted: string | number): Difference[] => [
    { text: `${field}: expected ${wanted}, but the result is ${ending.text}` },
  ];
  const { backend, backends, host, path, requestHeaders, status, redirect, responseHeaders } = expect;
  const allowed = backend ? [backend] : Object.keys(backends ?? {}).filter((name) => backends?.[name]);
  const differences: Difference[][] = [];
  if (allowed.length > 0 && !allowed.some((name) => isBackend(name, namespace, ending))) {
    differences.push(instead(backend ? "backend" : "backends", allowed.join(" or ")));
  }
  if (ending.backend) {
    if (host) differences.push(compareValue("host", host, listOf(ending.host)));
    if (path) differences.push(compareValue("path", path, listOf(ending.path)));
    differences.push(compareHeaders("requestHeaders", requestHeaders, ending.requestHeader));
  } else if (allowed.length === 0 && (host || path || requestHeaders)) {
    differences.push(instead("backend", "one to get the request"));
  }
  if (status && status !== ending.status) differences.push(instead("status", status));
  if (redirect) {
    const isRedirect = REDIRECTS.includes(ending.status ?? 0);
    differences.push(
      isRedirect
        ? compareValue("redirect", redirect, ending.responseHeader("location"))
        : instead("redirect", redirect),
    );
  }
  if (responseHeaders) {
    const isAnswered = ending.status !== undefined;
    differences.push(
      isAnswered
        ? compareHeaders("responseHeaders", responseHeaders, ending.responseHeader)
        : instead("responseHeaders", "a response"),
    );
  }
  return differences.flat();
}

function listOf(value: Ending["path"]): HeaderValues {
  return typeof value === "string" ? [value] : UNKNOWN;
}

function compareHeaders(
  field: string,
  expected: Expectation["requestHeaders"],
  find: Ending["requestHeader"],
): Difference[] {
  return Object.entries(expected ?? {}).flatMap(([name, value]) =>
    compareValue(`${field}.${name}`, typeof value === "string" ? value : undefined, find(name.toLowerCase())),
  );
}

function compareValue(field: string, wanted: string | undefined, found: HeaderValues): Difference[] {
  if (found === UNKNOWN) return [{ text: `${field}: only a running proxy can tell`, isOpen: true }];
  const value = found.length > 0 ? found.join(",") : undefined;
  const shown = (text: string | undefined): string => (text === undefined ? "none" : JSON.stringify(text));
  return value === wanted ? [] : [{ text: `${field}: expected ${shown(wanted)}, got ${shown(value)}` }];
}
