import { randomBytes } from "node:crypto";
import { tmpdir } from "node:os";
import type { KubeObject } from "../core/common/kube-object.ts";
import {
  DEFAULT_CLASS,
  GATEWAY_GROUP,
  SERVICE_NAME_LABEL,
  WAKEGATE_API_VERSION,
  WAKEGATE_GROUP,
} from "../core/common/names.ts";
import type { Offers } from "../core/common/offers.ts";
import { hopSecret, keyIdOf } from "../core/translate/routing/hops.ts";
import { selfSigned } from "../infra/certificates.ts";
import { type Child, startChild } from "../infra/local/child.ts";
import { randomLoopbackAddress } from "../infra/local/sockets.ts";
import { filesFor, PORT, startEnvoy } from "./envoy.ts";
import { NAMESPACE } from "./workload.ts";

const GATEWAY_API = `${GATEWAY_GROUP}/v1`;
const HOST = "web.east.example.com";
const TLS_PORT = 8443;
/** A loopback address cannot be offered, so this stands for the east's until the files are written. */
const OFFERED = "192.0.2.1";
const SERVER = `for (const address of process.argv.slice(2))
  require("http").createServer((request, response) => request.resume().on("end", () => response.end(process.argv[1]))).listen(${PORT}, address)`;

export interface Backend extends AsyncDisposable {
  objects: KubeObject[];
  start(): void;
  process(): Child | undefined;
}

export interface LinkedClusters extends AsyncDisposable {
  /** The west's proxy. `standby.test` falls back on the east, and `shared.test` sends it half. */
  address: string;
  west: Backend;
  east: Backend;
  eastProxy: number | undefined;
}

function named(apiVersion: string, kind: string, name: string, rest: object): KubeObject {
  return { apiVersion, kind, metadata: { namespace: NAMESPACE, name }, ...rest };
}

/** One process that answers with the cluster's name, at a pod's address and at its Service's. */
function backendOf(cluster: string): Backend {
  const [pod, clusterIP] = [randomLoopbackAddress(), randomLoopbackAddress()];
  const ports = [{ name: "http", port: PORT }];
  const slice = named("discovery.k8s.io/v1", "EndpointSlice", "web", {
    metadata: { namespace: NAMESPACE, name: "web", labels: { [SERVICE_NAME_LABEL]: "web" } },
    addressType: "IPv4",
    ports,
    endpoints: [{ addresses: [pod] }],
  });
  let child: Child | undefined;
  return {
    objects: [named("v1", "Service", "web", { spec: { clusterIP, ports } }), slice],
    start(): void {
      child = startChild(process.execPath, ["-e", SERVER, cluster, pod, clusterIP], { cwd: tmpdir(), env: {} });
    },
    process: () => child,
    [Symbol.asyncDispose]: async (): Promise<void> => child?.stop(),
  };
}

async function commonObjects(key: Buffer): Promise<KubeObject[]> {
  const pair = await selfSigned([HOST]);
  const listeners = [
    { name: "http", protocol: "HTTP", port: PORT },
    { name: "https", protocol: "HTTPS", port: TLS_PORT, tls: { certificateRefs: [{ name: "tls" }] } },
  ];
  return [
    named(GATEWAY_API, "Gateway", "edge", { spec: { gatewayClassName: DEFAULT_CLASS, listeners } }),
    named("v1", "Secret", "tls", {
      type: "kubernetes.io/tls",
      data: { "tls.crt": btoa(pair.cert), "tls.key": btoa(pair.key) },
    }),
    named("v1", "ConfigMap", "ca", { data: { "ca.crt": pair.cert } }),
    named("v1", "Secret", "hop", { data: { key: key.toString("base64") } }),
  ];
}

const secretRef = { name: "hop" };
const LOCAL = { name: "web", port: PORT };

const IN_EAST = [
  named(WAKEGATE_API_VERSION, "Exposure", "web", {
    spec: { serviceRef: LOCAL, mode: "linked", gatewayRef: { name: "edge" }, host: HOST },
  }),
  named(WAKEGATE_API_VERSION, "ExposureLink", "web", {
    spec: { exposure: "web", consumers: [{ cluster: "west", namespace: NAMESPACE }], secretRef },
  }),
];

const routeTo = (name: string, backendRefs: object[]): KubeObject =>
  named(GATEWAY_API, "HTTPRoute", name, {
    spec: { parentRefs: [{ name: "edge" }], hostnames: [`${name}.test`], rules: [{ backendRefs }] },
  });

const IN_WEST = [
  named(WAKEGATE_API_VERSION, "Exposure", "east", {
    spec: { exposureRef: { cluster: "east", name: "web", secretRef, caCertificateRef: { name: "ca" } } },
  }),
  routeTo("shared", [LOCAL, { group: WAKEGATE_GROUP, kind: "Exposure", name: "east" }]),
  routeTo("standby", [LOCAL]),
  named(WAKEGATE_API_VERSION, "RoutePolicy", "standby", {
    spec: { targetRefs: [{ kind: "HTTPRoute", name: "standby" }], fallback: { exposures: [{ name: "east" }] } },
  }),
];

function offersWith(key: Buffer): Offers {
  const hops = { keyIds: [keyIdOf(hopSecret(key, `${NAMESPACE}/web`))], only: true };
  const target = { address: OFFERED, host: HOST, port: TLS_PORT, tls: true, hops };
  return new Map([["east", [{ namespace: NAMESPACE, name: "web", consumerNamespace: NAMESPACE, target }]]]);
}

/** Two clusters' proxies and backends with default settings, and nothing that could change their configuration. */
export async function startLinkedClusters(): Promise<LinkedClusters> {
  const key = Buffer.from(randomBytes(32).toString("hex"));
  const common = await commonObjects(key);
  const [address, eastAddress] = [randomLoopbackAddress(), randomLoopbackAddress()];
  await using stack = new AsyncDisposableStack();
  const [west, east] = [stack.use(backendOf("west")), stack.use(backendOf("east"))];
  west.start();
  east.start();
  const eastFiles = filesFor(eastAddress, { objects: [...common, ...east.objects, ...IN_EAST] });
  const eastProxy = stack.use(await startEnvoy(eastAddress, eastFiles)).pid;
  const westFiles = filesFor(address, { objects: [...common, ...west.objects, ...IN_WEST], offers: offersWith(key) });
  const wired = Object.entries(westFiles).map(([name, text]) => [name, text.replaceAll(OFFERED, eastAddress)]);
  stack.use(await startEnvoy(address, Object.fromEntries(wired)));
  const kept = stack.move();
  return { address, west, east, eastProxy, [Symbol.asyncDispose]: (): Promise<void> => kept.disposeAsync() };
}
