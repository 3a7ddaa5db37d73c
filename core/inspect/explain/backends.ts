import { refOfKey } from "../../translate/kube-object.ts";
import type { Upstream } from "../../translate/model/upstreams.ts";
import type { ObjectIndex } from "../../translate/object-index.ts";

/** A Service's upstream has a name that starts with `namespace/name/port`. */
export function backendName({ name, service, host }: Upstream): string {
  return service ? `${service}:${name.split("/")[2]}` : `${host?.address}:${host?.port}`;
}

/** Why the proxy has nowhere to connect to. `live` is absent for files, which seldom hold EndpointSlices. */
export function whyUnreachable(upstream: Upstream, live: ObjectIndex | undefined): string | undefined {
  const { tls, service, pods } = upstream;
  if (tls === "invalid") return `the TLS settings for ${backendName(upstream)} are not valid`;
  const spec = live?.get({ ...refOfKey(`Service/${service}`), kind: "Service" })?.spec;
  const isHeadless = (spec as { clusterIP?: unknown } | undefined)?.clusterIP === "None";
  return isHeadless && pods.length === 0 ? `${backendName(upstream)} has no ready pod` : undefined;
}
