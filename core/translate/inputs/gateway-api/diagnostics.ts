import { ROUTE_KINDS } from "../../../common/kinds.ts";
import type { KubeObject } from "../../../common/kube-object.ts";
import { Problem } from "../../../common/problem.ts";
import type { ResolvedGateway, ServedClass } from "../../model/gateways.ts";
import type { Diagnostic } from "../../model/translation.ts";
import { declaredListeners } from "../../routing/ports.ts";
import type { ObjectIndex } from "../../snapshot/object-index.ts";
import { parseGrant } from "../../snapshot/reference-grants.ts";
import { diagnostic, diagnosticsOf } from "../../values/diagnostics.ts";
import { classNameOf } from "./classes.ts";
import { parentOfSet } from "./listener-sets.ts";
import { parentsOf } from "./parents.ts";
import { missingParents } from "./strays.ts";

export function gatewayDiagnostics(gateway: ResolvedGateway): Diagnostic[] {
  return [
    ...diagnosticsOf("error", gateway.object, [gateway.rejected, gateway.unresolved]),
    ...gateway.listenerSets.flatMap(({ object, rejected }) => diagnosticsOf("error", object, [rejected])),
    ...declaredListeners(gateway).flatMap(({ owner, name, rejected, unresolved }) =>
      diagnosticsOf("error", owner, [rejected, ...unresolved], `Listener ${name}: `),
    ),
  ];
}

/** Those of which not even the parent can be read, so that nobody can tell whose they are. */
export function unreadableObjects(index: ObjectIndex): Diagnostic[] {
  return [
    ...index.list("ListenerSet").flatMap((set) => diagnosticsOf("error", set, [parentOfSet(set)])),
    ...allRoutes(index).flatMap((route) => diagnosticsOf("error", route, [parentsOf(route)])),
    ...index.list("ReferenceGrant").flatMap((grant) => diagnosticsOf("error", grant, [parseGrant(grant)])),
  ];
}

/** A parent may be in a file that was not given, but a typo is as likely. */
export function absentParents(classes: readonly ServedClass[], index: ObjectIndex): Diagnostic[] {
  const served = classes.map(({ name }) => `GatewayClass/${name}`);
  const classless = index.list("Gateway").filter((gateway) => classNameOf(gateway) === undefined);
  return [
    ...classless.map((each) => diagnostic("error", each, new Problem("Invalid", "spec.gatewayClassName is missing."))),
    ...missingParents(["Gateway", "ListenerSet", ...ROUTE_KINDS], served, index).map(({ object, parent }) =>
      diagnostic("warning", object, notInInput(parent)),
    ),
  ];
}

function allRoutes(index: ObjectIndex): KubeObject[] {
  return ROUTE_KINDS.flatMap((kind) => index.list(kind));
}

function notInInput(key: string): Problem {
  return new Problem("NotInInput", `It names ${key}, which is not among the objects given.`);
}
