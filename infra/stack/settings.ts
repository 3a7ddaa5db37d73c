import * as z from "zod";
import { type Environment, setting, translateSettingsFrom } from "../../functions/services/environment.ts";
import { loggerFrom } from "../../functions/services/json-logger.ts";

const SHAPES = ["aws", "edge", "edge-front"] as const;
/** What an SQS event source and a Cloudflare queue's consumer take. */
const CONCURRENCY = { lambda: { least: 2, most: 1000 }, edge: { least: 1, most: 250 } };
const PASSED_ON = ["WAKEGATE_CONTROLLER_NAME", "WAKEGATE_PROXY_IMAGE", "WAKEGATE_PROXY_REPLICAS", "WAKEGATE_LOG_LEVEL"];

export interface Vpc {
  privateSubnets: string[];
  securityGroups: string[];
}

export interface DeploySettings {
  shape: (typeof SHAPES)[number];
  vpc: Vpc | undefined;
  alarmEmail: string | undefined;
  /** The most jobs that run at once. */
  workerConcurrency: number | undefined;
  /** A table to use instead of a new one. */
  existingTable: string | undefined;
  /** Variables that every function gets as they are. */
  passedOn: Record<string, string>;
}

function ids(prefix: string): z.ZodType<string[] | undefined> {
  const id = z.string().regex(new RegExp(`^${prefix}-[0-9a-f]+$`), `Give ids such as ${prefix}-0a1b2c3d.`);
  return z
    .string()
    .transform((text) => text.split(/[\s,]+/).filter(Boolean))
    .pipe(z.array(id).min(1))
    .optional();
}

function vpcFrom(env: Environment): Vpc | undefined {
  const privateSubnets = setting(env, "WAKEGATE_VPC_SUBNETS", ids("subnet"));
  const securityGroups = setting(env, "WAKEGATE_VPC_SECURITY_GROUPS", ids("sg"));
  if (privateSubnets && securityGroups) return { privateSubnets, securityGroups };
  if (!privateSubnets && !securityGroups) return undefined;
  throw new Error("Set both WAKEGATE_VPC_SUBNETS and WAKEGATE_VPC_SECURITY_GROUPS, or neither");
}

/** Checks the functions' settings too, so that a bad one stops the deploy instead of every function. */
export function deploySettingsFrom(env: Environment): DeploySettings {
  translateSettingsFrom(env);
  loggerFrom(env, () => {});
  const shape = setting(env, "WAKEGATE_SHAPE", z.enum(SHAPES).default("aws"));
  const vpc = vpcFrom(env);
  const alarmEmail = setting(env, "WAKEGATE_ALARM_EMAIL", z.email().optional());
  if (shape === "edge" && vpc) throw new Error("The edge shape has no Lambda to put in a VPC; use edge-front");
  if (shape === "edge" && alarmEmail) throw new Error("The edge shape has no alarms to email; use edge-front");
  const { least, most } = CONCURRENCY[shape === "edge" ? "edge" : "lambda"];
  const range = `Give a whole number from ${least} to ${most}.`;
  const cap = z.coerce.number(range).int(range).min(least, range).max(most, range);
  const workerConcurrency = setting(env, "WAKEGATE_WORKER_CONCURRENCY", cap.optional());
  const tableName = z.string().regex(/^[-\w.]{3,255}$/, "Give the table's name, not its ARN.");
  const existingTable = setting(env, "WAKEGATE_EXISTING_TABLE", tableName.optional());
  const passedOn = Object.fromEntries(PASSED_ON.filter((name) => env[name]).map((name) => [name, String(env[name])]));
  return { shape, vpc, alarmEmail, workerConcurrency, existingTable, passedOn };
}
