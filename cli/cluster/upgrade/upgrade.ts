import { type KubeObject, objectKey } from "../../../core/common/kube-object.ts";
import { MANIFEST_VERSION, UPGRADE_UNDER_WAY } from "../../../core/common/manifest-version.ts";
import { counted } from "../../../core/common/phrases.ts";
import type { Connection } from "../../../core/kube/http.ts";
import type { ClusterInfo, Installation } from "../../../functions/api/schemas.ts";
import { install } from "../../install/install.ts";
import { patchSystemNamespace } from "../../install/namespace.ts";
import { removeInstalled } from "../../install/uninstall.ts";
import { note, warn } from "../../terminal/output.ts";
import type { AdminClient } from "../admin-client.ts";
import type { Visit } from "../walk.ts";
import { type Change, changesOf, type Plan, planUpgrade, withoutDoorbell } from "./plan.ts";
import { awaitNewAgent, awaitRolled, awaitUpgradedPass, isDown, proxiesIn } from "./readiness.ts";

export interface Upgrade {
  api: AdminClient;
  installation: Installation;
  dryRun: boolean;
  /** Nothing if the command does not wait. */
  timeoutSeconds: number | undefined;
  /** Called before the first write. */
  show(cluster: ClusterInfo, plan: Plan): void;
}

export interface Upgraded extends Omit<Visit, "name"> {
  outcome: "upgraded" | "would-upgrade" | "current" | "failed";
  from: number | undefined;
  to: number;
  /** `applied` tells how far a failed upgrade got. */
  changes: (Change & { applied: boolean })[];
  notes: string[];
}

const mark = (admin: Connection, value: string | null): Promise<unknown> =>
  patchSystemNamespace(admin, { annotations: { [UPGRADE_UNDER_WAY]: value } });

async function begin(admin: Connection, { namespace }: Plan, controllerName: string): Promise<string[]> {
  const earlier = namespace.metadata.annotations?.[UPGRADE_UNDER_WAY];
  if (earlier !== undefined) return earlier.split(",").filter(Boolean);
  const down = (await proxiesIn(admin, controllerName)).filter(isDown).map(objectKey);
  await mark(admin, down.join(","));
  return down;
}

async function verify(upgrade: Upgrade, name: string, admin: Connection, down: string[]): Promise<void> {
  const { api, installation, timeoutSeconds: seconds } = upgrade;
  if (seconds === undefined) return;
  const deadline = { at: Date.now() + seconds * 1000, seconds };
  for (const key of down) warn(`${key} had no ready pod before the upgrade, so it is not waited for`);
  await awaitNewAgent(admin, deadline);
  note("  waiting for a pass");
  await awaitUpgradedPass(api, name, deadline);
  const proxies = async (): Promise<KubeObject[]> =>
    (await proxiesIn(admin, installation.controllerName)).filter((proxy) => !down.includes(objectKey(proxy)));
  await awaitRolled(proxies, deadline);
}

/** Throws only while nothing has been changed. */
export async function upgradeCluster(upgrade: Upgrade, cluster: ClusterInfo, admin: Connection): Promise<Upgraded> {
  const plan = await planUpgrade(admin, cluster, upgrade.installation);
  upgrade.show(cluster, plan);
  const { from, notes } = plan;
  const changes = changesOf(plan);
  let applied = 0;
  const result = (outcome: Upgraded["outcome"], message: string): Upgraded => ({
    outcome,
    message,
    from,
    to: MANIFEST_VERSION,
    changes: changes.map((change, at) => ({ ...change, applied: at < applied })),
    notes,
  });
  const isUnderWay = plan.namespace.metadata.annotations?.[UPGRADE_UNDER_WAY] !== undefined;
  if (changes.length === 0 && !isUnderWay) return result("current", `version ${MANIFEST_VERSION}`);
  const summary =
    changes.length > 0
      ? `version ${from ?? "none"} to ${MANIFEST_VERSION}, ${counted(changes.length, "change")}`
      : "only the checks of an earlier run were left";
  if (upgrade.dryRun) return result("would-upgrade", summary);

  try {
    const down = await begin(admin, plan, upgrade.installation.controllerName);
    for (const { manifest } of plan.steps) {
      await install(admin, [manifest]);
      applied++;
    }
    await verify(upgrade, cluster.name, admin, down);
    await removeInstalled(admin, plan.leftovers);
    applied = changes.length;
    await mark(admin, null);
    return result("upgraded", summary);
  } catch (error) {
    const progress = changes.length > 0 ? ` (${applied} of ${counted(changes.length, "change")} applied)` : "";
    return result("failed", withoutDoorbell(error) + progress);
  }
}
