import type { Connection } from "../../core/kube/http.ts";

/** Where an API server is and how to trust it. */
export interface Endpoint {
  server: string;
  ca?: string | undefined;
  serverName?: string | undefined;
  insecure?: boolean | undefined;
  proxyUrl?: string | undefined;
}

export interface Credentials {
  headers?: Record<string, string>;
  cert?: string | undefined;
  key?: string | undefined;
}

/** A runtime's way to an API server. If it has none, the connection's requests fail with the reason. */
export type Transport = (endpoint: Endpoint, credentials: () => Promise<Credentials>) => Connection;
