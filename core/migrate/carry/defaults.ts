import { DEFAULTED_ANNOTATIONS } from "../../translate/index.ts";
import type { Draft } from "./draft.ts";

/** In ingress-nginx these hold for an Ingress without annotations too. */
const USUAL: Readonly<Record<string, string>> = { "proxy-body-size": "1m", "proxy-read-timeout": "60" };
const IS_NUMBER = /-(?:timeout|tries)$|^limit-rate/;
const IS_SWITCH = /redirect$|^(?:preserve|disable|service)-/;

/** The defaults of annotations, and what else the ConfigMap says of every response. */
export function carryDefaults(draft: Draft): void {
  for (const name of DEFAULTED_ANNOTATIONS.filter((each) => !each.endsWith("-source-range"))) {
    draft.carry(name, { ingress: { annotationDefaults: { [name]: defaultOf(draft, name) ?? USUAL[name] } } });
  }
  const algorithms = [draft.isOn("enable-brotli") && "Brotli", draft.isOn("use-gzip") && "Gzip"].filter(Boolean);
  draft.carry("use-gzip", { policy: { defaults: { compression: { algorithms } } } });
  if (!draft.isOn("disable-access-log") && !draft.isOn("disable-http-access-log")) {
    draft.carry("disable-access-log", { accessLog: { enabled: true } });
    draft.carry("skip-access-log-urls", { accessLog: { filter: { exceptPaths: draft.list("skip-access-log-urls") } } });
  }
  if (draft.isOn("--enable-metrics")) draft.carry("--enable-metrics", { metrics: { enabled: true } });
}

function defaultOf(draft: Draft, name: string): string | undefined {
  const text = draft.text(name);
  if (name === "proxy-next-upstream" && draft.isOn("retry-non-idempotent")) {
    return `${text ?? "error timeout"} non_idempotent`;
  }
  if (text === undefined) return undefined;
  if (IS_NUMBER.test(name)) return draft.number(name)?.toString();
  return IS_SWITCH.test(name) ? String(draft.isOn(name, name === "ssl-redirect")) : text;
}
