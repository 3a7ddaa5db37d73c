import { objectKey } from "../../common/kube-object.ts";
import { type Arrival, arrive } from "../../traffic/arrival.ts";
import { type Candidate, candidatesOn, winnerOn } from "../../traffic/candidates.ts";
import { describeMatch } from "../../traffic/match-words.ts";
import { type HttpRequest, headerOf } from "../../traffic/request.ts";
import { NO_READY_POD, type ObjectIndex } from "../../translate/index.ts";
import type { ResolvedListener, VirtualHost } from "../../translate/model/listeners.ts";
import type { Deployed } from "../../translate/model/proxies.ts";
import type { Diagnostic, Model } from "../../translate/model/translation.ts";
import type { Upstream } from "../../translate/model/upstreams.ts";
import { fallbacksOf } from "../../translate/routing/handling.ts";
import { askedBy, reachedByRule } from "../../translate/routing/reach.ts";
import { ruleOf } from "../subject/written-rules.ts";
import { behindListener, handle } from "./handling.ts";
import { notesOn, shadowNotes } from "./notes.ts";
import { asAnswered, close, respond, type Unsent } from "./outcomes.ts";
import { fleetProfilesOf, policiesAbove, tlsPoliciesOn } from "./policies.ts";
import { recordingNotes } from "./recording.ts";
import type { Answer } from "./schema.ts";
import { followStream } from "./streams.ts";

/** What is looked up beside the model. */
export interface ExplainContext {
  index: ObjectIndex;
  model: Model;
  /** The same, if it is a cluster's. */
  live: ObjectIndex | undefined;
  /** By the object's key. */
  diagnostics: ReadonlyMap<string, Diagnostic[]>;
}

/** A request's way through one Gateway. */
export interface Trace {
  answer: Answer;
  candidates: Candidate[];
  winner: Candidate | undefined;
  /** The answer's, in its order. */
  outcomes: Unsent[];
}

const GRPC = /^application\/grpc(?:$|[+;])/;

/** Nothing if the Gateway does not have the port. */
export function trace(deployed: Deployed, sent: HttpRequest, around: ExplainContext): Trace | undefined {
  const { live, diagnostics, model } = around;
  const { listeners, ports, site, proxy } = deployed;
  const onPort = listeners.filter(({ port, protocol }) => port === sent.port && protocol !== "UDP");
  if (onPort.length === 0) return undefined;
  const hosts = ports.find(({ port, protocol }) => port === sent.port && protocol === "TCP")?.hosts;
  const { request, arrival } = arrive({ listeners: onPort, hosts }, sent, site.options);
  const { listener } = arrival;
  const candidates = arrival.kind === "http" ? candidatesOn(arrival.listener, request) : [];
  const winner = arrival.kind === "http" ? winnerOn(arrival.listener, request) : undefined;
  const route = winner ? routeOf(winner) : streamRouteOf(arrival);
  const upstreams = upstreamsAt(arrival, winner);
  const policies = [
    ...fleetProfilesOf(site),
    ...(listener && arrival.kind !== "refused" ? policiesAbove(listener, winner?.entry) : []),
    ...tlsPoliciesOn(upstreams),
  ];
  const outcomes = outcomesOf(arrival, winner, request, hosts ?? [], live);
  const involved = new Set([...(route ? [route.object] : []), ...policies.map(({ object }) => object)]);
  const isGrpc = GRPC.test(headerOf(request, "content-type"));
  const answer = {
    gateway: objectKey(site.gateway),
    listener: listener && describeListener(listener.declaration),
    route,
    policies,
    outcomes: outcomes.map((each) => asAnswered(each, isGrpc)),
    notes: [
      ...shadowNotes(deployed, route?.object, model),
      ...notesOn(deployed, listener, request),
      ...recordingNotes(deployed, outcomes, winner?.entry.policy),
    ],
    problems: [
      ...(proxy.problem ? [`The proxy keeps an older configuration: ${proxy.problem.message}`] : []),
      ...[...involved].flatMap((key) => (diagnostics.get(key) ?? []).map(({ message }) => `${key}: ${message}`)),
      ...vacantServices(arrival, winner, diagnostics),
      ...lostSlowStarts(upstreams, diagnostics),
    ],
  };
  return { answer, candidates, winner, outcomes };
}

function outcomesOf(
  arrival: Arrival,
  winner: Candidate | undefined,
  request: HttpRequest,
  hosts: readonly VirtualHost[],
  live: ObjectIndex | undefined,
): Unsent[] {
  if (arrival.kind === "http") return handle(winner?.entry, { request, listener: arrival.listener, hosts, live });
  if (arrival.kind === "stream") return followStream(arrival, request, live);
  if (arrival.isBehindGuards) {
    const { listener, status, why } = arrival;
    return behindListener(undefined, { request, listener, hosts, live }, () => [respond(status, why)]);
  }
  return [arrival.status ? respond(arrival.status, arrival.why) : close(arrival.why)];
}

function upstreamsAt(arrival: Arrival, winner: Candidate | undefined): Upstream[] {
  if (arrival.kind === "stream") return arrival.route?.backends.flatMap(({ upstream }) => upstream ?? []) ?? [];
  const backends = [winner?.entry.handling ?? []]
    .flat()
    .flatMap(({ action }) => (action.kind === "forward" ? action.backends : []))
    .flatMap((backend) => (backend.kind === "upstream" ? backend.upstream : []));
  return [...backends, ...fallbacksOf(backends)];
}

/** Of all that the request needs, not only of its backends. */
function vacantServices(
  arrival: Arrival,
  winner: Candidate | undefined,
  diagnostics: ExplainContext["diagnostics"],
): string[] {
  const needed =
    arrival.kind === "http"
      ? [...askedBy(arrival.listener.guards), ...(winner ? reachedByRule(winner.entry, arrival.listener) : [])]
      : upstreamsAt(arrival, winner);
  return [...new Set(needed.map(({ service }) => `Service/${service}`))]
    .flatMap((key) => diagnostics.get(key) ?? [])
    .flatMap(({ reason, message }) => (reason === NO_READY_POD ? message : []));
}

/** The outcomes tell of slow start wherever a policy asks for it. */
function lostSlowStarts(upstreams: readonly Upstream[], diagnostics: ExplainContext["diagnostics"]): string[] {
  const asking = upstreams.filter(({ clusterSettings }) => clusterSettings?.spread?.slowStartMs);
  return [...new Set(asking.map(({ service }) => `Service/${service}`))].flatMap((key) =>
    (diagnostics.get(key) ?? []).flatMap(({ reason, message }) =>
      reason === "NoSlowStart" ? `${key}: ${message}` : [],
    ),
  );
}

function describeListener({ name, protocol, port, owner, hostname }: ResolvedListener): Answer["listener"] {
  return { name, owner: objectKey(owner), protocol, port, hostname };
}

function routeOf({ entry, hostname }: Candidate): Answer["route"] {
  return {
    object: entry.source,
    rule: ruleOf(entry),
    ruleName: entry.section,
    hostname,
    match: describeMatch(entry.match),
  };
}

function streamRouteOf(arrival: Arrival): Answer["route"] {
  return arrival.kind === "stream" && arrival.route
    ? { object: arrival.route.source, hostname: arrival.hostname }
    : undefined;
}
