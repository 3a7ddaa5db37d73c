import { append } from "../collections.ts";
import type { KubeObject } from "../kube-object.ts";
import { ANY_HOST, intersect } from "../model/hostnames.ts";
import { namespaceOf, type ObjectIndex } from "../object-index.ts";
import { isProblem, Problem } from "../problem.ts";
import { allowsNamespace } from "./allowed-namespaces.ts";
import type { ResolvedGateway } from "./gateways.ts";
import type { RouteContent } from "./http-routes.ts";
import type { Attached, ResolvedListener } from "./listeners.ts";
import type { ParentRef } from "./parent-refs.ts";

export interface ResolvedParent {
  ref: ParentRef;
  listeners: ResolvedListener[];
  rejected?: Problem | undefined;
}

export interface ResolvedRoute {
  object: KubeObject;
  content: RouteContent;
  /** Only those that this controller serves. */
  parents: ResolvedParent[];
}

export function resolveParent(
  route: KubeObject,
  content: RouteContent,
  { ref, gateway }: { ref: ParentRef; gateway: ResolvedGateway },
  index: ObjectIndex,
): ResolvedParent {
  const listeners = findListeners(route, content, ref, gateway, index);
  return isProblem(listeners)
    ? { ref, listeners: [], rejected: listeners }
    : { ref, listeners, rejected: content.rejected };
}

function findListeners(
  route: KubeObject,
  { hostnames }: RouteContent,
  { name, sectionName, port }: ParentRef,
  gateway: ResolvedGateway,
  index: ObjectIndex,
): ResolvedListener[] | Problem {
  const named = gateway.listeners.filter(
    ({ spec }) => (sectionName ?? spec.name) === spec.name && (port ?? spec.port) === spec.port,
  );
  if (named.length === 0) {
    const wanted = [sectionName && `named ${sectionName}`, port && `on port ${port}`].filter(Boolean).join(" ");
    return new Problem("NoMatchingParent", `Gateway ${name} has no listener ${wanted || "that is valid"}.`);
  }
  const namespace = namespaceOf(route);
  const allowing = named.filter(
    ({ supportedKinds, spec, owner }) =>
      supportedKinds.some(({ kind }) => kind === route.kind) &&
      allowsNamespace(spec.allowedRoutes.namespaces, namespaceOf(owner), namespace, index),
  );
  if (allowing.length === 0) {
    const message = `No selected listener of Gateway ${name} allows ${route.kind}s from namespace ${namespace}.`;
    return new Problem("NotAllowedByListeners", message);
  }
  const matching = allowing.filter((listener) => sharedHostnames(listener, hostnames).length > 0);
  if (matching.length > 0) return matching;
  return new Problem(
    "NoMatchingListenerHostname",
    `No selected listener of Gateway ${name} serves the route's hostnames.`,
  );
}

function sharedHostnames(listener: ResolvedListener, hostnames: readonly string[]): string[] {
  return hostnames.length === 0 ? [ANY_HOST] : hostnames.filter((hostname) => intersect(listener.hostname, hostname));
}

export function attachRoutes(routes: readonly ResolvedRoute[]): Map<ResolvedListener, Attached> {
  const attachments = new Map<ResolvedListener, Attached>();
  for (const { content, parents } of routes) {
    for (const listener of new Set(parents.flatMap(({ listeners }) => listeners))) {
      const attached = attachments.get(listener) ?? { routes: 0, entries: new Map() };
      attachments.set(listener, attached);
      // A rejected route does not count, but its rules that fail closed still answer.
      if (!content.rejected) attached.routes += 1;
      for (const hostname of sharedHostnames(listener, content.hostnames)) {
        for (const entry of content.entries) append(attached.entries, hostname, entry);
      }
    }
  }
  return attachments;
}
