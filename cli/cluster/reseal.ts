import type { ResealPage } from "../../functions/api/schemas.ts";
import { print, warn } from "../terminal/output.ts";
import { AdminClient } from "./admin-client.ts";
import type { CommonFlags } from "./subcommand.ts";

async function resealAll(api: AdminClient): Promise<Omit<ResealPage, "next">> {
  const all: Omit<ResealPage, "next"> = { resealed: [], failed: [] };
  for await (const { resealed, failed } of api.reseal()) {
    all.resealed.push(...resealed);
    all.failed.push(...failed);
  }
  return all;
}

/** Seals every stored credential with the newest key. If one cannot be, the command exits with 1. */
export async function reseal(flags: CommonFlags): Promise<void> {
  const result = await resealAll(await AdminClient.open(flags));
  for (const { name, error } of result.failed) warn(`${name}: ${error}`);
  const isDone = result.failed.length === 0;
  const advice = isDone ? "No cluster's credential needs an older key." : "Keep the older keys.";
  print(flags, result, `${result.resealed.length} resealed, ${result.failed.length} failed. ${advice}`);
  if (!isDone) process.exitCode = 1;
}
