import { createHash } from "node:crypto";
import type { KubeObject } from "../../../../core/common/kube-object.ts";
import { DEFAULT_SETTINGS } from "../../../../core/common/settings.ts";
import { type EnvoyConfig, subscription } from "../../../../core/delivery/envoy-config.ts";
import { objectsOf } from "../../../../core/translate/index.ts";
import { planProxies } from "../../../../core/translate/proxy/planning.ts";
import { renderProxy } from "../../../../core/translate/proxy/proxies.ts";

const TYPE = "type.googleapis.com/envoy.extensions";
export const PORT = 10080;
export const EMPTY: EnvoyConfig = { listeners: [], clusters: [], routeTables: [], secrets: [] };

export function gateway(name: string, metadata = {}): KubeObject {
  return {
    apiVersion: "gateway.networking.k8s.io/v1",
    kind: "Gateway",
    metadata: { name, namespace: "shop", ...metadata },
  };
}

export function tcp(...ports: number[]) {
  return ports.map((port) => ({ port, protocol: "TCP" as const }));
}

export function request(owner: KubeObject, ports: number[], profile = {}) {
  const infrastructure = { profile, labels: {}, annotations: {}, droppedKeys: [], addresses: [] };
  return { gateway: owner, gatewayClass: { name: "wakegate", profile }, ports: tcp(...ports), infrastructure };
}

/** Plans and renders one Gateway's proxy in a cluster that holds `live`. */
export function render({
  owner = gateway("edge"),
  ports = [80],
  live = [] as KubeObject[],
  envoy = EMPTY,
  profile = {},
  pods = [],
} = {}) {
  const [plan] = planProxies([request(owner, ports, profile)], { objects: live }, DEFAULT_SETTINGS);
  const proxy = renderProxy(plan, envoy, pods);
  const objects = objectsOf(proxy);
  const lastOf = (kind: string) => objects.findLast((object) => object.kind === kind) as KubeObject;
  return { plan, proxy, objects, head: lastOf("Secret"), deployment: lastOf("Deployment"), service: lastOf("Service") };
}

/** What the pod template would mount from these objects. */
export function mounted(objects: KubeObject[]) {
  const [{ projected }] = render().deployment.spec.template.spec.volumes;
  const files = projected.sources.flatMap(({ secret }) => {
    const data = objects.find(({ kind, metadata }) => kind === "Secret" && metadata.name === secret.name)?.data;
    const items = secret.items.filter(({ key }) => data && (key in data || !secret.optional));
    return items.map(({ key, path }) => [path, Buffer.from(data[key], "base64")]);
  });
  return Object.fromEntries(files);
}

export function cluster(name: string, port: number) {
  const endpoint = { address: { socket_address: { address: "127.0.0.1", port_value: port } } };
  return { name, load_assignment: { cluster_name: name, endpoints: [{ lb_endpoints: [{ endpoint }] }] } };
}

export function listener(table: string, port = PORT, secret?: string) {
  const manager = {
    "@type": `${TYPE}.filters.network.http_connection_manager.v3.HttpConnectionManager`,
    stat_prefix: "http",
    rds: { route_config_name: table, config_source: subscription("routes", table) },
    http_filters: [{ name: "router", typed_config: { "@type": `${TYPE}.filters.http.router.v3.Router` } }],
  };
  const tls = secret && {
    name: "tls",
    typed_config: {
      "@type": `${TYPE}.transport_sockets.tls.v3.DownstreamTlsContext`,
      common_tls_context: {
        tls_certificate_sds_secret_configs: [{ name: secret, sds_config: subscription("secret", secret) }],
      },
    },
  };
  return {
    name: `port-${port}`,
    address: { socket_address: { address: "0.0.0.0", port_value: port } },
    filter_chains: [{ filters: [{ name: "http", typed_config: manager }], transport_socket: tls }],
  };
}

export function routeTable(name: string, ...routes: object[]) {
  return { name, virtual_hosts: [{ name: "all", domains: ["*"], routes }] };
}

export function answer(text: string, match: object = { prefix: "/" }) {
  return { match, direct_response: { status: 200, body: { inline_string: text } } };
}

export function serving(...routes: object[]): EnvoyConfig {
  return { ...EMPTY, listeners: [listener("web")], routeTables: [routeTable("web", ...routes)] };
}

/** A configuration that answers `text` and takes a little over `bytes` once compressed. */
export function bulky(text: string, bytes: number): EnvoyConfig {
  const noise = createHash("shake256", { outputLength: bytes }).update(text).digest("base64");
  return serving({ ...answer(text), metadata: { filter_metadata: { padding: { noise } } } });
}
