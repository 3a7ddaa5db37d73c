import type { Deployed } from "../deploy.ts";
import type { ResolvedGateway } from "../gateway-api/gateways.ts";
import { isServed, type ResolvedListener } from "../gateway-api/listeners.ts";
import type { GatewayApi } from "../gateway-api/resolve.ts";
import { Problem, summarize } from "../problem.ts";
import { type Fields, listIn, mergeConditions, positive, stampOf, type Verdict, verdict } from "./conditions.ts";
import { proxyStatus } from "./proxy-status.ts";

export function gatewayStatus(
  gateway: ResolvedGateway,
  deployed: Deployed | undefined,
  attachments: GatewayApi["attachments"],
  { time, offline }: { time: string; offline: boolean },
): Fields {
  const { object, listeners } = gateway;
  const stamp = stampOf(object, time);
  const liveListeners = new Map(listIn(object.status, "listeners").map((live) => [live.name, live]));
  const unresolved = naming(
    listeners.filter((listener) => listener.unresolved.length > 0),
    "ListenersNotResolved",
    "with unresolved references",
  );
  const proxy = proxyStatus(gateway, deployed, offline);
  const verdicts = {
    Accepted: accepted(gateway),
    ...proxy.verdicts,
    ResolvedRefs: positive("ResolvedRefs", gateway.unresolved ?? unresolved, "All references are resolved."),
  };
  return {
    addresses: proxy.addresses,
    conditions: mergeConditions(object.status, verdicts, stamp),
    listeners: listeners.map((listener) => ({
      name: listener.spec.name,
      supportedKinds: listener.supportedKinds,
      attachedRoutes: attachments.get(listener)?.routes ?? 0,
      conditions: mergeConditions(liveListeners.get(listener.spec.name), listenerVerdicts(listener, gateway), stamp),
    })),
  };
}

function naming(listeners: readonly ResolvedListener[], reason: string, fault: string): Problem | undefined {
  if (listeners.length === 0) return undefined;
  return new Problem(reason, `Listeners ${fault}: ${listeners.map(({ spec }) => spec.name).join(", ")}.`);
}

function accepted({ rejected, listeners }: ResolvedGateway): Verdict {
  const invalid = naming(
    listeners.filter((listener) => !isServed(listener)),
    "ListenersNotValid",
    "that are not served",
  );
  return invalid && !rejected
    ? verdict("Accepted", "True", invalid)
    : positive("Accepted", rejected, "The Gateway is accepted.");
}

function listenerVerdicts(listener: ResolvedListener, gateway: ResolvedGateway): Record<string, Verdict | undefined> {
  const { rejected, conflict, overlap } = listener;
  const unresolved = summarize(listener.unresolved);
  const fault = isServed(listener) ? gateway.rejected : (rejected ?? unresolved);
  return {
    Accepted: positive("Accepted", rejected, "The listener is accepted."),
    Programmed: positive("Programmed", fault && new Problem("Invalid", fault.message), "The listener is configured."),
    ResolvedRefs: positive("ResolvedRefs", unresolved, "All references are resolved."),
    Conflicted: conflict && verdict("Conflicted", "True", conflict),
    OverlappingTLSConfig: overlap && verdict("OverlappingTLSConfig", "True", overlap),
  };
}
