import { objectKey } from "../../common/kube-object.ts";
import { requestOf } from "../../traffic/request.ts";
import { featuresIn } from "../../translate/index.ts";
import type { Header } from "../../translate/model/messages.ts";
import type { Deployed } from "../../translate/model/proxies.ts";
import type { Inspected } from "../subject/open.ts";
import { contextOf, explainIn } from "./explain.ts";
import type { Unsent } from "./outcomes.ts";
import { type HeaderValues, requestHeaderOf, responseHeaderOf, UNKNOWN } from "./predicted-headers.ts";
import type { Answer, ExplainQuestion, Explanation, Outcome } from "./schema.ts";
import { type Trace, trace } from "./trace.ts";

/** How some of the requests end, in values that a test can compare. */
export interface Ending extends Pick<Outcome, "share" | "text" | "backend"> {
  /** Absent if the connection is closed. */
  status?: number | undefined;
  /** What the backend receives, if there is one. */
  host?: string | typeof UNKNOWN | undefined;
  path?: string | typeof UNKNOWN | undefined;
  /** These take a name in lower case. */
  requestHeader(name: string): HeaderValues;
  responseHeader(name: string): HeaderValues;
}

/** Why a running proxy might do otherwise than predicted. */
export interface Doubt {
  about: "check" | "patches" | "proxy";
  text: string;
}

export interface Prediction {
  explanation: Explanation;
  /** One for each Gateway that has the best claim to the request. The rest is about the first. */
  answers: Answer[];
  endings: Ending[];
  doubts: Doubt[];
  /** Whether the answer's rule does its own work, and does not just send the client to HTTPS. */
  exercisesRule: boolean;
}

/** Every backend is taken to answer with this. */
export const BACKEND_STATUS = 200;

/** What a variable that only the proxy can fill stays as. */
const VARIABLE = /\$\{?[a-z]/;

/** The explanation as values, for a request without a body that is within all limits. */
export function predict(
  inspected: Inspected,
  question: ExplainQuestion,
  backendHeaders: readonly Header[],
): Prediction {
  const explanation = explainIn(inspected, question);
  const hostOf = ({ route, listener }: Answer): string | undefined => route?.hostname ?? listener?.hostname;
  const answers = explanation.answers.filter((each, _, [first = each]) => hostOf(each) === hostOf(first));
  const deployed = deployedAs(inspected, answers[0]?.gateway);
  const request = { ...requestOf(question), port: explanation.request.port };
  const traced = deployed && trace(deployed, request, contextOf(inspected));
  if (!deployed || !traced) return { explanation, answers: [], endings: [], doubts: [], exercisesRule: false };
  const isIdentified = identifiesClients(deployed, traced);
  return {
    explanation,
    answers,
    endings: traced.outcomes.map((outcome, index) =>
      endingOf({ ...outcome, ...traced.answer.outcomes[index] }, isIdentified, backendHeaders),
    ),
    doubts: [...proxyDoubts(deployed), ...traced.outcomes.flatMap(doubtsAbout)],
    exercisesRule: !traced.winner?.entry.match.insecure,
  };
}

/** `gateway` is an answer's. */
export function deployedAs({ deployed }: Inspected, gateway: string | undefined): Deployed | undefined {
  return deployed.values().find(({ site }) => objectKey(site.gateway) === gateway);
}

function identifiesClients({ listeners }: Deployed, { answer, winner }: Trace): boolean {
  const guards = [
    ...listeners.flatMap((each) => (each.declaration.name === answer.listener?.name ? each.guards : [])),
    ...[winner?.entry.handling ?? []].flat().flatMap((each) => each.guards),
  ];
  return (
    guards.some((guard) => guard.kind !== "addresses") ||
    featuresIn(winner?.entry.policy).some(({ feature }) => feature.identifies || feature.identityHeaders)
  );
}

function endingOf(outcome: Unsent, isIdentified: boolean, backendHeaders: readonly Header[]): Ending {
  const { action, share, text, backend, location, grpcStatus, exchange } = outcome;
  // Envoy answers a gRPC call with 200, whatever the gRPC status.
  const status = backend ? BACKEND_STATUS : grpcStatus === undefined ? outcome.status : 200;
  const isOwnDollar = `${exchange?.request.sentPath}${exchange?.request.query}`.includes("$");
  const known = (value: string | undefined): string | typeof UNKNOWN =>
    value === undefined || (VARIABLE.test(value) && !isOwnDollar) ? UNKNOWN : value;
  return {
    share,
    text,
    backend,
    status,
    ...(backend && { host: known(outcome.host), path: known(outcome.path) }),
    requestHeader: (name) => (exchange ? requestHeaderOf(name, exchange, isIdentified) : UNKNOWN),
    responseHeader(name): HeaderValues {
      if (name === "location" && action === "redirect")
        return location && known(location) !== UNKNOWN ? [location] : UNKNOWN;
      if (!exchange || !status || grpcStatus !== undefined) return UNKNOWN;
      return responseHeaderOf(name, exchange, isIdentified, { status, headers: backend ? backendHeaders : [] });
    },
  };
}

function proxyDoubts({ proxy }: Deployed): Doubt[] {
  if (proxy.problem) return [{ about: "proxy", text: `no proxy gets this configuration: ${proxy.problem.message}` }];
  const isPatched = Boolean(proxy.patching?.applied.length);
  return isPatched ? [{ about: "patches", text: "the class patches Envoy's configuration" }] : [];
}

function doubtsAbout({ checks, limits = [], isReplaced }: Unsent): Doubt[] {
  const open = checks.filter(({ verdict, text }) => verdict === "unknown" && !limits.includes(text));
  const doubts = open.map(({ text }): Doubt => ({ about: "check", text: `a check may refuse the request: ${text}` }));
  return isReplaced ? [...doubts, { about: "proxy", text: "the Service for error pages chooses the answer" }] : doubts;
}
