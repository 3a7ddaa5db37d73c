import { useAddress } from "./address.ts";

export const TABS = ["topology", "history", "explain"] as const;
export type Tab = (typeof TABS)[number];

/** Without a cluster or policies, the fleet. */
export interface Place {
  cluster?: string | undefined;
  tab: Tab;
  /** Without a name, all of them. With a state, only the clusters that are in it. */
  policies?: { name?: string | undefined; state?: string | undefined } | undefined;
}

export const FLEET_LINK = "#/";
export const linkTo = (cluster: string, tab: Tab = "topology"): string => `#/clusters/${cluster}/${tab}`;
export const POLICIES_LINK = "#/policies";
export const linkToPolicy = (name: string, state?: string): string =>
  `${POLICIES_LINK}/${name}${state ? `/${state}` : ""}`;

function placeOf(hash: string): Place {
  const [isPolicies, name, state] = /^#\/policies(?:\/([a-z0-9][-a-z0-9]*)(?:\/(\w+))?)?\/?$/.exec(hash) ?? [];
  if (isPolicies) return { tab: "topology", policies: { name, state } };
  const [, cluster, tab] = /^#\/clusters\/([a-z0-9][-a-z0-9.]*)(?:\/(\w*))?$/.exec(hash) ?? [];
  return { cluster, tab: TABS.find((each) => each === tab) ?? "topology" };
}

export function usePlace(): Place {
  return placeOf(useAddress().path);
}
