import { firstNames } from "../../common/problem.ts";
import { describeError, hasStatus } from "../../kube/errors.ts";
import { AREAS, type Area, type Check, type Diagnosis } from "./schema.ts";

export const UPGRADE = "Run `wakegate cluster upgrade NAME --kubeconfig FILE`";
export const REINSTALL = `${UPGRADE}, or apply the output of \`wakegate manifests --kubeconfig FILE\`.`;
export const AS_ADMINISTRATOR = "Run `wakegate doctor --kubeconfig FILE` as an administrator of the cluster.";

const MOST_NAMED = 8;

type Finding = (message: string, fix: string) => Check;

/** The constructors of one area's checks. None but `ok` can be made without its fix. */
export function checksOf(
  area: Area,
): { ok(message: string): Check } & Record<"warning" | "failed" | "unknown", Finding> {
  return {
    ok: (message) => ({ area, status: "ok", message }),
    warning: (message, fix) => ({ area, status: "warning", message, fix }),
    failed: (message, fix) => ({ area, status: "failed", message, fix }),
    unknown: (message, fix) => ({ area, status: "unknown", message, fix }),
  };
}

/** A check that is refused, or breaks, says so and stops no other. */
export function attempt(area: Area, what: string, work: Promise<Check[]>): Promise<Check[]> {
  const { unknown, failed } = checksOf(area);
  return work.catch((error: unknown) => [
    hasStatus(error, 403)
      ? unknown(`These credentials may not read ${what}.`, AS_ADMINISTRATOR)
      : failed(`Cannot check ${what}: ${describeError(error)}`, "Check the API server's health, and run this again."),
  ]);
}

export function listed(names: readonly string[]): string {
  return firstNames(names, MOST_NAMED);
}

export function diagnosisOf(checks: readonly Check[]): Diagnosis {
  return {
    healthy: checks.every(({ status }) => status !== "failed"),
    checks: checks.toSorted((a, b) => AREAS.indexOf(a.area) - AREAS.indexOf(b.area)),
  };
}

/** For the areas that need the cluster, when it cannot be asked. */
export function unreached(fix: string): Check[] {
  return (["crds", "rbac", "doorbell", "proxies", "certificates"] as const).map((area) =>
    checksOf(area).unknown("Not checked in the cluster, which could not be asked.", fix),
  );
}
