import type { KubeObject } from "../kube-object.ts";
import type { Upstream, Upstreams } from "../model/upstreams.ts";
import { isProblem, Problem } from "../problem.ts";
import type { BackendRefSpec } from "./http-route-schema.ts";
import { permittedTarget, type ReferenceGrants, type Target } from "./reference-grants.ts";

const SERVICE = { kind: "Service", otherwise: "InvalidKind" };

export function backendTarget(route: KubeObject, ref: BackendRefSpec, grants: ReferenceGrants): Target | Problem {
  return permittedTarget(route, ref, SERVICE, grants);
}

export interface Backends {
  resolve(route: KubeObject, ref: BackendRefSpec): Upstream | Problem;
}

export function backendsOf(upstreams: Upstreams, grants: ReferenceGrants): Backends {
  return {
    resolve(route: KubeObject, ref: BackendRefSpec): Upstream | Problem {
      const target = backendTarget(route, ref, grants);
      if (isProblem(target)) return target;
      if (ref.port === undefined) return new Problem("BackendNotFound", `The reference to ${ref.name} needs a port.`);
      return upstreams.resolve(target.namespace, target.name, ref.port);
    },
  };
}
