import * as z from "zod";
import { memoize, uniqueBy } from "../../../common/collections.ts";
import { ANY_HOST, intersect } from "../../../common/hostnames.ts";
import { type KubeObject, namespaceOf, refKey } from "../../../common/kube-object.ts";
import { portNumber } from "../../../common/name-formats.ts";
import { GATEWAY_GROUP } from "../../../common/names.ts";
import { isProblem, Problem, parseOr } from "../../../common/problem.ts";
import type { ResolvedListener } from "../../model/listeners.ts";
import type { ParentRef, ResolvedParent } from "../../model/routes.ts";
import type { ObjectIndex } from "../../snapshot/object-index.ts";
import { parentRefKey, referenceFields } from "../../values/schemas.ts";
import { admits, type Input } from "../input.ts";
import type { RouteContent } from "./http-routes.ts";
import type { StreamContent } from "./stream-routes.ts";

const parentRef = z.object({
  ...referenceFields(GATEWAY_GROUP, "Gateway"),
  sectionName: z.string().optional(),
  port: portNumber.optional(),
});
const routeSchema = z.object({ spec: z.object({ parentRefs: z.array(parentRef).default([]) }) });

export interface Parent {
  ref: ParentRef;
  /** The key of the object that it names. */
  key: string;
}

/** A route's parents in the Gateway API's group. Read apart from its rules, so that a broken route gets a status. */
export const parentsOf = memoize((route: KubeObject): Parent[] | Problem => {
  const parsed = parseOr(routeSchema, route, "UnsupportedValue");
  if (isProblem(parsed)) return parsed;
  return uniqueBy(parsed.spec.parentRefs, parentRefKey)
    .filter(({ group }) => group === GATEWAY_GROUP)
    .map((ref) => ({ ref, key: refKey({ ...ref, namespace: ref.namespace ?? namespaceOf(route) }) }));
});

/** A Gateway or a ListenerSet. A route reaches only the listeners that its parent declares itself. */
export interface ParentObject {
  object: KubeObject;
  listeners: readonly ResolvedListener[];
}

export function resolveParent(
  route: KubeObject,
  content: RouteContent | StreamContent,
  { ref, parent }: { ref: ParentRef; parent: ParentObject },
  index: ObjectIndex,
): ResolvedParent {
  const listeners = findListeners(route, content.hostnames, ref, parent, index);
  if (isProblem(listeners)) return { ref, listeners: [], rejected: listeners, unresolved: [] };
  const isTerminated = "unmetTlsPolicies" in content && listeners.some(({ terminatesTls }) => terminatesTls);
  return { ref, listeners, rejected: content.rejected, unresolved: isTerminated ? content.unmetTlsPolicies() : [] };
}

function findListeners(
  route: KubeObject,
  hostnames: readonly string[],
  { kind: parentKind, name, sectionName, port }: ParentRef,
  parent: ParentObject,
  index: ObjectIndex,
): ResolvedListener[] | Problem {
  if (parent.listeners.length === 0) {
    return new Problem("NoMatchingParent", `${parentKind} ${name} is not accepted; its status says why.`);
  }
  const named = parent.listeners.filter(
    (each) => (sectionName ?? each.name) === each.name && (port ?? each.port) === each.port,
  );
  if (named.length === 0) {
    const wanted = [sectionName && `named ${sectionName}`, port && `on port ${port}`].filter(Boolean).join(" ");
    return new Problem("NoMatchingParent", `${parentKind} ${name} has no listener ${wanted}.`);
  }
  const ofKind = named.filter(({ supportedKinds }) => supportedKinds.some(({ kind }) => kind === route.kind));
  if (ofKind.length === 0) {
    const kinds = new Set(named.flatMap(({ supportedKinds }) => supportedKinds.map(({ kind }) => kind)));
    const others = kinds.size > 0 ? `, only ${[...kinds].join(" and ")}` : "";
    const message = `No selected listener of ${parentKind} ${name} takes the kind ${route.kind}${others}.`;
    return new Problem("NotAllowedByListeners", message);
  }
  const namespace = namespaceOf(route);
  const allowing = ofKind.filter((listener) => admits(listener, namespace, index));
  if (allowing.length === 0) {
    const message = `No selected listener of ${parentKind} ${name} allows ${route.kind}s from namespace ${namespace}.`;
    return new Problem("NotAllowedByListeners", message);
  }
  const matching = allowing.filter(({ hostname }) => orAnyHost(hostnames).some((each) => intersect(hostname, each)));
  if (matching.length > 0) return matching;
  return new Problem(
    "NoMatchingListenerHostname",
    `No selected listener of ${parentKind} ${name} serves the route's hostnames.`,
  );
}

function orAnyHost(hostnames: readonly string[]): readonly string[] {
  return hostnames.length === 0 ? [ANY_HOST] : hostnames;
}

export function attachmentsOf(
  content: RouteContent | StreamContent,
  parents: readonly ResolvedParent[],
): Input["attachments"] {
  const listeners = [...new Set(parents.flatMap((parent) => parent.listeners))];
  const hostnames = orAnyHost(content.hostnames);
  // A rejected route's HTTP rules that fail closed still answer.
  if ("entries" in content) return [{ listeners, hostnames, entries: content.entries }];
  if (content.rejected) return [];
  return listeners.map((listener) => ({
    listeners: [listener],
    hostnames,
    route: content.routeBehind({ terminates: listener.terminatesTls }),
  }));
}
