import type { KubeObject } from "../common/kube-object.ts";
import { CLASS_POLICY_ANNOTATION } from "../common/names.ts";
import { REDACTED, SECRET_FIELDS } from "../common/redaction.ts";
import type { Diagnostic, Translation } from "./model/translation.ts";
import { objectsOf } from "./proxy/proxies.ts";

/** A translation as people read it, with no private key or password hash in any form. */
export interface ReadableTranslation {
  diagnostics: Diagnostic[];
  statuses: Translation["statuses"];
  objects: KubeObject[];
  /** By `namespace/name` of the proxy's first Gateway. */
  envoy: Record<string, unknown>;
}

export function readable({ diagnostics, statuses, proxies }: Translation): ReadableTranslation {
  return {
    diagnostics: [...diagnostics],
    statuses,
    objects: proxies.flatMap(objectsOf).map(withoutSecretData),
    envoy: Object.fromEntries(
      proxies.map(({ gateways: [gateway], envoy }) => [`${gateway?.namespace}/${gateway?.name}`, withoutKeys(envoy)]),
    ),
  };
}

/** The configuration Secret holds the keys too, compressed. */
function withoutSecretData(object: KubeObject): KubeObject {
  if (object.kind !== "Secret") return object;
  const { metadata } = object;
  const annotations = { ...metadata.annotations, [CLASS_POLICY_ANNOTATION]: REDACTED };
  return {
    ...object,
    ...(metadata.annotations?.[CLASS_POLICY_ANNOTATION] && { metadata: { ...metadata, annotations } }),
    data: Object.fromEntries(Object.keys(object.data ?? {}).map((key) => [key, REDACTED])),
  };
}

export function withoutKeys(envoy: unknown): unknown {
  return JSON.parse(JSON.stringify(envoy, (key, value: unknown) => (SECRET_FIELDS.has(key) ? REDACTED : value)));
}
