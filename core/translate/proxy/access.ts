import { accountOf, unfinishedRoll } from "../../common/deployments.ts";
import { type KubeObject, objectKey, refKey } from "../../common/kube-object.ts";
import { ACCESS_KINDS, isOwned, PROXY_ACCOUNT_PREFIX, RBAC_GROUP } from "../../common/names.ts";
import type { Placement } from "../../common/placement.ts";
import type { AccountPlan, ProxyPlan } from "../model/proxies.ts";
import type { RefusedWrite } from "../model/snapshot.ts";
import type { Profile } from "../profile/schema.ts";
import { type OwnObjects, SECRET_ROLES } from "../snapshot/own-objects.ts";
import { ownedBy, podSelector } from "./metadata.ts";

/** The write policy goes by this name, so a proxy whose name is taken gets no other. */
export function planAccount(
  { id, namespace }: Placement,
  ours: OwnObjects,
  controllerName: string,
  refusals: readonly RefusedWrite[],
): AccountPlan {
  const name = PROXY_ACCOUNT_PREFIX + id;
  const keyOf = (kind: string): string => refKey({ kind, namespace, name });
  const holders = ACCESS_KINDS.flatMap((kind) => ours.holderOf(keyOf(kind)) ?? []);
  const live = holders.filter((object) => isOwned(object, controllerName));
  const exists = live.some(({ kind }) => kind === "ServiceAccount");
  return {
    name,
    live,
    taken: holders.flatMap((object) => (live.includes(object) ? [] : object.kind)),
    isRefused: !exists && refusals.some(({ object }) => object === keyOf("ServiceAccount")),
  };
}

const mayList = ({ unlisted }: ProxyPlan): boolean => !ACCESS_KINDS.some((kind) => unlisted.includes(kind));

const runsAsAccount = ({ live, account }: ProxyPlan): boolean => accountOf(live.get("deployment")) === account.name;

/** The first manifests' policy refuses to give pods an account, and one that an administrator gave them stays. */
function wantsAccount({ installedVersion, live, account }: ProxyPlan, { watchSecret = true }: Profile): boolean {
  const given = accountOf(live.get("deployment"));
  const mayHave = given === undefined ? installedVersion !== 1 : given === account.name;
  return watchSecret && mayHave && !account.taken.includes("ServiceAccount");
}

/** Without its role a pod follows its volume, but without its account it cannot be made. So only that counts here. */
export function watchesSecret(plan: ProxyPlan, profile: Profile): boolean {
  return wantsAccount(plan, profile) && !plan.account.isRefused && (mayList(plan) || runsAsAccount(plan));
}

/** A service account that can get and watch the Secrets that the proxy's pods have mounted, and nothing else. */
export function renderAccess(plan: ProxyPlan, profile: Profile): KubeObject[] {
  if (!wantsAccount(plan, profile) || !mayList(plan)) return [];
  const { name, taken } = plan.account;
  const { namespace } = plan;
  // None of the Gateway's labels and annotations, which could give the account a cloud's identity.
  const metadata = ownedBy(plan.sole, { name, namespace, labels: podSelector(plan) });
  const account = { apiVersion: "v1", kind: "ServiceAccount", metadata, automountServiceAccountToken: false };
  const rbac = { apiVersion: `${RBAC_GROUP}/v1`, metadata };
  const resourceNames = SECRET_ROLES.map(plan.nameOf);
  const rules = [{ apiGroups: [""], resources: ["secrets"], resourceNames, verbs: ["get", "watch"] }];
  const roleRef = { apiGroup: RBAC_GROUP, kind: "Role", name };
  const binding = { ...rbac, kind: "RoleBinding", roleRef, subjects: [{ kind: "ServiceAccount", name, namespace }] };
  // Somebody else's role is never bound.
  if (taken.includes("Role")) return [account];
  return [account, { ...rbac, kind: "Role", rules }, ...(taken.includes("RoleBinding") ? [] : [binding])];
}

/** The keys of an account that is no longer wanted, for as long as there may be pods that run as it. */
export function accessInUse(plan: ProxyPlan): string[] {
  const deployment = plan.live.get("deployment");
  const isInUse = deployment && (runsAsAccount(plan) || unfinishedRoll(deployment));
  return isInUse ? plan.account.live.map(objectKey) : [];
}
