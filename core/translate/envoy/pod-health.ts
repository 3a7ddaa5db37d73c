import { bracketed } from "../../common/hostnames.ts";
import type { ActiveCheck, Endpoint, PassiveCheck, Upstream } from "../model/upstreams.ts";
import { duration, type Json, typed } from "../xds/messages.ts";
import { hopProbe } from "./hops-out.ts";

const SHORTEST_INTERVAL_MS = 2_000;
/**
 * Between clusters, a failure must be found within 5 s, and that of another cluster's pods is found twice: there in
 * 1.1 + 1 + 0.25 + 1 s at worst, and then here in 1.1 + 0.25 s. A silent cluster takes 1.1 + 1.4 + 0.25 + 1.4 s.
 */
const WATCH = { intervalMs: 1_000, againMs: 250, timeoutMs: 1_000, hopTimeoutMs: 1_400 };
/** For one Gateway, so that an idle proxy stays idle however many pods it reaches. */
const CHECKS_PER_SECOND = 8;
/** For the checks that policies ask for, by the namespace of the Service, so that no tenant slows another's. */
const ASKED_CHECKS_PER_SECOND = 50;

/** Pod addresses go stale while the functions are down. Only a failed connection ejects one, never a response. */
const SKIP_UNREACHABLE = {
  split_external_local_origin_errors: true,
  consecutive_local_origin_failure: 1,
  enforcing_consecutive_5xx: 0,
  enforcing_success_rate: 0,
  enforcing_local_origin_success_rate: 0,
  max_ejection_percent: 100,
  base_ejection_time: "10s",
};

/** By default Envoy goes back to the ejected pods as soon as they are the majority, and tells its workers a second late. */
export const HEED_HEALTH = { common_lb_config: { healthy_panic_threshold: { value: 1 }, update_merge_window: "0s" } };

/** The fields of a cluster that leave out an endpoint whose requests fail. */
export function ejection(passive: PassiveCheck | undefined): Json {
  return { outlier_detection: passive ? ejectionBy(passive) : SKIP_UNREACHABLE, ...HEED_HEALTH };
}

/** Failed connections and timeouts count as gateway errors here. */
function ejectionBy({ serverErrors, gatewayErrors, ejectionMs, maxEjectionPercent }: PassiveCheck): Json {
  return {
    ...(serverErrors ? { consecutive_5xx: serverErrors } : { enforcing_consecutive_5xx: 0 }),
    ...(gatewayErrors && { consecutive_gateway_failure: gatewayErrors, enforcing_consecutive_gateway_failure: 100 }),
    enforcing_success_rate: 0,
    interval: "1s",
    base_ejection_time: duration(ejectionMs),
    max_ejection_time: duration(10 * ejectionMs),
    max_ejection_percent: maxEjectionPercent,
    always_eject_one_host: true,
    // A pod that fails its requests can still pass a check.
    successful_active_health_check_uneject_host: false,
  };
}

/** The one address that stands for all of a backend. */
export function frontOf({ clusterIp, host, headless }: Upstream): Endpoint | undefined {
  return clusterIp ?? host ?? headless;
}

/** It leads to the same pods, so it must fail their check too, and a fallback waits for it to. */
export function isFrontChecked({ clusterSettings }: Upstream): boolean {
  return Boolean(clusterSettings?.active ?? clusterSettings?.fallback ?? clusterSettings?.isWatched);
}

/** For the cluster IP or the name behind the pods, which Kubernetes keeps current. */
export const UNCHECKED = { health_check_config: { disable_active_health_check: true } };

/** A stream's pods are not checked: a database may log, or even block, a client that connects and says nothing. */
function checkedEndpoints(upstream: Upstream): number {
  return upstream.protocol === "stream" ? 0 : upstream.pods.length + Number(isFrontChecked(upstream));
}

/** Slow start needs a cluster that stays the same as pods come and go, in its own Service and in others. */
function askedInterval({ clusterSettings = {} }: Upstream): number | undefined {
  const { active, passive, fallback, spread, isWatched } = clusterSettings;
  if (isWatched) return active?.intervalMs ?? WATCH.intervalMs;
  return active?.intervalMs ?? (passive || fallback || spread?.slowStartMs ? SHORTEST_INTERVAL_MS : undefined);
}

/** In milliseconds, for those that are checked. They move in doublings, so that one more pod seldom changes every cluster. */
export function checkIntervals(upstreams: readonly Upstream[]): Map<Upstream, number> {
  const checked = upstreams.filter((each) => askedInterval(each) ?? checkedEndpoints(each));
  const budgets = Map.groupBy(checked, (each) =>
    askedInterval(each) ? (each.hop?.target ?? each.service.split("/")[0]) : undefined,
  );
  const wanted = (upstream: Upstream): number => askedInterval(upstream) ?? SHORTEST_INTERVAL_MS;
  return new Map(
    [...budgets].flatMap(([namespace, all]) => {
      const rate = all.reduce((sum, each) => sum + (1000 * checkedEndpoints(each)) / wanted(each), 0);
      const excess = rate / (namespace === undefined ? CHECKS_PER_SECOND : ASKED_CHECKS_PER_SECOND);
      const factor = 2 ** Math.ceil(Math.log2(Math.max(1, excess)));
      return all.map((each) => [each, factor * wanted(each)] as const);
    }),
  );
}

