import type { KubeObject } from "../../core/translate/kube-object.ts";
import { DEFAULT_CLASS, GATEWAY_GROUP } from "../../core/translate/names.ts";
import { identity, permissions } from "./access.ts";
import { type Doorbell, doorbellWebhook } from "./doorbell.ts";
import { installedMetadata } from "./metadata.ts";
import { writePolicy } from "./write-policy.ts";

export { TOKEN_SECRET } from "./access.ts";

export interface ManifestOptions {
  controllerName: string;
  doorbell?: Doorbell | undefined;
}

/** What a cluster's administrator installs, in order: the service account gets no right before its limits exist. */
export function manifests({ controllerName, doorbell }: ManifestOptions): KubeObject[] {
  return [
    ...identity(),
    ...writePolicy(),
    ...permissions(),
    {
      apiVersion: `${GATEWAY_GROUP}/v1`,
      kind: "GatewayClass",
      metadata: installedMetadata(DEFAULT_CLASS),
      spec: { controllerName },
    },
    ...(doorbell ? [doorbellWebhook(doorbell)] : []),
  ];
}
