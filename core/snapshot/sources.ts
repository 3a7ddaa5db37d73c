import { GROUP_VERSIONS, OPTIONAL_KINDS } from "../common/kinds.ts";
import { ownershipLabels } from "../common/names.ts";
import {
  AUTOSCALERS,
  DEPLOYMENTS,
  DISRUPTION_BUDGETS,
  NAMESPACES,
  PODS,
  ROLE_BINDINGS,
  ROLES,
  SECRETS,
  SERVICE_ACCOUNTS,
  SERVICES,
} from "../kube/builtin.ts";
import { discover } from "../kube/discovery.ts";
import type { Connection } from "../kube/http.ts";
import type { Resource } from "../kube/resource.ts";

/** One list that a snapshot is made of. */
export interface Source {
  resource: Resource;
  labelSelector?: string | undefined;
  /** A cluster may have no use for it, and so for the right to list it. */
  isOptional?: boolean;
  /** Its objects are large, so their versions are asked for first where some are known. */
  isBulky?: boolean;
}

export function selectorOf(labels: Record<string, string>): string {
  return Object.entries(labels)
    .map(([label, value]) => `${label}=${value}`)
    .join(",");
}

export function ownedSelector(controllerName: string): string {
  return selectorOf(ownershipLabels(controllerName));
}

export function builtinSources(controllerName: string): Source[] {
  const ours = ownedSelector(controllerName);
  return [
    { resource: NAMESPACES },
    { resource: SERVICES },
    { resource: DEPLOYMENTS, labelSelector: ours },
    { resource: SECRETS, labelSelector: ours, isBulky: true },
    // Nothing is deleted for their absence, and none is created over one that exists.
    ...[AUTOSCALERS, DISRUPTION_BUDGETS, SERVICE_ACCOUNTS, ROLES, ROLE_BINDINGS].map((resource) => ({
      resource,
      labelSelector: ours,
      isOptional: true,
    })),
    { resource: PODS, labelSelector: ours },
  ];
}

/** Each kind at its best version. Older versions are asked for only if the newest lacks a kind. */
export async function discoverKinds(
  connection: Connection,
  group: string,
  versions: string[],
  kinds: string[],
): Promise<Resource[]> {
  const servedAt = async (some: string[]): Promise<Resource[]> =>
    (await Promise.all(some.map((version) => discover(connection, `${group}/${version}`)))).flat();
  const pick = (served: Resource[]): Resource[] =>
    kinds.flatMap((kind) => served.find((resource) => resource.kind === kind) ?? []);
  const newest = pick(await servedAt(versions.slice(0, 1)));
  return newest.length === kinds.length ? newest : pick([...newest, ...(await servedAt(versions.slice(1)))]);
}

/** The optional kinds that the cluster serves. A missing CRD is an empty list. */
export async function discoverSources(connection: Connection): Promise<Source[]> {
  const groups = Object.entries(GROUP_VERSIONS).map(([group, versions]) => {
    const kinds = OPTIONAL_KINDS.filter((optional) => optional.group === group).map(({ kind }) => kind);
    return discoverKinds(connection, group, versions, kinds);
  });
  return (await Promise.all(groups)).flat().map((resource) => ({ resource, isOptional: true }));
}
