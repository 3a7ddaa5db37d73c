import { FLEET_POLICY_KIND } from "../../core/common/fleet-policies.ts";
import { GROUP_OF_KIND } from "../../core/common/kinds.ts";
import { groupOf, type KubeObject } from "../../core/common/kube-object.ts";
import { GATEWAY_GROUP, WAKEGATE_GROUP } from "../../core/common/names.ts";
import { isWithin } from "../../core/common/slips.ts";

export const ROUTE_TEST_KIND = "RouteTest";

/** Wakegate reads every kind of these groups. */
const WHOLE_GROUPS = [GATEWAY_GROUP, WAKEGATE_GROUP];
/** Files for other commands, which lie among manifests. */
const NOT_FOR_CLUSTERS = [FLEET_POLICY_KIND, ROUTE_TEST_KIND];
const MOST_SLIPS_IN_KIND = 2;
const MOST_SLIPS_IN_GROUP = 4;

/** Kubernetes' own groups, where a kind's name is not used a second time. */
const isOfficial = (group: string): boolean => !group.includes(".") || group.endsWith(".k8s.io");

/** For a type that translate does not read: why it looks like a mistake for one that it does. */
export function whyMistyped({ apiVersion, kind }: Pick<KubeObject, "apiVersion" | "kind">): string | undefined {
  const group = groupOf(apiVersion);
  if (group === WAKEGATE_GROUP && NOT_FOR_CLUSTERS.includes(kind)) return undefined;
  const nearest = (slips: number): [string, string] | undefined =>
    [...GROUP_OF_KIND].find(([known]) => isWithin(slips, kind.toLowerCase(), known.toLowerCase()));
  const [meant, home = ""] = nearest(0) ?? nearest(1) ?? nearest(MOST_SLIPS_IN_KIND) ?? [];
  const fault = `${apiVersion} has no kind ${kind}.`;
  if (meant && home === group) return `${fault} Did you mean ${meant}?`;
  const isMisplaced = isOfficial(group) || isWithin(MOST_SLIPS_IN_GROUP, group, home) || WHOLE_GROUPS.includes(group);
  if (meant?.toLowerCase() === kind.toLowerCase() && isMisplaced)
    return `${fault} ${meant} is in ${home ? `the group ${home}` : "v1"}.`;
  return WHOLE_GROUPS.includes(group) ? fault : undefined;
}
