import { sortedBy } from "../../../common/collections.ts";
import { type KubeObject, objectKey, refKey, seniority } from "../../../common/kube-object.ts";
import { isIngressClass } from "../../../common/placement.ts";
import { Problem } from "../../../common/problem.ts";
import { runningProxyOf } from "../../classes/running-proxies.ts";
import type { ResolvedGateway } from "../../model/gateways.ts";
import type { ResolvedIngress, ResolvedIngressClass } from "../../model/routes.ts";
import type { Diagnostic, Note } from "../../model/translation.ts";
import type { Lookups } from "../../snapshot/backends.ts";
import type { ObjectIndex } from "../../snapshot/object-index.ts";
import { diagnostic, Findings } from "../../values/diagnostics.ts";
import type { Gateways } from "../gateways.ts";
import type { Input } from "../input.ts";
import { classObject } from "./adoption.ts";
import { ingressClasses } from "./classes.ts";
import { type PendingIngress, serveOn } from "./gateway.ts";
import { formerProxy, idleHttpsListener, outlastsIngresses } from "./own-proxy.ts";

export interface Ingresses extends Input {
  classes: ResolvedIngressClass[];
  ingresses: ResolvedIngress[];
  notes: Note[];
}

export function resolveIngresses(gateways: Gateways, lookups: Lookups): Ingresses {
  const { index } = lookups;
  const { served, adopted, aliases, classless, nameOf, diagnostics: ofClasses } = ingressClasses(gateways, index);
  const objects = sortedBy(index.list("Ingress"), seniority);
  const candidates = objects
    .filter(
      (object) => served.has(nameOf(object) ?? "") && !object.metadata.deletionTimestamp && !index.refusalOf(object),
    )
    .map((object) => ({ object, findings: new Findings(object) }));
  const byGateway = Map.groupBy(candidates, ({ object }) => served.get(nameOf(object) ?? ""));
  const asked = [...byGateway].flatMap(([gateway, some]) => (gateway ? serveOn(gateway, some, gateways, lookups) : []));
  const byClass = Map.groupBy(candidates, ({ object }) => nameOf(object));
  const moves = new Map(
    [...served].map(([name, to]) => [name, classMove(name, to, byClass.get(name) ?? [], gateways, lookups)]),
  );
  const leaving = [...moves.values()].filter((move) => move !== undefined);
  const isWanted = (gateway: ResolvedGateway): boolean =>
    isIngressClass(gateway.object) &&
    (byGateway.has(gateway) || outlastsIngresses(gateway, runningProxyOf(gateway.object, index)));
  const ownProxies = [...[...served.values()].filter(isWanted), ...leaving.map(({ from }) => from)];

  const classes = new Map(
    [...served].map(([name, gateway]) => {
      const move = moves.get(name);
      const leaving = move && { object: move.from.object, why: move.why };
      return [name, { name, gateway, adopted: adopted.get(name), leaving }];
    }),
  );
  const states = new Map(
    candidates.map(({ object, findings }) => [object, findings.isRefused ? "refused" : "served"] as const),
  );
  return {
    classes: [...classes.values()],
    ingresses: objects.map((object) => ({
      object,
      ingressClass: object.metadata.deletionTimestamp ? undefined : classes.get(nameOf(object) ?? ""),
      state: states.get(object) ?? "left-out",
    })),
    gateways: ownProxies,
    listeners: [...ownProxies.map(idleHttpsListener), ...[...asked, ...leaving].flatMap(({ listeners }) => listeners)],
    attachments: [...asked, ...leaving].flatMap(({ attachments }) => attachments),
    diagnostics: [
      ...ofClasses,
      ...candidates.flatMap(({ findings }) => findings.diagnostics),
      ...objects.flatMap((object) => (states.has(object) ? [] : whyLeftOut(object, nameOf(object), index))),
    ],
    notes: candidates.flatMap(({ findings }) => findings.notes),
    // The empty name stands for the Ingresses that name no class.
    dependencies: [...served.keys(), ...aliases, ...(served.has(classless ?? "") ? [""] : [])].map((name) =>
      refKey({ kind: "IngressClass", name }),
    ),
  };
}

/** A class that has turned to a Gateway serves its Ingresses on its own proxy too, while that has a Service. */
function classMove(
  name: string,
  to: ResolvedGateway,
  candidates: readonly PendingIngress[],
  gateways: Gateways,
  lookups: Lookups,
): ({ from: ResolvedGateway; why: Problem } & ReturnType<typeof serveOn>) | undefined {
  const ingressClass = isIngressClass(to.object) ? undefined : classObject(name, lookups.index);
  const running = ingressClass && runningProxyOf(ingressClass, lookups.index);
  if (!ingressClass || !running?.hasService || candidates.length === 0) return undefined;
  const former = formerProxy(ingressClass, running, lookups.index);
  const there = candidates.map(({ object }) => ({ object, findings: new Findings(object) }));
  const asked = serveOn(former, there, gateways, lookups);
  const lost = candidates.find(({ findings }, i) => findings.isRefused && !there[i]?.findings.isRefused);
  const awaited = lost ? `accepts ${objectKey(lost.object)}` : "has ready pods and an address";
  return {
    ...asked,
    from: lost ? former : { ...former, successor: to.object },
    why: new Problem("Moving", `The class's own proxy goes on serving until ${objectKey(to.object)} ${awaited}.`),
  };
}

function whyLeftOut(ingress: KubeObject, className: string | undefined, index: ObjectIndex): Diagnostic[] {
  const refusal = index.refusalOf(ingress);
  if (refusal) return [diagnostic("error", ingress, refusal)];
  const isUnknown = index.snapshot.offline && !index.get({ kind: "IngressClass", name: className ?? "" });
  return isUnknown ? [notInInput(ingress, className)] : [];
}

/** In a cluster such an Ingress may be another controller's. Among files, it is more likely meant for this one. */
function notInInput(ingress: KubeObject, name: string | undefined): Diagnostic {
  const message = name
    ? `It names IngressClass/${name}, which is not among the objects given.`
    : "It names no class, and no default IngressClass is among the objects given.";
  return diagnostic("warning", ingress, new Problem("NotInInput", message));
}
