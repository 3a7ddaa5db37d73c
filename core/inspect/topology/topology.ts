import * as z from "zod";
import { sortedBy, uniqueBy } from "../../common/collections.ts";
import { objectKey, refKey } from "../../common/kube-object.ts";
import { isIngressClass } from "../../common/placement.ts";
import { ENDPOINT_SLICES } from "../../kube/builtin.ts";
import type { Connection } from "../../kube/http.ts";
import { Collection } from "../../snapshot/collection.ts";
import { adoptedOn } from "../../traffic/adoption-words.ts";
import { assignAddresses, resolve, serviceWarnings } from "../../translate/index.ts";
import type { Gateway, ResolvedGateway } from "../../translate/model/gateways.ts";
import type { Diagnostic } from "../../translate/model/translation.ts";
import { isServed } from "../../translate/routing/ports.ts";
import { type Inspected, openSubject } from "../subject/open.ts";
import type { Subject } from "../subject/subject.ts";
import { routesOf } from "./routes.ts";
import type { Topology, TopologyGateway, TopologyProblem } from "./schema.ts";

const statusSchema = z
  .object({
    addresses: z.array(z.object({ value: z.string() })).default([]),
    conditions: z
      .array(z.object({ type: z.string(), status: z.string(), reason: z.string(), message: z.string() }))
      .default([]),
  })
  .catch({ addresses: [], conditions: [] });

function gatewayFrom(gateway: Gateway, { model, deployed }: Inspected): TopologyGateway {
  // An IngressClass has no status.
  const site = isIngressClass(gateway.object) ? deployed.get(gateway)?.site : undefined;
  const { addresses } = site ? assignAddresses(site) : statusSchema.parse(gateway.object.status);
  const shadows = adoptedOn(model, gateway.object, "Shadow");
  return {
    key: objectKey(gateway.object),
    addresses: addresses.map(({ value }) => value),
    ...(shadows.length > 0 && { shadows }),
    listeners: gateway.allListeners.map((listener) => {
      const { name, protocol, port } = listener;
      return { name, protocol, port, hostname: listener.hostname, served: !gateway.rejected && isServed(listener) };
    }),
  };
}

/** Only a pass hears from the pods, so how a proxy fares is taken from the status that the last one wrote. */
function proxyProblems({ object, rejected }: ResolvedGateway): TopologyProblem[] {
  return statusSchema
    .parse(object.status)
    .conditions.filter(({ type, status }) => !rejected && type === "Programmed" && status === "False")
    .map(({ reason, message }) => ({ key: objectKey(object), severity: "warning", reason, message }));
}

export function topologyOf(inspected: Inspected, warnings: Diagnostic[] = []): Topology {
  const { gateways } = inspected.model;
  const gatewayOf = new Map(
    gateways.flatMap((gateway) =>
      [gateway, ...gateway.listenerSets].map(({ object }) => [objectKey(object), objectKey(gateway.object)] as const),
    ),
  );
  const problems = [
    ...[...inspected.translation.diagnostics, ...warnings].map(({ object, severity, reason, message }) => ({
      key: refKey(object),
      severity,
      reason,
      message,
    })),
    ...gateways.flatMap(proxyProblems),
  ];
  return {
    gateways: sortedBy(
      gateways.map((gateway) => gatewayFrom(gateway, inspected)),
      ({ key }) => key,
    ),
    routes: routesOf(inspected, gatewayOf),
    problems: sortedBy(
      uniqueBy(problems, ({ key, message }) => `${key} ${message}`),
      ({ severity, key }) => `${severity} ${key}`,
    ),
  };
}

/** The way of a cluster's traffic, from Gateways through routes to backends, as the next pass would configure it. */
export async function topology(subject: Subject): Promise<Topology> {
  const inspected = await (await openSubject(subject))();
  return topologyOf(inspected, subject.connection ? await endpointWarnings(subject.connection, inspected) : []);
}

/** A snapshot has only the EndpointSlices that traffic needs. Finding the backends with no ready pod takes them all. */
async function endpointWarnings(connection: Connection, { index, deployed }: Inspected): Promise<Diagnostic[]> {
  const slices = new Collection({ resource: ENDPOINT_SLICES });
  await slices.load(connection);
  const objects = [...index.list("Service"), ...slices.values()];
  return serviceWarnings(deployed.values(), resolve({ objects, hasAllEndpoints: true }, index.settings).index);
}
