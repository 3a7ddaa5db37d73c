import { FIRST_UNPRIVILEGED, localPortOf } from "../../common/local-ports.ts";
import type { HttpRequest } from "../../traffic/request.ts";
import { assignAddresses } from "../../translate/index.ts";
import type { Deployed } from "../../translate/model/proxies.ts";

const LOOPBACK = /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/;

export function portsOf(deployed: readonly Deployed[]): number[] {
  const listeners = deployed.flatMap((each) => each.listeners).filter(({ protocol }) => protocol !== "UDP");
  return [...new Set(listeners.map(({ port }) => port))].sort((a, b) => a - b);
}

/** The listener's port, if the URL has one on this machine that no listener has and that is likely to lead there. */
export function forwardedPort(
  url: string,
  { port, scheme }: HttpRequest,
  deployed: readonly Deployed[],
): number | undefined {
  const { hostname } = new URL(url);
  const ports = portsOf(deployed);
  if (!LOOPBACK.test(hostname) || port < FIRST_UNPRIVILEGED || ports.includes(port)) return undefined;
  const unshifted = ports.find((each) => localPortOf(each) === port);
  if (unshifted !== undefined) return unshifted;
  // Only an emulated load balancer has such an address, and it takes any port if the usual one is busy.
  const address = hostname === "localhost" ? "127.0.0.1" : hostname;
  const here = deployed.filter(({ site }) => assignAddresses(site).addresses.some(({ value }) => value === address));
  return portsOf(here).find((each) => each === (scheme === "https" ? 443 : 80));
}
