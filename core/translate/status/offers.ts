import { append, sortedBy, uniqueBy } from "../../common/collections.ts";
import { objectKey, refKey } from "../../common/kube-object.ts";
import type { Offer, Offers } from "../../common/offers.ts";
import type { Place, ResolvedExposure } from "../model/routes.ts";
import type { Model } from "../model/translation.ts";
import { assignAddresses, CLUSTER } from "../proxy/addresses.ts";
import type { Observed } from "./observed.ts";

/** The provider's side of links, by consumer cluster. */
export function offersOf({ exposures, exposureLinks }: Model, observed: Observed): Offers {
  const byKey = new Map(exposures.map((exposure) => [objectKey(exposure.object), exposure]));
  const offers = new Map<string, Offer[]>();
  for (const link of exposureLinks) {
    const ref = { namespace: link.namespace, name: link.exposure };
    const target = offeredTarget(byKey.get(refKey({ kind: "Exposure", ...ref })), observed);
    for (const { cluster, namespace } of link.consumers) {
      append(offers, cluster, { ...ref, consumerNamespace: namespace, target });
    }
  }
  const keyOf = ({ namespace, name, consumerNamespace }: Offer): string =>
    JSON.stringify([namespace, name, consumerNamespace]);
  return new Map(
    sortedBy(offers, ([cluster]) => cluster).map(([cluster, all]) => [cluster, sortedBy(uniqueBy(all, keyOf), keyOf)]),
  );
}

/** It does not wait for pods, so that their comings and goings wake no other cluster. */
function offeredTarget(exposure: ResolvedExposure | undefined, observed: Observed): Offer["target"] {
  if (exposure?.spec?.exposureRef) return "Chain";
  const address = exposure?.place && gatewayAddress(exposure.place, observed);
  if (!exposure?.place || !address) return "NotReady";
  const { published, port, tls } = exposure.place;
  const hops = exposure.keyIds && { keyIds: [...exposure.keyIds], only: exposure.spec?.mode === "linked" };
  return { address, ...(published.host && { host: published.host }), port, tls, ...(hops && { hops }) };
}

/** One that is reachable from outside the cluster, if the Gateway has any. */
export function gatewayAddress({ gateway }: Place, { running }: Observed): string | undefined {
  const site = running.get(gateway.object)?.site;
  const addresses = site ? assignAddresses(site).addresses : [];
  return (addresses.find(({ routability }) => routability !== CLUSTER) ?? addresses[0])?.value;
}
