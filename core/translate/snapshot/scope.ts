import { Buffer } from "node:buffer";
import * as z from "zod";
import { serviceNamedBy } from "../../common/hostnames.ts";
import { type KubeObject, namespaceOf } from "../../common/kube-object.ts";
import { objectName, portNumber } from "../../common/name-formats.ts";
import { WAKEGATE_API_VERSION } from "../../common/names.ts";
import { isProblem, Problem, unsupported } from "../../common/problem.ts";
import { decodeText } from "../../common/text.ts";
import type { Upstream } from "../model/upstreams.ts";
import type { Profile } from "../profile/schema.ts";
import { hostUpstream, verifiedTls } from "../values/host-upstreams.ts";
import { loadAuthorities } from "./authorities.ts";
import type { Lookups } from "./backends.ts";
import type { Referent } from "./reference-grants.ts";
import type { UpstreamUse } from "./services.ts";

/** Where the references of a policy or a profile lead, under one class. */
export interface Scope extends Lookups {
  /** The object that holds them. */
  owner: KubeObject;
  /** The class's. */
  profile: Profile;
  /** Why what a Secret or a ConfigMap holds may not go to the proxy. */
  withholds?(ref: Referent): Problem | undefined;
}

export function scopeOf(owner: KubeObject, profile: Profile, lookups: Lookups): Scope {
  return { ...lookups, backends: lookups.backends.under([{ profile }]), owner, profile };
}

/** What is wrong with a policy under this is wrong under any class. */
export const ALLOWS_ALL: Profile = { allowExternalName: true, allowHostUpstreams: true };

/** An owner for a profile's references, since the profile itself may be only remembered, or be a FleetPolicy's. */
export function profileOwner(metadata: KubeObject["metadata"]): KubeObject {
  return { apiVersion: WAKEGATE_API_VERSION, kind: "ProxyProfile", metadata };
}

/** An object in the owner's namespace, and one of its keys. */
export const keyRef = z.strictObject({ name: objectName, key: objectName.optional() });

export const serviceRef = z.strictObject({
  name: objectName,
  namespace: objectName.optional().describe("Another namespace needs a ReferenceGrant."),
  port: portNumber,
});

export const authoritiesRef = z.strictObject({
  kind: z.enum(["ConfigMap", "Secret"]).optional().describe("The default is ConfigMap."),
  name: objectName,
});

const fields = z.record(z.string(), z.string()).catch({});

/** The bytes under each key of a Secret or a ConfigMap. */
export function dataOf(kind: "Secret" | "ConfigMap", name: string, scope: Scope): Map<string, Buffer> | Problem {
  const ref = { kind, namespace: namespaceOf(scope.owner), name };
  const refusal = scope.withholds?.({ ...ref, group: "" });
  if (refusal) return refusal;
  const object = scope.index.get(ref);
  return object ? dataIn(object) : unsupported(`${kind} ${ref.namespace}/${name} ${scope.index.whyMissing(ref)}.`);
}

export function dataIn(object: KubeObject): Map<string, Buffer> {
  const decoded = (data: unknown, encoding: "base64" | "utf8"): [string, Buffer][] =>
    Object.entries(fields.parse(data)).map(([key, value]) => [key, Buffer.from(value, encoding)]);
  const own = decoded(object.data, object.kind === "Secret" ? "base64" : "utf8");
  return new Map([...own, ...decoded(object.binaryData, "base64")].sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** The text under one key. */
export function textAt(
  kind: "Secret" | "ConfigMap",
  { name, key }: { name: string; key: string },
  scope: Scope,
): string | Problem {
  const data = dataOf(kind, name, scope);
  if (isProblem(data)) return data;
  const bytes = data.get(key);
  if (!bytes) return unsupported(`${kind} ${namespaceOf(scope.owner)}/${name} has no key ${key}.`);
  return decodeText(bytes);
}

export function serviceAt(ref: z.output<typeof serviceRef>, scope: Scope, use?: UpstreamUse): Upstream | Problem {
  return scope.backends.resolve(scope.owner, { group: "", kind: "Service", ...ref }, use);
}

/** The server of an HTTP URL: a Service by its name in DNS, or any host if the class allows those. TLS is verified. */
export function serverAt(
  text: string,
  trusted: z.output<typeof authoritiesRef> | undefined,
  scope: Scope,
): { url: URL; upstream: Upstream } | Problem {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  // The text stays out of the message, because it may hold a password.
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.port === "0") {
    return unsupported("It must be an HTTP or HTTPS URL without credentials.");
  }
  const refs = trusted ? [{ group: "", kind: trusted.kind ?? "ConfigMap", name: trusted.name }] : [];
  const { pem, unresolved } = loadAuthorities(scope.owner, refs, { ...scope, wrongKind: "InvalidKind" });
  const upstream = unresolved[0] ?? upstreamOf(url, pem || undefined, scope);
  return isProblem(upstream) ? upstream : { url, upstream };
}

function upstreamOf(url: URL, authorities: string | undefined, scope: Scope): Upstream | Problem {
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const tls = url.protocol === "https:" ? verifiedTls(host, authorities) : undefined;
  const port = Number(url.port || (tls ? 443 : 80));
  const service = serviceNamedBy(host);
  if (service?.isQualified) {
    const upstream = serviceAt({ name: service.name, namespace: service.namespace, port }, scope);
    return isProblem(upstream) || !tls ? upstream : scope.upstreams.variant(upstream, { tls });
  }
  if (scope.profile.allowHostUpstreams) return hostUpstream(host, port, "http1", tls);
  const message = `${host} is no Service (NAME.NAMESPACE.svc), and the class's ProxyProfile does not set allowHostUpstreams.`;
  return new Problem("RefNotPermitted", message);
}
