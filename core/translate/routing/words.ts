import { fingerprint, joined, type Phrase } from "../../common/phrases.ts";
import { isProblem } from "../../common/problem.ts";
import type { BackendTls, Upstream } from "../model/upstreams.ts";

/** The Service or host as its user named it. A Service's upstream has a name that starts with `namespace/name/port`. */
export function backendAddress({ name, service, host, hop }: Upstream): { name: string; port: number | undefined } {
  if (hop) return { name: `Exposure ${hop.target}`, port: undefined };
  return service
    ? { name: service, port: Number(name.split("/")[2]) }
    : { name: host?.address ?? name, port: host?.port };
}

export function backendName(upstream: Upstream): string {
  const { name, port } = backendAddress(upstream);
  return port === undefined ? name : `${name}:${port}`;
}

function tlsText(tls: BackendTls): Phrase {
  if (tls === "invalid") return "invalid TLS settings";
  const { serverName, verify, client, version, ciphers } = tls;
  const names = verify?.altNames.map(({ value }) => value).join(",");
  const trust = verify?.authorities ? fingerprint(verify.authorities) : "the system's authorities";
  return joined(
    [
      "TLS",
      version,
      serverName && `to ${serverName}`,
      verify && joined([`verified as ${names} by`, trust], " "),
      client && joined([`showing the certificate ${client.source}`, fingerprint(client.keyPair.chain)], " "),
      ciphers && `with ${ciphers.join(",")}`,
    ],
    " ",
  );
}

/** How a backend is reached, if not in the plainest way. Addresses of pods and Services come and go, so none is here. */
export function connectionText({ protocol, tls, service, host, ...upstream }: Upstream): Phrase {
  const { connectTimeoutMs, lifetimeMs, retries, byClient, byService } = upstream;
  return joined([
    protocol === "http2" && "HTTP/2",
    tls && tlsText(tls),
    service && host && `at ${host.address}`,
    connectTimeoutMs !== undefined && `connect within ${connectTimeoutMs} ms`,
    lifetimeMs !== undefined && `new connections after ${lifetimeMs} ms`,
    retries !== undefined && `${retries} retries by default`,
    byService && "only at its cluster IP",
    upstream.responseHeadersKiB !== undefined && `response headers up to ${upstream.responseHeadersKiB} KiB`,
    upstream.closesConnections === true && "a connection for each request",
    byClient === true && "one pod for each client address",
    isProblem(upstream.hop?.way) && `not usable (${upstream.hop.way.reason})`,
  ]);
}

/** Those that get a backend's requests while it is down, in order. */
export function failoverText({ clusterSettings }: Upstream): Phrase {
  const others = clusterSettings?.failover?.members.slice(1) ?? [];
  return joined(
    others.map((each) => joined([backendName(each), connectionText(each)], " ")),
    ", then ",
  );
}

/** For a guard that asks a service. */
export function askingText(upstream: Upstream, rest: Phrase): Phrase {
  return joined([`ask ${backendName(upstream)}`, connectionText(upstream), rest], " ");
}
