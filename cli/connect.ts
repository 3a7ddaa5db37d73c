import type { RequestOptions } from "node:https";
import { dirname, resolve } from "node:path";
import { KubeConfig } from "@kubernetes/client-node";
import { type Command, Option } from "commander";
import type { Connection } from "../core/kube/http.ts";
import { nodeConnection } from "../functions/transport/node-connection.ts";
import type { Credentials, Endpoint } from "../functions/transport/transport.ts";
import { UsageError } from "./errors.ts";
import { readKubeconfig } from "./input/kubeconfig.ts";

export interface KubeconfigOptions {
  kubeconfig: string;
  context?: string | undefined;
}

export interface UserConnection {
  endpoint: Endpoint;
  connection: Connection;
}

export function addKubeconfigOptions(command: Command, { required = true } = {}): Command {
  return command
    .addOption(
      new Option("--kubeconfig <file>", "the cluster and your credentials for it").makeOptionMandatory(required),
    )
    .option("--context <name>", "the kubeconfig's context (default: its current one)");
}

async function load({ kubeconfig, context }: KubeconfigOptions): Promise<KubeConfig> {
  const document = await readKubeconfig(kubeconfig);
  const config = new KubeConfig();
  try {
    config.loadFromString(JSON.stringify(document));
  } catch (cause) {
    throw new UsageError(`${kubeconfig}: ${(cause as Error).message}`, { cause });
  }
  config.makePathsAbsolute(dirname(resolve(kubeconfig)));
  if (context) config.setCurrentContext(context);
  return config;
}

async function httpsOptions(config: KubeConfig): Promise<RequestOptions> {
  const options: RequestOptions = {};
  await config.applyToHTTPSOptions(options);
  return options;
}

function credentialsOf({ headers, cert, key }: RequestOptions): Credentials {
  return { headers: (headers ?? {}) as Record<string, string>, cert: cert?.toString(), key: key?.toString() };
}

/** Connects as the kubeconfig's user. It is the user's own file, so its credential plugins run, as under kubectl. */
export async function connect(options: KubeconfigOptions): Promise<UserConnection> {
  const config = await load(options);
  const cluster = config.getCurrentCluster();
  if (!cluster) {
    const wanted = config.getCurrentContext();
    const known =
      config
        .getContexts()
        .map(({ name }) => name)
        .join(", ") || "none";
    const problem = wanted ? `context "${wanted}" leads to no cluster` : "it has no current-context";
    throw new UsageError(`${options.kubeconfig}: ${problem}. Choose one with --context (it has: ${known}).`);
  }
  const first = await httpsOptions(config).catch((cause: Error) => {
    throw new UsageError(`${options.kubeconfig}: ${cause.message}`, { cause });
  });
  const endpoint: Endpoint = {
    server: cluster.server,
    ca: first.ca?.toString(),
    serverName: cluster.tlsServerName,
    insecure: cluster.skipTLSVerify,
    proxyUrl: cluster.proxyUrl,
  };
  // Asked for each request, because a plugin's token expires.
  return { endpoint, connection: nodeConnection(endpoint, async () => credentialsOf(await httpsOptions(config))) };
}
