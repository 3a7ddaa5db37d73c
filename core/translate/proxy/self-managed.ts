import type { ObjectMeta } from "../../common/kube-object.ts";
import { DEFAULT_CLASS, GATEWAY_GROUP } from "../../common/names.ts";
import type { TranslateSettings } from "../../common/settings.ts";
import type { Profile } from "../profile/schema.ts";
import { planProxies } from "./planning.ts";
import { podTemplate } from "./pod-template.ts";

/** The pods that Wakegate would run for a Gateway in its own namespace, for someone who runs them instead. */
export function selfManagedTemplate(metadata: ObjectMeta, profile: Profile, settings: TranslateSettings): unknown {
  const request = {
    gateway: { apiVersion: `${GATEWAY_GROUP}/v1`, kind: "Gateway", metadata },
    gatewayClass: { name: DEFAULT_CLASS, profile: {} },
    ports: [],
    infrastructure: { profile, labels: {}, annotations: {}, droppedKeys: [], addresses: [] },
  };
  return planProxies([request], { objects: [] }, settings).map((plan) =>
    podTemplate(plan, profile, { watches: false }),
  )[0];
}
