import { deploy } from "./deploy.ts";
import { BackendTlsPolicies } from "./gateway-api/backend-tls.ts";
import { backendsOf } from "./gateway-api/backends.ts";
import { ReferenceGrants } from "./gateway-api/reference-grants.ts";
import { resolveGatewayApi } from "./gateway-api/resolve.ts";
import { REFERENCED_KINDS } from "./kinds.ts";
import { objectKey, refKey } from "./kube-object.ts";
import { Upstreams } from "./model/upstreams.ts";
import { ObjectIndex } from "./object-index.ts";
import type { TranslateSettings } from "./settings.ts";
import type { Snapshot } from "./snapshot.ts";
import { collectDiagnostics } from "./status/diagnostics.ts";
import { renderStatuses } from "./status/statuses.ts";
import type { References, Translation } from "./translation.ts";

/** The first half of a translation, which tells whether the snapshot lacks something before the costly half runs. */
export interface Resolution {
  references: References;
  finish(now: Date): Translation;
}

export function resolve(snapshot: Snapshot, settings: TranslateSettings): Resolution {
  const { controllerName } = settings;
  const offline = snapshot.offline ?? false;
  const index = new ObjectIndex(snapshot);
  const grants = new ReferenceGrants(index);
  const tlsPolicies = new BackendTlsPolicies(index, grants);
  const upstreams = new Upstreams(index, tlsPolicies);
  const api = resolveGatewayApi(index, grants, backendsOf(upstreams, grants), controllerName);

  function finish(now: Date): Translation {
    const deployed = deploy(api, snapshot, settings);
    return {
      proxies: [...new Set([...deployed.values()].map(({ proxy }) => proxy))],
      statuses: renderStatuses(api, tlsPolicies, index, deployed, { controllerName, now, offline }),
      diagnostics: collectDiagnostics(api, tlsPolicies, index, deployed, offline),
      dependencies: [
        ...api.classes.map(({ name }) => refKey({ kind: "GatewayClass", name })),
        ...api.parents.map(objectKey),
        ...index.lookedUp(({ kind }) => kind === "Service" || kind === "ConfigMap").map(refKey),
      ].sort(),
    };
  }

  const objects = index.lookedUp(({ kind }) => REFERENCED_KINDS.has(kind));
  return { references: { objects, endpointServices: upstreams.endpointServices() }, finish };
}

/** The same snapshot, in any order, gives the same result. A user's mistake shows in it and never throws. */
export function translate(snapshot: Snapshot, settings: TranslateSettings, now: Date): Translation {
  return resolve(snapshot, settings).finish(now);
}
