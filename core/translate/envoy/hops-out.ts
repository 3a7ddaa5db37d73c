import { HOP_HEADER } from "../../common/names.ts";
import { isProblem } from "../../common/problem.ts";
import type { Upstream } from "../model/upstreams.ts";
import { mutateRequest, setHeader } from "../xds/headers.ts";
import type { Json } from "../xds/messages.ts";
import { sendingStep, signedCheck, TRY_HEADER } from "./hop-scripts.ts";

// The sender's side of a hop. Only the cluster that a route names runs filters, so they learn from the endpoint
// whether a try is a hop.

const MARK = "wakegate.hop";

/** Fields for the endpoint of an Exposure in another cluster. */
export function hopMetadata({ hop, name }: Upstream): Json | undefined {
  return hop && { metadata: { filter_metadata: { [MARK]: { name } } } };
}

const NOTE_TRY = mutateRequest({
  append: setHeader(TRY_HEADER, `%UPSTREAM_METADATA(${MARK}:name)% %DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%`),
});

/** For a cluster that chooses among these members. */
export function hopFilters(members: readonly Upstream[]): Json[] {
  const ways = members.flatMap(({ name, hop }) => (hop?.way && !isProblem(hop.way) ? [[name, hop.way] as const] : []));
  if (ways.length === 0) return [];
  return [
    { name: "note-try", typed_config: NOTE_TRY },
    { name: "send-hop", typed_config: sendingStep(Object.fromEntries(ways)) },
  ];
}

/** Linux also ends a connection whose peer reads nothing of an upload for this long, so it cannot be much shorter. */
const UNACKNOWLEDGED_MS = 15_000;
const TCP_USER_TIMEOUT = { level: 6, name: 18, int_value: UNACKNOWLEDGED_MS, state: "STATE_PREBIND" };

/** Fields for a hop's cluster. A failed check ends no request, so one at a lost cluster would wait for many minutes. */
export function givingUp({ upstream_connection_options: others }: Json): Json {
  const tcp_keepalive = { keepalive_time: 5, keepalive_interval: 5, keepalive_probes: 2 };
  return {
    upstream_connection_options: { ...(others as Json | undefined), tcp_keepalive },
    upstream_bind_config: { socket_options: [TCP_USER_TIMEOUT] },
  };
}

/** Asks the other cluster's proxy whether the Exposure has a healthy backend there. No backend sees the question. */
export function hopProbe({ hop, protocol }: Upstream): Json | undefined {
  if (!hop?.way || isProblem(hop.way)) return undefined;
  return {
    http_health_check: {
      host: hop.way.authority,
      path: "/",
      request_headers_to_add: [setHeader(HOP_HEADER, signedCheck(hop.way.secret))],
      // Otherwise one wrong status takes it out, whatever the threshold.
      retriable_statuses: [{ start: 100, end: 600 }],
      codec_client_type: protocol === "http2" ? "HTTP2" : "HTTP1",
    },
  };
}
