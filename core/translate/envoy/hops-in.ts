import { digest } from "../../common/digest.ts";
import { type EnvoyResource, UNRESOLVED } from "../../delivery/envoy-config.ts";
import { listenerGuardsIn } from "../features/index.ts";
import { addressFilter } from "../guards/addresses.ts";
import { isOpen } from "../routing/guards.ts";
import { upstreamsOf } from "../routing/handling.ts";
import type { OpenEntrance } from "../routing/hops.ts";
import { setHeader } from "../xds/headers.ts";
import { always, firstOf, IS_UPGRADE, perRoute, when } from "../xds/matchers.ts";
import { FILTER_CONFIG, type Json, typed } from "../xds/messages.ts";
import { ARRIVAL_FILTER } from "./arrival.ts";
import { staticCluster } from "./clusters.ts";
import { CHECK_AUTHORITY, UNSENT_HEADER, verifyingStep } from "./hop-scripts.ts";
import { clusterNames, type Site } from "./site.ts";
import { RESTORE_UPGRADE } from "./upgrades.ts";

// The receiver's side of a hop. Envoy settles who the client is before it runs any filter, and a port must believe
// nobody. So the port only verifies a hop, and hands it to a listener of the Exposure's own that believes the port.
// That one is on a Unix socket in the pod's memory volume, which no route can name.

/** Names the Exposure's listener, its route table, and the cluster that leads there. `port` is the port's name. */
export function entranceName(port: string, { entry }: OpenEntrance): string {
  return `${port}-hop-${digest(entry.source, 12)}`;
}

/** A socket's path has room for about 100 bytes. */
export function entranceAddress(name: string): Json {
  return { pipe: { path: `hop-${digest(name)}.sock` } };
}

export function entranceCluster(name: string): EnvoyResource {
  const options = typed("upstreams.http.v3.HttpProtocolOptions", {
    common_http_protocol_options: { idle_timeout: "1s", max_headers_count: 1_000, max_response_headers_kb: 96 },
    use_downstream_protocol_config: {
      http_protocol_options: {},
      http2_protocol_options: { initial_stream_window_size: 65_536, initial_connection_window_size: 1_048_576 },
    },
  });
  return {
    ...staticCluster(name, [{ lb_endpoints: [{ endpoint: { address: entranceAddress(name) } }] }]),
    typed_extension_protocol_options: { "envoy.extensions.upstreams.http.v3.HttpProtocolOptions": options },
  };
}

const NEVER_SENT = ["no_healthy_upstream", "connection_failure", "connection_timeout"]
  .map((cause) => `response.code_details.contains('${cause}')`)
  .join(" || ");

/** Only a request that is safe to repeat gets another try after it was sent, so the last failure tells for all. */
export const TELL_UNSENT = setHeader(UNSENT_HEADER, `%CEL(${NEVER_SENT} ? 'true' : '')%`);

/** The port's virtual host for an Exposure's hops. `before` are routes, and `shared` the filters that its table turns on. */
export function entranceHost(name: string, entrance: OpenEntrance, site: Site, before: Json[], shared: string[]): Json {
  const verify = [...senderChecks(entrance), verifyingStep(entrance.secrets)];
  const arrival = {
    ...firstOf(when(IS_UPGRADE, ...verify, RESTORE_UPGRADE)),
    ...always([...verify, healthStep(entrance, site)]),
  };
  return {
    // Patches pass over such a name.
    name: `_${name}`,
    domains: [entrance.authority],
    routes: [
      ...before,
      {
        name: "hop",
        match: { prefix: "/" },
        route: { cluster: name, timeout: "0s", retry_policy: { num_retries: 0 } },
        response_headers_to_add: [TELL_UNSENT],
      },
    ],
    typed_per_filter_config: {
      ...Object.fromEntries(shared.map((filter) => [filter, { ...FILTER_CONFIG, disabled: true }])),
      [ARRIVAL_FILTER.name]: perRoute(arrival),
    },
  };
}

/**
 * Whoever has the key can name any client, and the Exposure's owner chooses the key. So the address lists that others
 * have set above it must admit the sender too.
 */
function senderChecks({ entry, listener }: OpenEntrance): Json[] {
  const [, namespace] = entry.source.split("/");
  return listener.policies.enforced
    .filter(({ origin }) => !origin?.policy.startsWith(`RoutePolicy/${namespace}/`))
    .flatMap((setting) => listenerGuardsIn({ [setting.path]: setting }))
    .map(addressFilter);
}

/** Answers a check from what this proxy knows of the Exposure's own pods. A cluster that does not exist fails it. */
function healthStep({ entry, listener }: OpenEntrance, site: Site): Json {
  const [backend] = [entry.handling]
    .flat()
    .flatMap(({ action }) => (action.kind === "forward" ? upstreamsOf(action) : []));
  const isServed = backend && listener.guards.every(isOpen);
  return typed("filters.http.health_check.v3.HealthCheck", {
    pass_through_mode: false,
    headers: [{ name: ":authority", string_match: { exact: CHECK_AUTHORITY } }],
    cluster_min_healthy_percentages: { [isServed ? clusterNames(site)(backend) : UNRESOLVED]: { value: 1 } },
  });
}
