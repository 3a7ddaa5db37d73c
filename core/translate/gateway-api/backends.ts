import type { KubeObject } from "../kube-object.ts";
import type { Upstream, Upstreams, UpstreamUse } from "../model/upstreams.ts";
import { isProblem, Problem } from "../problem.ts";
import type { Profile } from "../profile/schema.ts";
import { permittedTarget, type ReferenceGrants } from "./reference-grants.ts";

const SERVICE = { kind: "Service", otherwise: "InvalidKind" };

export interface BackendRef {
  group: string;
  kind: string;
  name: string;
  namespace?: string | undefined;
  port?: number | undefined;
}

export interface Backends {
  /** `from` is the object that holds the reference. */
  resolve(from: KubeObject, ref: BackendRef, use?: UpstreamUse): Upstream | Problem;
  /** For an object that is served under these classes, all of which must allow an ExternalName Service. */
  under(classes: readonly { profile: Profile }[]): Backends;
}

export function backendsOf(upstreams: Upstreams, grants: ReferenceGrants, externalName = false): Backends {
  const backends: Backends = {
    under: (classes) =>
      classes.every(({ profile }) => profile.allowExternalName) ? backendsOf(upstreams, grants, true) : backends,
    resolve(from: KubeObject, ref: BackendRef, use?: UpstreamUse): Upstream | Problem {
      const target = permittedTarget(from, ref, SERVICE, grants);
      if (isProblem(target)) return target;
      if (ref.port === undefined) return new Problem("BackendNotFound", `The reference to ${ref.name} needs a port.`);
      return upstreams.resolve(target.namespace, target.name, ref.port, externalName ? { ...use, externalName } : use);
    },
  };
  return backends;
}
