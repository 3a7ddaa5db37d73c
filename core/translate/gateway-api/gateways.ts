import type { KubeObject } from "../kube-object.ts";
import type { Certificate } from "../model/listener.ts";
import type { ObjectIndex } from "../object-index.ts";
import { isProblem, Problem } from "../problem.ts";
import { checkParameters, type ServedClass, type ServedGateway } from "./classes.ts";
import { clientCertificateOf } from "./client-certificate.ts";
import { type GatewaySpec, parseGateway } from "./gateway-schema.ts";
import { type ResolvedListener, resolveListeners } from "./listeners.ts";
import type { ReferenceGrants } from "./reference-grants.ts";

export interface ResolvedGateway {
  object: KubeObject;
  /** Why it gets no proxy. */
  rejected?: Problem | undefined;
  listeners: ResolvedListener[];
  requestedAddresses: string[];
  gatewayClass: ServedClass;
  clientCertificate?: Certificate | undefined;
  /** Its own references, apart from its listeners'. */
  unresolved?: Problem | undefined;
}

export function resolveGateway(
  { object, gatewayClass }: ServedGateway,
  index: ObjectIndex,
  grants: ReferenceGrants,
): ResolvedGateway {
  const spec = parseGateway(object);
  if (isProblem(spec)) return { object, gatewayClass, rejected: spec, listeners: [], requestedAddresses: [] };
  const listeners = resolveListeners(object, spec, index, grants);
  const client = clientCertificateOf(object, index, grants);
  return {
    object,
    gatewayClass,
    ...(isProblem(client) ? { unresolved: client } : { clientCertificate: client }),
    rejected:
      checkClass(gatewayClass) ??
      checkParameters(spec.infrastructure?.parametersRef) ??
      checkAddresses(spec) ??
      checkListeners(listeners),
    listeners,
    requestedAddresses: spec.addresses.map(({ value }) => value).filter(Boolean),
  };
}

function checkClass({ name, rejected }: ServedClass): Problem | undefined {
  return rejected && new Problem(rejected.reason, `GatewayClass ${name} is not accepted: ${rejected.message}`);
}

function checkAddresses({ addresses }: GatewaySpec): Problem | undefined {
  const other = addresses.find(({ type }) => type !== "IPAddress" && type !== "Hostname");
  return other && new Problem("UnsupportedAddress", `Addresses of type ${other.type} are not supported.`);
}

function checkListeners(listeners: readonly ResolvedListener[]): Problem | undefined {
  if (listeners.some(({ rejected }) => !rejected)) return undefined;
  return new Problem("ListenersNotValid", "No listener is accepted; each one's status says why.");
}
