import * as z from "zod";
import { sortedBy } from "../../common/collections.ts";
import { objectKey, refKey } from "../../common/kube-object.ts";
import { isIngressClass } from "../../common/placement.ts";
import { adoptedOn } from "../../traffic/adoption-words.ts";
import { assignAddresses, problemsIn } from "../../translate/index.ts";
import type { Gateway } from "../../translate/model/gateways.ts";
import { isServed } from "../../translate/routing/ports.ts";
import { type Inspected, openSubject } from "../subject/open.ts";
import type { Subject } from "../subject/subject.ts";
import { routesOf } from "./routes.ts";
import type { Topology, TopologyGateway } from "./schema.ts";

const statusSchema = z.object({ addresses: z.array(z.object({ value: z.string() })) }).catch({ addresses: [] });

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

export function topologyOf(inspected: Inspected): Topology {
  const { gateways } = inspected.model;
  const gatewayOf = new Map(
    gateways.flatMap((gateway) =>
      [gateway, ...gateway.listenerSets].map(({ object }) => [objectKey(object), objectKey(gateway.object)] as const),
    ),
  );
  return {
    gateways: sortedBy(
      gateways.map((gateway) => gatewayFrom(gateway, inspected)),
      ({ key }) => key,
    ),
    routes: routesOf(inspected, gatewayOf),
    problems: problemsIn(inspected.model, inspected.translation).map(({ object, severity, reason, message }) => ({
      key: refKey(object),
      severity,
      reason,
      message,
    })),
  };
}

/** The way of a cluster's traffic, from Gateways through routes to backends, as the next pass would configure it. */
export async function topology(subject: Subject): Promise<Topology> {
  const read = await openSubject(subject, { checkEndpoints: true });
  return topologyOf(await read());
}
