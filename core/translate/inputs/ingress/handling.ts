import { isProblem } from "../../../common/problem.ts";
import type { Guard } from "../../model/guards.ts";
import type { Forward, Handling, ValueMatch } from "../../model/http.ts";
import type { Policy } from "../../model/policies.ts";
import { captureRewrite } from "../../values/paths.ts";
import type { ClassLookups } from "../input.ts";
import type { ClientCheck } from "./nginx/client-certificates.ts";
import { encodePath } from "./paths.ts";
import type { IngressRule } from "./served-ingress.ts";
import { splitsOf } from "./splits.ts";

function answering(status: number): Handling {
  return { action: { kind: "respond", status }, changes: {}, guards: [] };
}

export const NOT_SERVED = answering(503);

/** What happens to those of a rule's requests that have the headers. */
export interface Branch {
  headers: ValueMatch[];
  handling: Handling;
  /** On top of the Ingress's. */
  policy?: Policy;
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

  const guards: Guard[] = [...(clients ? [clients] : []), ...(nginx.guardsFor?.(main.rule) ?? [])];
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
  return splitsOf(main, canary, lookups).map(({ backends, ...split }) => ({
    ...split,
    handling: { action: { ...forwarding, backends }, changes, cors, guards },
  }));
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
    ...(nginx.retry && { retry: nginx.retry }),
    mirrors: nginx.mirrors ?? [],
    unresolvedStatus: 503,
  };
}
