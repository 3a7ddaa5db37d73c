import type { OpenAPIHono } from "@hono/zod-openapi";
import { HTTPException } from "hono/http-exception";
import { compareText } from "../../core/common/collections.ts";
import type { PolicyRevision } from "../../core/common/fleet-policies.ts";
import type { FleetDiff, FleetDiffQuestion } from "../../core/inspect/diff/schema.ts";
import { describeError } from "../../core/kube/errors.ts";
import { deleteRevision, putRevision, putRollout, type Rollout } from "../../core/store/rollouts.ts";
import { applied, DecisionError, deleted, rolledBack, type Situation } from "../rollout/decisions.ts";
import { type FleetPolicy, MAX_POLICIES } from "../rollout/document.ts";
import { type FleetState, inForce, membersOf } from "../rollout/members.ts";
import { type Applied, type Plan, type PolicyStatus, policySummarySchema } from "../rollout/schemas.ts";
import { planOf, statusOf } from "../rollout/status.ts";
import { readFleet } from "../rollout/step.ts";
import { firstSteps } from "../rollout/ticks.ts";
import type { ApiServices } from "../services/services.ts";
import { checkRegexes } from "./check-files.ts";
import * as routes from "./fleet-policy-routes.ts";
import { inquire } from "./inquire.ts";
import { clusterNamed } from "./registry.ts";

function situationIn(fleet: FleetState, name: string, now: number): Situation {
  return { name, rollout: fleet.rollouts.find((each) => each.name === name), members: membersOf(fleet, name), now };
}

function found(situation: Situation): PolicyStatus {
  const status = statusOf(situation);
  if (!status) throw new HTTPException(404, { message: `no fleet policy is named ${situation.name}` });
  return status;
}

async function checkDocument({ metadata, spec }: FleetPolicy, name = metadata.name): Promise<void> {
  if (metadata.name !== name) {
    throw new HTTPException(400, { message: `the document is named ${metadata.name}, and the path says ${name}` });
  }
  checkRegexes([spec]);
  // Loaded on first use, since no other route needs translate.
  const { checkRevision } = await import("../../core/translate/index.ts");
  const mistakes = checkRevision(spec);
  if (mistakes.length > 0) throw new HTTPException(400, { message: mistakes.join("; ") });
}

function revisionOf({ metadata, spec }: FleetPolicy, revision: number, id: string): PolicyRevision {
  return { name: metadata.name, revision, id, profile: spec.profile, defaults: spec.defaults, enforced: spec.enforced };
}

/** The policy as it stands, if the fleet has room for it. */
async function situationToApply(services: ApiServices, name: string): Promise<Situation> {
  const fleet = await readFleet(services);
  // One that is being deleted is still held, but must not keep its place for as long as a cluster is down.
  const live = fleet.rollouts.filter(({ phase }) => phase !== "deleting");
  // Applies at once can pass the limit together, and those policies must still take changes.
  if (live.length >= MAX_POLICIES && !live.some((each) => each.name === name)) {
    throw new HTTPException(409, { message: `a fleet has at most ${MAX_POLICIES} policies; merge or delete some` });
  }
  return situationIn(fleet, name, services.now());
}

/** The decision is stored by now. If these jobs are lost, the schedule moves the rollout on. */
async function hurry({ queue, logger }: ApiServices): Promise<void> {
  await queue.send(firstSteps()).catch((error: unknown) => {
    logger.warn({ error: describeError(error) }, "could not queue a rollout's step");
  });
}

/** False if another writer came between. It may still have been stored, if the SDK had to repeat the write. */
async function store(services: ApiServices, before: Rollout | undefined, rollout: Rollout): Promise<boolean> {
  if (!(await putRollout(services.table, rollout))) return false;
  await hurry(services);
  const dropped = before?.history.filter((old) => !rollout.history.some((kept) => kept.id === old.id));
  for (const { id } of dropped ?? []) await deleteRevision(services.table, rollout.name, id);
  return true;
}

