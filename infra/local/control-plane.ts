import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stringify } from "yaml";
import { anySignal } from "../../core/common/signals.ts";
import { type KeyPair, selfSigned, selfSignedClient } from "../certificates.ts";
import type { Channel, Release } from "../programs/gateway-api-crds.ts";
import { findProgram } from "../programs/index.ts";
import { type Admin, connectAdmin } from "./admin.ts";
import { startChild } from "./child.ts";
import { installGatewayApi } from "./crds.ts";
import { poll } from "./poll.ts";
import { freePort } from "./sockets.ts";

export type ControlPlane = Omit<Admin, "close"> & {
  server: string;
  /** The PEM certificate that the server is trusted by. */
  ca: string;
  kubeconfigPath: string;
  /** Aborted, with the reason, once etcd or kube-apiserver has ended. */
  ended: AbortSignal;
  /** Ends both programs and deletes the cluster's data. */
  stop(): Promise<void>;
};

export type ControlPlaneOptions = { crds: Channel | "none"; release?: Release; signal?: AbortSignal };

const ATTEMPTS = 3;
// A socket in the cluster's private folder. On a port, any user of this machine could write a pod that runs as us.
const ETCD_URL = "unix://etcd.sock:0";

/** Starts an empty cluster of real etcd and kube-apiserver on loopback. It has no controllers and no nodes. */
export async function startControlPlane(options: ControlPlaneOptions): Promise<ControlPlane> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await startOnce(options);
    } catch (error) {
      // Another process can take a free port before the program binds it.
      if (attempt === ATTEMPTS || !String(error).includes("address already in use")) throw error;
    }
  }
}

async function startOnce({ crds, release, signal }: ControlPlaneOptions): Promise<ControlPlane> {
  const programs = { etcd: await findProgram("etcd"), "kube-apiserver": await findProgram("kube-apiserver") };
  const port = await freePort();
  const server = `https://127.0.0.1:${port}`;
  const folder = await mkdtemp(join(tmpdir(), "wakegate-cluster-"));
  const { ca, identity } = await writeCredentials(folder, server);

  const ended = new AbortController();
  const children = (["etcd", "kube-apiserver"] as const).map((name) => {
    const args = name === "etcd" ? etcdArguments() : apiServerArguments(port);
    // etcd 3.4 runs on Arm only when told to.
    const child = startChild(programs[name], args, { cwd: folder, env: { ETCD_UNSUPPORTED_ARCH: process.arch } });
    void child.exited.then((ending) => ended.abort(new Error(`${name} ${ending}:\n${child.output()}`)));
    return child;
  });
  const admin = connectAdmin(server, ca, identity);
  async function stop(): Promise<void> {
    await Promise.all([admin.close(), ...children.map((child) => child.stop())]);
    await rm(folder, { recursive: true, force: true });
  }

  try {
    const interrupted = anySignal(signal, ended.signal);
    for (const path of ["/readyz", "/api/v1/namespaces/default"]) {
      await poll("kube-apiserver", () => admin.request("GET", path), interrupted);
    }
    if (crds !== "none") await installGatewayApi(admin, crds, interrupted, release);
  } catch (error) {
    await stop();
    throw error;
  }
  const { request, apply, watch } = admin;
  return { server, ca, kubeconfigPath: join(folder, "kubeconfig"), ended: ended.signal, request, apply, watch, stop };
}

function etcdArguments(): string[] {
  return [
    "--data-dir=etcd",
    `--listen-client-urls=${ETCD_URL}`,
    `--advertise-client-urls=${ETCD_URL}`,
    "--listen-peer-urls=unix://peers.sock:0",
    // The data is thrown away at the end, and a single member has no one to wait for in its election.
    "--unsafe-no-fsync",
    "--heartbeat-interval=10",
    "--election-timeout=100",
  ];
}

function apiServerArguments(port: number): string[] {
  return [
    `--etcd-servers=${ETCD_URL}`,
    "--bind-address=127.0.0.1",
    `--secure-port=${port}`,
    // Without these two it looks for a public address of this machine to publish.
    "--advertise-address=127.0.0.1",
    "--endpoint-reconciler-type=none",
    "--tls-cert-file=server.crt",
    "--tls-private-key-file=server.key",
    "--client-ca-file=admin.crt",
    "--authorization-mode=RBAC",
    "--service-cluster-ip-range=10.96.0.0/16",
    "--service-account-issuer=https://kubernetes.default.svc",
    "--service-account-key-file=tokens.crt",
    "--service-account-signing-key-file=tokens.key",
    // This plugin refuses pods until a controller has made their namespace's default service account.
    "--disable-admission-plugins=ServiceAccount",
  ];
}

async function writeCredentials(folder: string, server: string): Promise<{ ca: string; identity: KeyPair }> {
  const [serving, identity, tokens] = await Promise.all([
    selfSigned(["127.0.0.1", "localhost"]),
    selfSignedClient("admin", "system:masters"),
    selfSigned(["kubernetes.default.svc"]),
  ]);
  const name = "wakegate-local";
  const kubeconfig = {
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name, cluster: { server, "certificate-authority-data": btoa(serving.cert) } }],
    users: [{ name, user: { "client-certificate-data": btoa(identity.cert), "client-key-data": btoa(identity.key) } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    "current-context": name,
  };
  const files = {
    "server.crt": serving.cert,
    "server.key": serving.key,
    "admin.crt": identity.cert,
    "tokens.crt": tokens.cert,
    "tokens.key": tokens.key,
    kubeconfig: stringify(kubeconfig),
  };
  for (const [file, text] of Object.entries(files)) await writeFile(join(folder, file), text, { mode: 0o600 });
  return { ca: serving.cert, identity };
}
