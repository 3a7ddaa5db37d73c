import * as z from "zod";
import { memoize } from "../../common/collections.ts";
import { type KubeObject, refOfKey } from "../../common/kube-object.ts";
import type { Upstream } from "../model/upstreams.ts";
import { backendAddress } from "../routing/words.ts";
import { endpointCount, readyPorts, slicesOf } from "./endpoints.ts";
import type { ObjectIndex } from "./object-index.ts";

/** Why no pod answers at a backend. */
export interface Vacancy {
  /** A sentence that stays the same for as long as the cause does. */
  cause: string;
  /** False while Kubernetes has yet to list the pods that the selector matches. */
  isCertain: boolean;
}

const serviceSchema = z
  .object({
    selector: z.record(z.string(), z.string()).catch({}),
    ports: z
      .array(
        z.object({
          name: z.string().default(""),
          port: z.number(),
          protocol: z.string().default("TCP"),
          targetPort: z.union([z.number(), z.string()]).optional().catch(undefined),
        }),
      )
      .catch([]),
  })
  .catch({ selector: {}, ports: [] });

/** The part of a Service that decides which pods it leads to. */
export const podChoiceOf = memoize(({ spec }: KubeObject) => serviceSchema.parse(spec));

/** Nothing if the backend has a ready pod, or if the snapshot cannot tell. */
export function vacancyOf(upstream: Upstream, index: ObjectIndex): Vacancy | undefined {
  const { hasAllEndpoints, proposedServices } = index.snapshot;
  const key = `Service/${upstream.service}`;
  if (!upstream.service || upstream.host || proposedServices?.includes(key)) return undefined;
  const service = index.get({ ...refOfKey(key), kind: "Service" });
  const slices = service ? slicesOf(service, index) : [];
  if (!service || (slices.length === 0 && !hasAllEndpoints)) return undefined;

  const { selector, ports } = podChoiceOf(service);
  const wanted = { port: backendAddress(upstream).port, protocol: upstream.protocol === "datagram" ? "UDP" : "TCP" };
  const used = ports.find(({ port, protocol }) => port === wanted.port && protocol === wanted.protocol);
  if (!used || slices.some((slice) => readyPorts(slice).includes(used.name))) return undefined;

  const certain = (cause: string): Vacancy => ({ cause, isCertain: true });
  const labels = Object.entries(selector).map(([name, value]) => `${name}=${value}`);
  const counts = slices.map(endpointCount);
  if (counts.some(({ ready }) => ready > 0)) {
    const name = labels.length > 0 ? used.targetPort : used.name;
    return certain(`No ready pod has a port named "${name ?? ""}", which its port ${used.port} needs.`);
  }
  if (counts.some(({ all }) => all > 0)) return certain("None of its pods is ready.");
  if (labels.length === 0) return certain("It has no selector, and no EndpointSlice lists an address for it.");
  return { cause: `No running pod matches its selector ${labels.sort().join(",")}.`, isCertain: slices.length > 0 };
}
