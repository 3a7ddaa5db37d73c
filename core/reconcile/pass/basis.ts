import type { Order } from "../../common/fleet-policies.ts";
import type { Offers } from "../../common/offers.ts";
import { type InputVersions, inputsOf, versionsOf } from "../../snapshot/inputs.ts";
import { nextExpiry, type Translated } from "../../translate/index.ts";
import { type Basis, storedBasis } from "../plan/last-applied.ts";
import type { PassReport } from "../report.ts";
import type { Writers } from "./round.ts";

/** What a pass that has left its cluster at rest knows of the inputs. */
export interface Rest {
  versions: InputVersions;
  orders: readonly Order[];
  received: Offers | undefined;
  /** When time alone changes the result, if it ever does. */
  changesAt: number | undefined;
}

/** The warnings whose cause a later pass tries to remove, though no input has changed. */
const TRIED_AGAIN = new Set(["StatusContested", "RoutingLabelMissing"]);

/** What a translation was made from, for the last applied state. */
export function basisOf({ workspace: { view } }: Writers, { rendering, translation }: Translated): Basis {
  const { dependencies, references } = rendering;
  return storedBasis({
    inputs: inputsOf(view, dependencies, references),
    providers: [...references.clusters],
    offers: [...translation.offers],
    waitingFor: view.referenced.missingSecrets().sort(),
  });
}

/** How the inputs of `basis` stand after a pass has settled, unless it waits for something that no change will tell of. */
export function restOf(
  { workspace: { view, context }, delivery, fleet, links }: Writers,
  { rendering }: Translated,
  basis: Basis,
  { failures, diagnostics }: PassReport,
): Rest | undefined {
  const orders = fleet.settledOrders();
  const isWaiting = view.referenced.hasForbidden() || diagnostics.some(({ reason }) => TRIED_AGAIN.has(reason));
  if (!orders || !delivery.isSettled() || isWaiting || failures.length > 0) return undefined;
  const changesAt = nextExpiry(rendering.model, context.now());
  return { versions: versionsOf(view, basis.inputs), orders, received: links.received.all(), changesAt };
}
