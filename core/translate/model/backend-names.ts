import type { Upstream } from "./upstreams.ts";

/** The Service or host as its user named it. A Service's upstream has a name that starts with `namespace/name/port`. */
export function backendAddress({ name, service, host }: Upstream): { name: string; port: number | undefined } {
  return service
    ? { name: service, port: Number(name.split("/")[2]) }
    : { name: host?.address ?? name, port: host?.port };
}

export function backendName(upstream: Upstream): string {
  const { name, port } = backendAddress(upstream);
  return port === undefined ? name : `${name}:${port}`;
}
