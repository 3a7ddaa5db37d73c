import { backendName } from "../../translate/model/backend-names.ts";
import type { ObjectIndex } from "../../translate/object-index.ts";
import type { Arrival } from "./arrival.ts";
import { whyUnreachable } from "./backends.ts";
import { judgeAddress, untilRefusal } from "./checks.ts";
import { byWeight, close, outcome } from "./outcomes.ts";
import type { ProxyRequest } from "./request.ts";
import type { Outcome } from "./schema.ts";

type Stream = Extract<Arrival, { kind: "stream" }>;

/** Nothing reads the request here, so the address that counts is the connection's. */
export function followStream(stream: Stream, { peer }: ProxyRequest, live: ObjectIndex | undefined): Outcome[] {
  const { checks, refusal } = untilRefusal(stream.listener.guards.map((guard) => judgeAddress(guard, peer)));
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
