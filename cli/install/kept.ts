import { type KubeObject, listIn, objectKey } from "../../core/common/kube-object.ts";
import { describeError } from "../../core/kube/errors.ts";
import type { Connection } from "../../core/kube/http.ts";
import { get } from "../../core/kube/objects.ts";
import type { Resource } from "../../core/kube/resource.ts";
import { TOKEN_SECRET_TYPE } from "../../infra/manifests/access.ts";
import { isEditable, resourceOf } from "./install.ts";

/** One of the manifests, beside what the cluster has of it. */
export interface Counterpart {
  wanted: KubeObject;
  /** Nothing if the cluster does not serve the kind. */
  resource: Resource | undefined;
  live: KubeObject | undefined;
}

export const isWebhook = ({ kind }: KubeObject): boolean => kind === "ValidatingWebhookConfiguration";

export function counterpartsOf(admin: Connection, objects: KubeObject[]): Promise<Counterpart[]> {
  const read = async (wanted: KubeObject): Promise<Counterpart> => {
    try {
      const resource = await resourceOf(admin, wanted);
      return { wanted, resource, live: resource && (await get<KubeObject>(admin, resource, wanted.metadata)) };
    } catch (cause) {
      throw new Error(`cannot read ${objectKey(wanted)}: ${describeError(cause)}`, { cause });
    }
  };
  return Promise.all(objects.map(read));
}

/** This version's rules, at the address and with the secret that the cluster has. */
function keptWebhook(wanted: KubeObject, live: KubeObject): KubeObject | undefined {
  const hooks = listIn(live, "webhooks");
  if (hooks.length === 0) return undefined;
  const webhooks = listIn(wanted, "webhooks").map((hook) => {
    const { clientConfig, timeoutSeconds } = hooks.find(({ name }) => name === hook.name) ?? hooks[0] ?? {};
    return { ...hook, clientConfig, timeoutSeconds };
  });
  return { ...wanted, webhooks };
}

/**
 * What to apply over an installed object so that the administrator's choices stay. Nothing for what was taken away
 * on purpose: a class, the profile, the webhook, or the token that a rotation revoked.
 */
export function withSettingsKept({ wanted, live }: Counterpart): KubeObject | undefined {
  if (isEditable(wanted)) return live && { ...wanted, spec: live.spec };
  if (isWebhook(wanted)) return live && keptWebhook(wanted, live);
  return wanted.type === TOKEN_SECRET_TYPE ? live && wanted : wanted;
}
