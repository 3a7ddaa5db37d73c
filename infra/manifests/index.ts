import type { KubeObject } from "../../core/translate/kube-object.ts";
import { DEFAULT_CLASS, GATEWAY_GROUP } from "../../core/translate/names.ts";
import { eksImpersonation, identity, permissions, tokenSecret } from "./access.ts";
import { type Doorbell, doorbellWebhook } from "./doorbell.ts";
import { installedMetadata } from "./metadata.ts";
import { writePolicy } from "./write-policy.ts";

export { TOKEN_SECRET } from "./access.ts";

export const CREDENTIAL_KINDS = ["token", "certificate", "eks"] as const;
export type CredentialKind = (typeof CREDENTIAL_KINDS)[number];

export interface ManifestOptions {
  controllerName: string;
  credentials?: CredentialKind | undefined;
  doorbell?: Doorbell | undefined;
}

/** What a cluster's administrator installs, in order: the service account gets no right before its limits exist. */
export function manifests({ controllerName, credentials = "token", doorbell }: ManifestOptions): KubeObject[] {
  return [
    ...identity(),
    ...(credentials === "token" ? [tokenSecret()] : []),
    ...writePolicy(),
    ...permissions(),
    ...(credentials === "eks" ? eksImpersonation() : []),
    {
      apiVersion: `${GATEWAY_GROUP}/v1`,
      kind: "GatewayClass",
      metadata: installedMetadata(DEFAULT_CLASS),
      spec: { controllerName },
    },
    ...(doorbell ? [doorbellWebhook(doorbell)] : []),
  ];
}
