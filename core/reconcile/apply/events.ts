import pLimit from "p-limit";
import { digest } from "../../common/digest.ts";
import { type KubeObject, refOf, timestampOf } from "../../common/kube-object.ts";
import { FIELD_MANAGER } from "../../common/names.ts";
import { EVENTS } from "../../kube/builtin.ts";
import { describeError } from "../../kube/errors.ts";
import { send } from "../../kube/http.ts";
import { get } from "../../kube/objects.ts";
import { pathOf } from "../../kube/resource.ts";
import type { Diagnostic } from "../../translate/model/translation.ts";
import { keepOnly } from "../plan/last-applied.ts";
import type { Workspace } from "./writes.ts";

// The rest follow in later passes, so that a flood of warnings cannot keep this one awake.
const EVENTS_PER_PASS = 100;
const CONCURRENT_WRITES = 4;
const LONGEST_MESSAGE = 1_000;

/** An Ingress has no conditions, so its errors are Events too. */
const isEvent = ({ severity, object }: Diagnostic): boolean => severity === "warning" || object.kind === "Ingress";

/** Whoever reads an Ingress's Events must not take a fault of its shadow for an outage. */
function asTold(diagnostic: Diagnostic): Diagnostic {
  return diagnostic.inShadow ? { ...diagnostic, message: `In Wakegate's shadow: ${diagnostic.message}` } : diagnostic;
}

function eventFor(object: KubeObject, { reason, message }: Diagnostic, id: string, time: string): KubeObject {
  const { name, namespace = "default", uid } = object.metadata;
  return {
    apiVersion: EVENTS.apiVersion,
    kind: EVENTS.kind,
    metadata: { namespace, name: `${name.slice(0, 200).replace(/[-.]+$/, "")}.${id}` },
    involvedObject: { apiVersion: object.apiVersion, ...refOf(object), uid },
    type: "Warning",
    reason,
    message: message.slice(0, LONGEST_MESSAGE).toWellFormed(),
    source: { component: FIELD_MANAGER },
    firstTimestamp: time,
    lastTimestamp: time,
    count: 1,
  };
}

/** Returns whether the Event exists now. Its name comes from its content, so a pass without state finds it. */
async function record({ context, writes }: Workspace, event: KubeObject): Promise<boolean> {
  const { connection, logger } = context;
  try {
    if (await get(connection, EVENTS, event.metadata)) return true;
    await send(connection, {
      method: "POST",
      path: pathOf(EVENTS, { namespace: event.metadata.namespace }),
      body: event,
    });
    writes.changes.push({ object: `Event/${event.metadata.namespace}/${event.metadata.name}`, outcome: "created" });
    return true;
  } catch (error) {
    connection.signal?.throwIfAborted();
    logger.warn({ error: describeError(error) }, "could not record an Event");
    return false;
  }
}

/**
 * Records each diagnostic once for each generation of its object. `isComplete` says that every check has run, so
 * that one which is missing is over and may be told again if it comes back. Returns whether all are recorded.
 */
export async function recordEvents(
  workspace: Workspace,
  diagnostics: readonly Diagnostic[],
  isComplete: boolean,
): Promise<boolean> {
  const { context, view, lastApplied } = workspace;
  const time = timestampOf(context.now());
  const current = new Map<string, KubeObject>();
  for (const diagnostic of diagnostics.filter(isEvent).map(asTold)) {
    const object = view.get(diagnostic.object);
    if (!object) continue;
    const id = digest(
      JSON.stringify([object.metadata.uid, object.metadata.generation, diagnostic.reason, diagnostic.message]),
    );
    current.set(id, eventFor(object, diagnostic, id, time));
  }
  if (isComplete) keepOnly(lastApplied.events, (id) => current.has(id));
  const untold = [...current].filter(([id]) => !lastApplied.events.has(id)).slice(0, EVENTS_PER_PASS);
  await pLimit(CONCURRENT_WRITES).map(untold, async ([id, event]) => {
    if (await record(workspace, event)) lastApplied.events.add(id);
  });
  return current.keys().every((id) => lastApplied.events.has(id));
}