const WITHOUT_TLS = { check: true };
const PLAIN_SOCKET = {
  name: "check",
  match: WITHOUT_TLS,
  transport_socket: {
    name: "envoy.transport_sockets.raw_buffer",
    typed_config: typed("transport_sockets.raw_buffer.v3.RawBuffer"),
  },
};

/** The fields of a cluster that check its endpoints. `connectMs` is what one has to accept a connection. */
export function healthChecks(upstream: Upstream, intervalMs: number, connectMs: number): Json {
  const active = upstream.clusterSettings?.active;
  const check = active ? askedCheck(active, upstream, intervalMs) : builtInCheck(upstream, intervalMs, connectMs);
  if (!upstream.tls || !onlyConnects(check)) return { health_checks: [check] };
  return {
    health_checks: [{ ...check, transport_socket_match_criteria: WITHOUT_TLS }],
    transport_socket_matches: [PLAIN_SOCKET],
  };
}

function onlyConnects({ tcp_health_check: probe }: Json): boolean {
  return probe !== undefined && !Object(probe).send;
}

function builtInCheck(upstream: Upstream, intervalMs: number, connectMs: number): Json {
  const check = connectionCheck(intervalMs, connectMs);
  if (!upstream.clusterSettings?.isWatched) return check;
  const { hop, connectTimeoutMs = 0 } = upstream;
  const { tcp_health_check: _connection, ...timing } = check;
  return {
    ...timing,
    ...(hopProbe(upstream) ?? signOfLife(upstream)),
    timeout: duration(Math.max(connectTimeoutMs, hop ? WATCH.hopTimeoutMs : WATCH.timeoutMs)),
    unhealthy_edge_interval: duration(WATCH.againMs),
  };
}

const PING_DATA = Buffer.from("wakegate").toString("hex");
/** HTTP/2's preface, empty SETTINGS and a PING, whose data any server must send back. */
const PING = [
  Buffer.from("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n").toString("hex"),
  "000000040000000000",
  `000008060000000000${PING_DATA}`,
].join("");

/**
 * The kernel accepts connections for a process that hangs, so this needs an answer, whichever. A gRPC server may reset
 * a request that is no call, so HTTP/2 gets none.
 */
function signOfLife(upstream: Upstream): Json {
  const probe =
    upstream.protocol === "http2"
      ? { tcp_health_check: { send: { text: PING }, receive: [{ text: PING_DATA }] } }
      : {
          http_health_check: {
            host: ownName(upstream),
            method: "HEAD",
            path: "/.well-known/wakegate-check",
            expected_statuses: [{ start: 200, end: 600 }],
          },
        };
  return { ...probe, reuse_connection: false };
}

/** An ejected pod comes back after a while, at the cost of a request's time. A check finds it gone without one. */
function connectionCheck(intervalMs: number, timeoutMs: number): Json {
  const soon = duration(Math.min(intervalMs, 8_000));
  return {
    tcp_health_check: {},
    timeout: duration(timeoutMs),
    interval: duration(intervalMs),
    no_traffic_healthy_interval: duration(intervalMs),
    // A suspicion is confirmed or cleared soon, however long the interval.
    unhealthy_edge_interval: "1s",
    unhealthy_interval: soon,
    no_traffic_interval: soon,
    interval_jitter_percent: 10,
    unhealthy_threshold: 2,
    healthy_threshold: 1,
  };
}

function askedCheck(check: ActiveCheck, upstream: Upstream, intervalMs: number): Json {
  return {
    ...probeFields(check, upstream),
    timeout: duration(check.timeoutMs),
    interval: duration(intervalMs),
    // By default a minute, until the cluster's first request.
    no_traffic_interval: duration(intervalMs),
    interval_jitter_percent: 10,
    unhealthy_threshold: check.unhealthyThreshold,
    healthy_threshold: check.healthyThreshold,
    // A kept connection to a cluster IP would stay with one pod.
    reuse_connection: false,
  };
}

function probeFields({ probe }: ActiveCheck, upstream: Upstream): Json {
  if (probe.kind === "tcp") return { tcp_health_check: {} };
  if (probe.kind === "grpc")
    return { grpc_health_check: { service_name: probe.service, authority: ownName(upstream) } };
  const passing = probe.statuses?.map((status) => ({ start: status, end: status + 1 }));
  return {
    http_health_check: {
      host: probe.host ?? ownName(upstream),
      path: probe.path,
      expected_statuses: passing ?? [{ start: 200, end: 400 }],
      // Otherwise one wrong status takes a pod out, whatever the threshold.
      retriable_statuses: [{ start: 100, end: 600 }],
      codec_client_type: upstream.protocol === "http2" ? "HTTP2" : "HTTP1",
    },
  };
}

/** Envoy would send the name of its cluster, which is no host name. */
function ownName({ tls, host, service }: Upstream): string {
  const [namespace, name] = service.split("/");
  const address = host && bracketed(host.address);
  return (typeof tls === "object" && tls.serverName) || (address ?? `${name}.${namespace}.svc`);
}