/** Plans again, under the same id, if a worker or another administrator came between. */
async function apply(services: ApiServices, policy: FleetPolicy): Promise<Applied> {
  const { table } = services;
  const { name } = policy.metadata;
  const id = crypto.randomUUID();
  let tried: Plan | undefined;
  for (;;) {
    const situation = await situationToApply(services, name);
    if (tried && situation.rollout?.history.some((entry) => entry.id === id)) {
      return { plan: tried, status: found(situation) };
    }
    const rollout = applied(situation, policy, id);
    const plan = planOf(situation, rollout);
    const reply = { plan, status: found({ ...situation, rollout }) };
    if (!plan.isChange) {
      if (tried) await deleteRevision(table, name, id);
      return reply;
    }
    await putRevision(table, revisionOf(policy, plan.revision, id));
    if (await store(services, situation.rollout, rollout)) return reply;
    tried = plan;
  }
}

/** Decides again if a worker or another administrator came between. */
async function decide(
  services: ApiServices,
  name: string,
  decision: (situation: Situation) => Rollout,
): Promise<PolicyStatus> {
  try {
    for (;;) {
      const situation = situationIn(await readFleet(services), name, services.now());
      found(situation);
      const rollout = decision(situation);
      if (await store(services, situation.rollout, rollout)) return found({ ...situation, rollout });
    }
  } catch (error) {
    throw error instanceof DecisionError ? new HTTPException(409, { message: error.message }) : error;
  }
}

/** Deciding again must not take back another revision, as it would when two people answer one alarm. */
function rollBack(services: ApiServices, name: string, only: number | undefined): Promise<PolicyStatus> {
  let meant = only;
  return decide(services, name, (situation) => {
    const next = rolledBack(situation, meant);
    meant ??= situation.rollout && inForce(situation.rollout)?.revision;
    return next;
  });
}

export function addFleetPolicyRoutes(api: OpenAPIHono, services: ApiServices): void {
  api.openapi(routes.listPolicies, async (c) => {
    const fleet = await readFleet(services);
    const named = [...fleet.rollouts, ...[...fleet.standings.values()].flatMap(({ policies }) => policies)];
    const names = [...new Set(named.map(({ name }) => name))].sort(compareText);
    const statuses = names.flatMap((name) => statusOf(situationIn(fleet, name, services.now())) ?? []);
    return c.json({ policies: statuses.map((status) => policySummarySchema.parse(status)) }, 200);
  });
  api.openapi(routes.getPolicy, async (c) => {
    return c.json(found(situationIn(await readFleet(services), c.req.valid("param").name, services.now())), 200);
  });
  api.openapi(routes.applyPolicy, async (c) => {
    await checkDocument(c.req.valid("json"), c.req.valid("param").name);
    return c.json(await apply(services, c.req.valid("json")), 200);
  });
  api.openapi(routes.planPolicy, async (c) => {
    const [policy, { name }] = [c.req.valid("json"), c.req.valid("param")];
    await checkDocument(policy, name);
    const situation = await situationToApply(services, name);
    return c.json(planOf(situation, applied(situation, policy, "")), 200);
  });
  api.openapi(routes.rollBackPolicy, async (c) => {
    return c.json(await rollBack(services, c.req.valid("param").name, c.req.valid("query").revision), 200);
  });
  api.openapi(routes.deletePolicy, async (c) =>
    c.json(await decide(services, c.req.valid("param").name, deleted), 202),
  );
  api.openapi(routes.fleetDiff, async (c) => {
    const cluster = await clusterNamed(services, c.req.valid("param").name);
    const { policy, remove = "" } = c.req.valid("json");
    if (policy) await checkDocument(policy);
    const question: FleetDiffQuestion = policy ? { policy: revisionOf(policy, 0, crypto.randomUUID()) } : { remove };
    return c.json(await inquire<FleetDiff>(services, cluster, "fleet-diff", question), 200);
  });
}
