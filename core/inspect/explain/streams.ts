import type { Arrival } from "../../traffic/arrival.ts";
import type { HttpRequest } from "../../traffic/request.ts";
import type { ObjectIndex } from "../../translate/index.ts";
import { backendName } from "../../translate/routing/words.ts";
import { guardCheck, untilRefusal } from "./checks.ts";
import { whyUnreachable } from "./outages.ts";
import { byWeight, close, outcome } from "./outcomes.ts";
import type { Outcome } from "./schema.ts";

type Stream = Extract<Arrival, { kind: "stream" }>;

/** Nothing reads the request here, so the address that counts is the connection's. */
export function followStream(stream: Stream, request: HttpRequest, live: ObjectIndex | undefined): Outcome[] {
  const connection = { ...request, client: request.peer };
  const { checks, refusal } = untilRefusal(stream.listener.guards.map((guard) => guardCheck(guard, connection)));
  const outcomes = refusal ? [close("a check refuses the client")] : destinations(stream, live);
  return outcomes.map((each) => ({ ...each, checks }));
}

function destinations({ listener, route }: Stream, live: ObjectIndex | undefined): Outcome[] {
  if (!route?.backends.length) return [close(route ? "the route has no backend" : "no route takes it")];
  const tls = listener.protocol === "TLS" && (listener.certificates.length > 0 ? "decrypted" : "still encrypted");
  return byWeight(route.backends, ({ upstream }) => {
    if (!upstream) return [close("the backend is not resolved")];
    const fault = whyUnreachable(upstream, live);
    const backend = backendName(upstream);
    return [fault ? close(fault) : outcome("stream", `to ${backend}, ${tls || "as a TCP stream"}`, { backend })];
  });
}
