import { type Applied, type PolicyStatus, policySummarySchema } from "../../functions/rollout/schemas.ts";
import { AdminClient } from "../cluster/admin-client.ts";
import type { CommonFlags } from "../cluster/subcommand.ts";
import { exitingAsDiff } from "../terminal/exit.ts";
import { note, print, warn, withProgress } from "../terminal/output.ts";
import { PolicyClient } from "./client.ts";
import { diffFleet, verdictOf } from "./diff.ts";
import { readPolicies } from "./documents.ts";
import { deleted, type Goal, rolledBack, rolledOut } from "./goals.ts";
import { planText, policiesTable, statusText } from "./present.ts";
import { presentFleetDiff } from "./present-diff.ts";
import { awaitAll } from "./wait.ts";

type FileFlags = CommonFlags & { filename: string[] };
type WaitFlags = CommonFlags & { wait?: boolean; timeout?: number };

const open = async (flags: CommonFlags): Promise<PolicyClient> => new PolicyClient(await AdminClient.open(flags));

const textOf = (name: string, status: PolicyStatus | undefined): string =>
  status ? statusText(status) : `${name} is gone, and no cluster holds it.`;

const goalOf = (status: PolicyStatus): Goal => (status.phase === "deleting" ? deleted : rolledOut(status.revision));

export function diff(flags: FileFlags & { concurrency: number; cluster?: string[]; all?: boolean }): Promise<void> {
  return exitingAsDiff(async () => {
    const files = await readPolicies(flags.filename);
    let label = "Planning the waves";
    const onProgress = (answered: number, total: number): void => {
      label = `Asked ${answered} of ${total} clusters`;
    };
    const policies = await withProgress(() => label, diffFleet(await open(flags), files, { ...flags, onProgress }));
    for (const { plan } of policies) for (const warning of plan.warnings) warn(`${plan.name}: ${warning}`);
    const verdict = verdictOf(policies);
    const isFull = Boolean(flags.all || flags.cluster);
    print(flags, { verdict, policies }, presentFleetDiff(policies, { isFull }));
    return verdict;
  });
}

function appliedText({ plan }: Applied): string {
  const { name, revision, isChange } = plan;
  return isChange
    ? `${name}: revision ${revision} is rolling out.\n${planText(plan)}`
    : `${name}: unchanged, at revision ${revision}.`;
}

export async function apply(flags: FileFlags & WaitFlags): Promise<void> {
  const files = await readPolicies(flags.filename);
  const client = await open(flags);
  // A mistake in a later document must not leave the earlier ones applied.
  if (files.length > 1) for (const file of files) await client.plan(file);
  const applied: Applied[] = [];
  for (const file of files) {
    const reply = await client.apply(file).catch((error: unknown) => {
      for (const earlier of applied) note(appliedText(earlier));
      throw error;
    });
    for (const warning of reply.plan.warnings) warn(`${reply.plan.name}: ${warning}`);
    applied.push(reply);
  }
  const started = applied.map(appliedText).join("\n\n");
  if (!flags.wait) return print(flags, applied, started);
  note(started);
  const awaited = applied.map(({ plan, status }) => ({ status, goal: rolledOut(plan.revision) }));
  const outcomes = await awaitAll(client, awaited, flags.timeout);
  const final = applied.map(({ plan }, index) => ({ plan, status: outcomes[index]?.status }));
  print(flags, final, final.flatMap(({ status }) => (status ? statusText(status) : [])).join("\n\n"));
}

/** Prints one policy's status, at once or when it has reached its goal. */
async function conclude(client: PolicyClient, flags: WaitFlags, status: PolicyStatus, goal: Goal): Promise<void> {
  const [last = { status }] = flags.wait ? await awaitAll(client, [{ status, goal }], flags.timeout) : [];
  print(flags, last.status ?? { name: status.name, phase: "deleted" }, textOf(status.name, last.status));
}

export async function status(name: string | undefined, flags: WaitFlags): Promise<void> {
  const client = await open(flags);
  if (name) {
    const found = await client.status(name);
    return conclude(client, flags, found, goalOf(found));
  }
  let policies = await client.list();
  if (flags.wait) {
    const found = await Promise.all(policies.map((policy) => client.status(policy.name)));
    const awaited = found.map((each) => ({ status: each, goal: goalOf(each) }));
    const outcomes = await awaitAll(client, awaited, flags.timeout);
    policies = outcomes.flatMap((outcome) => (outcome.status ? policySummarySchema.parse(outcome.status) : []));
  }
  print(flags, policies, policiesTable(policies));
}

export async function rollBack(name: string, flags: WaitFlags & { revision?: number }): Promise<void> {
  const client = await open(flags);
  const after = await client.rollBack(name, flags.revision);
  await conclude(client, flags, after, rolledBack(after.revision));
}

export async function remove(name: string, flags: WaitFlags): Promise<void> {
  const client = await open(flags);
  await conclude(client, flags, await client.delete(name), deleted);
}
