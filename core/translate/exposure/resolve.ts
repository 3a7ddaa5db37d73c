import type { FrontEnd, Outcome, Stage } from "../front-end.ts";
import type { Offers } from "../links.ts";

export interface Exposures extends FrontEnd {
  /** The other clusters whose offers it needs. */
  clusters: string[];
  offers(outcome: Outcome): Offers;
}

export function resolveExposures(_stage: Stage): Exposures {
  return { clusters: [], offers: () => new Map(), report: () => ({ statuses: [], diagnostics: [] }) };
}
