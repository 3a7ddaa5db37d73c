import type { KubeObject } from "../common/kube-object.ts";
import { REDACTED } from "../common/redaction.ts";
import { withoutSecretFields } from "../common/secret-fields.ts";
import { FIXED_SECRET } from "../delivery/envoy-config.ts";
import type { Diagnostic, Note, Translation } from "./model/translation.ts";
import { objectsOf } from "./proxy/proxies.ts";

/** A translation as people read it, with no private key or password hash in any form. */
export interface ReadableTranslation {
  diagnostics: Diagnostic[];
  /** Absent if there are none. */
  notes?: Note[];
  statuses: Translation["statuses"];
  objects: KubeObject[];
  /** By `namespace/name` of the proxy's first Gateway, or `IngressClass/name` for a class's own proxy. */
  envoy: Record<string, unknown>;
}

export function readable({ diagnostics, notes, statuses, proxies }: Translation): ReadableTranslation {
  return {
    diagnostics: [...diagnostics],
    ...(notes && { notes: [...notes] }),
    statuses,
    objects: proxies.flatMap(objectsOf).map(withoutSecretData),
    envoy: Object.fromEntries(
      proxies.map(({ gateways: [first], envoy }) => [
        `${first?.namespace ?? first?.kind}/${first?.name}`,
        withoutKeys(envoy),
      ]),
    ),
  };
}

/** The configuration Secret holds the keys too, compressed. */
function withoutSecretData(object: KubeObject): KubeObject {
  if (object.kind !== "Secret") return object;
  return { ...object, data: Object.fromEntries(Object.keys(object.data ?? {}).map((key) => [key, REDACTED])) };
}

/** A filter's secret is named by a digest, which has no salt if its Secret came from a file. */
export function withoutKeys(envoy: unknown): unknown {
  const shown = (key: string, value: unknown): unknown =>
    key === "name" && String(value).startsWith(FIXED_SECRET) ? REDACTED : withoutSecretFields(key, value);
  return JSON.parse(JSON.stringify(envoy, shown));
}
