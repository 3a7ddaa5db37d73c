import { type Problem, unsupported } from "../../common/problem.ts";
import type { Upstream } from "../model/upstreams.ts";
import type { Profile } from "../profile/schema.ts";
import { hostUpstream, verifiedTls } from "./host-upstreams.ts";

export const AUTH_HOSTS = "spec.ingress.authHosts in the class's ProxyProfile";

/** A Service has several names in DNS, and any name can end in a dot. */
function canonical(host: string): string {
  return host.replace(/\.(?=:|$)/, "").replace(/\.svc\.cluster\.local(?=:|$)/, ".svc");
}

/** Whether the class lets any Ingress ask this host, which is `NAME.NAMESPACE.svc` for a Service. */
export function isAuthHost({ ingress }: Profile, host: string, port: number): boolean {
  const names = [canonical(host), `${canonical(host)}:${port}`];
  return ingress?.authHosts?.some((listed) => names.includes(canonical(listed))) === true;
}

export function mayAskHost(profile: Profile, host: string, port: number): boolean {
  return profile.allowHostUpstreams === true || isAuthHost(profile, host, port);
}

export function outsideJudge(host: string, port: number, isTls: boolean): Upstream | Problem {
  return hostUpstream(host, port, "http1", isTls ? verifiedTls(host) : undefined);
}

export function notAnAuthHost(host: string): Problem {
  const asService = host.split(".").length === 2 ? ` If it is a Service, write ${host}.svc.cluster.local.` : "";
  return unsupported(`No rule of this proxy serves ${host}. To ask that host, add it to ${AUTH_HOSTS}.${asService}`);
}
