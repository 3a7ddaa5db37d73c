import { isProblem } from "../../../common/problem.ts";
import type { Guard } from "../../model/guards.ts";
import type { Backend, Forward, Handling, ValueMatch } from "../../model/http.ts";
import { unmetTlsPolicy } from "../../snapshot/services.ts";
import { captureRewrite } from "../../values/paths.ts";
import type { ClassLookups } from "../input.ts";
import { resolveBackend } from "./backends.ts";
import type { ClientCheck } from "./nginx/client-certificates.ts";
import type { NginxOptions } from "./nginx/options.ts";
import { encodePath } from "./paths.ts";
import type { IngressRule } from "./served-ingress.ts";

export function answering(status: number): Handling {
  return { action: { kind: "respond", status }, changes: {}, guards: [] };
}

export const NOT_SERVED = answering(503);

/** What happens to those of a rule's requests that have the headers. */
export interface Branch {
  headers: ValueMatch[];
  handling: Handling;
}

export function branchesOf(
  main: IngressRule,
  canary: IngressRule | undefined,
  clients: ClientCheck | undefined,
  lookups: ClassLookups,
): Branch[] {
  const { nginx, findings } = main.ingress;
  if (findings.isRefused) return [{ headers: [], handling: NOT_SERVED }];
  // The request came on a connection for another host, since this one's are never decrypted.
  if (nginx.passthrough) return [{ headers: [], handling: answering(421) }];

  const guards: Guard[] = [...(clients ? [clients] : []), ...nginx.guards];
  const changes = nginx.changesFor?.(main.rule, encodePath(main.rule.path)) ?? {};
  const { cors, elsewhere } = nginx;
  if (elsewhere)
    return [
      {
        headers: [],
        handling: { action: elsewhere, changes: changes.response ? { response: changes.response } : {}, cors, guards },
      },
    ];

  const forwarding = forwardingOf(main);
  const to = (...backends: Backend[]): Handling => {
    const action = { ...forwarding, backends: backends.filter(({ weight }) => weight > 0) };
    return { action, changes, cors, guards };
  };
  const usual = backendOf(main, nginx, lookups);
  if (!canary?.ingress.nginx.canary) return [{ headers: [], handling: to(usual) }];
  const { choices, weight, total } = canary.ingress.nginx.canary;
  const other = backendOf(canary, nginx, lookups);
  return [
    ...choices.map(({ header, isCanary }) => ({ headers: [header], handling: to(isCanary ? other : usual) })),
    { headers: [], handling: to({ ...usual, weight: total - weight }, { ...other, weight }) },
  ];
}

function forwardingOf({ ingress: { nginx }, rule }: IngressRule): Omit<Forward, "backends"> {
  const { rewriteTarget = rule.path, idleMs } = nginx;
  const rewrite =
    rewriteTarget === rule.path || rule.isDefault ? undefined : captureRewrite(encodePath(rule.path), rewriteTarget);
  return {
    kind: "forward",
    // Both the path and the target were checked before.
    path: isProblem(rewrite) ? undefined : rewrite,
    timeouts: { requestMs: 0, backendMs: 0, idleMs },
    mirrors: [],
    unresolvedStatus: 503,
  };
}

function backendOf(
  { ingress, rule }: IngressRule,
  { upstream: changes = {} }: NginxOptions,
  lookups: ClassLookups,
): Backend {
  const found = resolveBackend(ingress.object, rule.backend, lookups);
  if (isProblem(found)) {
    ingress.findings.fail(found, rule.field);
    return { kind: "unresolved", weight: 1 };
  }
  const unmet = unmetTlsPolicy(found);
  if (unmet) ingress.findings.fail(unmet, rule.field);
  const upstream = Object.keys(changes).length > 0 ? lookups.upstreams.variant(found, changes) : found;
  return { kind: "upstream", weight: 1, upstream, changes: {} };
}
