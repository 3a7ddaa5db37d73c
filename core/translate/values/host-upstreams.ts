import { digest } from "../../common/digest.ts";
import { canonicalAddress, isIpAddress } from "../../common/hostnames.ts";
import { type Problem, unsupported } from "../../common/problem.ts";
import type { BackendTls, Upstream } from "../model/upstreams.ts";

// The last label starts with a letter, because a resolver reads 127.1 and 0x7f000001 as addresses.
const DNS_NAME = /^(?=.{1,254}$)([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?\.)*[a-z]([-a-z0-9]{0,61}[a-z0-9])?\.?$/;
/** The proxy itself, and where a cloud keeps its metadata service: the link-local ranges, and EC2's IPv6 one. */
const LOCAL = /^((.*\.)?localhost\.?|(0|127|169\.254)\.[\d.]+|::1?|::ffff:.*|fe[89ab].:.*|fd00:ec2:.*)$/;
/** TLS to a server whose certificate must cover `name`. Without `authorities`, the system's are trusted. */
export function verifiedTls(name: string, authorities?: string): BackendTls {
  const serverName = name.toLowerCase().replace(/\.$/, "");
  return { serverName, verify: { authorities, altNames: [{ type: "DNS", value: serverName }] } };
}

/** A backend that is no Service. Whoever calls this has checked that the class allows one. */
export function hostUpstream(
  host: string,
  port: number,
  protocol: Upstream["protocol"],
  tls?: BackendTls,
): Upstream | Problem {
  const isAddress = isIpAddress(host);
  const address = isAddress ? canonicalAddress(host) : host.toLowerCase();
  if (!isAddress && !DNS_NAME.test(address))
    return unsupported(`"${host.slice(0, 253)}" is neither a host name nor an IP address.`);
  if (LOCAL.test(address)) return unsupported(`${address} is local to the proxy, so it cannot be a backend.`);
  const name = `host:${address}/${port}/${protocol}${tls ? `/${digest(JSON.stringify(tls), 8)}` : ""}`;
  return { name, service: "", protocol, takesPolicy: false, tls, host: { address, port }, pods: [] };
}
