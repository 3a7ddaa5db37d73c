import { bracketed } from "../../common/hostnames.ts";
import { type Fields, refOf } from "../../common/kube-object.ts";
import { FIELD_MANAGER } from "../../common/names.ts";
import { isProblem, Problem } from "../../common/problem.ts";
import type { ResolvedExposure } from "../model/routes.ts";
import type { DesiredStatus } from "../model/translation.ts";
import { exposureStatusSchema } from "../snapshot/exposure-records.ts";
import { mergeConditions, positive, stampOf, type Verdict, verdict } from "./conditions.ts";
import { type Subscriber, subscriberOf } from "./exposure-subscriber.ts";
import type { Observed } from "./observed.ts";
import { gatewayAddress } from "./offers.ts";

const SUBSCRIBER_MANAGER = `${FIELD_MANAGER}-subscriber`;
const ABSENT = Object.fromEntries(Object.keys(exposureStatusSchema.shape).map((field) => [field, null]));
const DEFAULT_PORTS: Record<string, number> = { http: 80, ws: 80, https: 443, wss: 443 };

const NOT_LOADED = new Problem("IngressNotReady", "The Gateway's proxies have not loaded it. Its status says more.");
const NO_ADDRESS = new Problem("IngressNotReady", "The Gateway has no address yet.");
const UNASKED = new Problem("Unreachable", "The Gateway's proxies cannot be asked through the API server.");

interface Location {
  address: string;
  endpoint: string;
  ingress?: { host: string; url: string };
}

export function exposureStatus(exposure: ResolvedExposure, observed: Observed): DesiredStatus {
  const { offline } = observed;
  const { object, spec, blocker, place, held } = exposure;
  const handler = isProblem(exposure.handler) ? undefined : exposure.handler;
  const subscriber = subscriberOf(exposure, observed);
  const gateway = place && gatewayAddress(place, observed);
  const waiting = subscriber === "Pending" ? NOT_LOADED : place && !gateway && !offline ? NO_ADDRESS : undefined;
  const problem = blocker ?? handler?.unreachable ?? waiting;
  const location = blocker || waiting ? undefined : locationOf(exposure, gateway);

  const isLocal = spec?.mode === "local";
  const unhandled = isProblem(exposure.handler) ? exposure.handler : spec ? undefined : blocker;
  const verdicts = {
    HandlerRegistered: positive("HandlerRegistered", unhandled, "The target and its port resolve."),
    IngressProvider: isLocal ? undefined : positive("IngressProvider", blocker, "The Gateway took it."),
    IngressRegistered: isLocal ? undefined : registeredVerdict(blocker, subscriber),
    Ready: positive("Ready", problem, "It is reachable."),
  };
  const own: Fields = {
    phase: problem ? (exposure.hasFailed ? "Failed" : "Pending") : "Ready",
    ready: !problem,
    ...location,
    ...(held && { published: held.published }),
    ...(handler?.remote && { forwardsTo: handler.remote }),
    conditions: mergeConditions(object.status, verdicts, stampOf(object, observed.time)),
  };
  return {
    object: refOf(object),
    status: { ...ABSENT, ...own, ...(subscriber && { ingress: { ...location?.ingress, subscriber } }) },
    parts: [
      { fieldManager: FIELD_MANAGER, status: own },
      { fieldManager: SUBSCRIBER_MANAGER, status: subscriber ? { ingress: { subscriber } } : {} },
    ],
  };
}

function registeredVerdict(blocker: Problem | undefined, subscriber: Subscriber | undefined): Verdict {
  if (!blocker && subscriber === "Unreachable") return verdict("IngressRegistered", "Unknown", UNASKED);
  const problem = blocker ?? (subscriber === "Loaded" ? undefined : NOT_LOADED);
  return positive("IngressRegistered", problem, "The Gateway's proxies have loaded it.");
}

/** Offline a Gateway has no address, and so neither has a port on it. */
function locationOf({ spec, handler, place }: ResolvedExposure, gateway: string | undefined): Location | undefined {
  if (!spec || spec.mode === "linked" || isProblem(handler)) return undefined;
  if (!place) return handler?.local && locate(spec.protocol, handler.local.host, handler.local.port);
  const host = place.published.host ?? gateway;
  if (host === undefined) return undefined;
  const location = locate(place.tls ? `${spec.protocol}s` : spec.protocol, host, place.port);
  return { ...location, ingress: { host, url: location.endpoint } };
}

function locate(scheme: string, host: string, port: number): Location {
  const name = bracketed(host);
  const address = `${name}:${port}`;
  return { address, endpoint: `${scheme}://${port === DEFAULT_PORTS[scheme] ? name : address}` };
}
