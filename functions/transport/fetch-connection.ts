import pLimit from "p-limit";
import { describeError } from "../../core/kube/errors.ts";
import type { Connection, FetchInit, FetchReply } from "../../core/kube/http.ts";
import { findsOthers } from "./renewal.ts";
import type { Credentials, Endpoint, Transport } from "./transport.ts";

// Of the six requests that may await headers, two are left to the store, or a slow cluster would cost a pass its lock.
const CONCURRENT_REQUESTS = 4;
// Cloudflare answers with this in place of a server whose certificate it does not trust.
const INVALID_CERTIFICATE = 526;

const USE_LAMBDA = "or run the worker on Lambda, with only the doorbell and the admin API at the edge";
const UNTRUSTED = `its certificate is not trusted, and Workers cannot trust a private CA: add the cluster with --agent, give the API server an address with a public certificate, ${USE_LAMBDA}`;

function assertUsable({ server, serverName }: Endpoint, { cert }: Credentials): void {
  if (cert) throw new Error(`Workers cannot present a client certificate: use a service account token, ${USE_LAMBDA}`);
  if (serverName && serverName !== new URL(server).hostname) {
    throw new Error(`Workers cannot use tls-server-name: put ${serverName} in the server's URL, ${USE_LAMBDA}`);
  }
}

/** A CA in the kubeconfig does not rule a cluster out, since its certificate may be a public one. Only trying tells. */
async function request(url: string, init: FetchInit): Promise<FetchReply> {
  const reply = await fetch(url, { ...init, redirect: "manual", cache: "no-store" }).catch((cause: unknown) => {
    throw /certificate/i.test(describeError(cause)) ? new Error(UNTRUSTED, { cause }) : cause;
  });
  if (reply.status !== INVALID_CERTIFICATE) return reply;
  await reply.body?.cancel();
  throw new Error(UNTRUSTED);
}

/** The transport for Workers. It holds waiting requests, so each invocation needs one of its own. */
export function fetchTransport(): Transport {
  const limit = pLimit(CONCURRENT_REQUESTS);
  return (endpoint, credentials): Connection => ({
    server: endpoint.server,
    async fetch(url: string, init: FetchInit): Promise<FetchReply> {
      const current = await credentials();
      assertUsable(endpoint, current);
      const headers = { ...init.headers, ...current.headers, "accept-encoding": "gzip" };
      const reply = await limit(request, url, { ...init, headers });
      return reply.status === 401
        ? Object.assign(reply, { isRenewed: await findsOthers(credentials, current) })
        : reply;
    },
  });
}
