import { type Command, Option } from "commander";
import * as z from "zod";
import { type AgentFleet, FLEET_VARIABLES } from "../../../functions/agent/installation.ts";
import type { Installation } from "../../../functions/api/schemas.ts";
import { newSecret } from "../../../functions/doorbell/secret.ts";
import { isLoopback } from "../../../infra/local/sockets.ts";
import type { AgentOptions } from "../../../infra/manifests/index.ts";
import { httpUrlSchema, isBaseUrl, withoutSlash } from "../../input/urls.ts";
import { readAuthority } from "../../install/certificate.ts";
import { type AgentFlags, addAgentOptions } from "../../options/agent.ts";
import { parsedBy } from "../../options/parsed-by.ts";
import { UsageError } from "../../terminal/errors.ts";

export interface FleetAgentFlags extends AgentFlags {
  fleetUrl?: string | undefined;
  fleetCa?: string | undefined;
  fleetProxy?: string | undefined;
}

export type FleetAgent = AgentOptions & { stay: boolean; fleet: AgentFleet };

/** How the worker signs in and how it is rung, neither of which an agent has. */
const WORKER_FLAGS = [
  "credentials",
  "clientCertificate",
  "clientKey",
  "eksCluster",
  "eksRegion",
  "server",
  "serverCa",
  "tlsServerName",
  "doorbellSecretFile",
];
/** These change only the agent's Secret, so a rotation takes them without --agent. */
const WAY_FLAGS = ["fleetUrl", "fleetCa", "fleetProxy"] as const;
const DETAILS = ["stay", "agentImage", ...WAY_FLAGS] as const;
const SHORTEST_TOKEN = 32;

const proxySchema = z.union([z.literal("none"), httpUrlSchema], "It must be an http or https URL, or `none`.");

export const changesWay = (flags: FleetAgentFlags): boolean => WAY_FLAGS.some((name) => flags[name]);

export function addFleetAgentOptions(command: Command, description: string, { isRotation = false } = {}): Command {
  const conflicts = [...WORKER_FLAGS, ...(isRotation ? ["only", "sealingKey"] : [])];
  command.addOption(new Option("--agent", description).conflicts(conflicts));
  return addAgentOptions(command)
    .option(
      "--fleet-url <url>",
      "where the agent reaches the functions (default: the doorbell's address)",
      parsedBy(httpUrlSchema),
    )
    .option("--fleet-ca <file>", "the CA that the agent trusts there, or `system` (default: the doorbell's)")
    .option("--fleet-proxy <url>", "an HTTP proxy for the agent's calls, or `none`", parsedBy(proxySchema))
    .hook("preAction", () => {
      const flags = command.opts<FleetAgentFlags & { install: boolean }>();
      const firstOf = (names: readonly string[]): Option | undefined =>
        command.options.find(
          (each) => names.includes(each.attributeName()) && command.getOptionValue(each.attributeName()),
        );
      const mayHaveAgent = isRotation && !firstOf(conflicts);
      const stray = !flags.agent && firstOf(mayHaveAgent ? ["stay", "agentImage"] : DETAILS);
      if (stray) throw new UsageError(`${stray.long} goes with --agent`);
      const given = firstOf(DETAILS);
      if (given && !flags.install) throw new UsageError(`${given.long} has no effect with --no-install`);
    });
}

export function refuseWorkerFlags(name: string, flags: object): void {
  if (!Object.entries(flags).some(([flag, value]) => value && WORKER_FLAGS.includes(flag))) return;
  throw new UsageError(`${name} has an agent, and no credential; to hand it to the workers, give --credentials`);
}

function checkedUrl(text: string, source: string): string {
  if (!httpUrlSchema.safeParse(text).success) throw new UsageError(`${source} must be an https URL`);
  const url = new URL(text);
  if (!isBaseUrl(url)) throw new UsageError(`${source} takes no user, query or fragment`);
  if (url.protocol === "http:" && !isLoopback(url.hostname)) {
    throw new UsageError(`the agent would send its token to ${url.host} over plain http; give an https ${source}`);
  }
  return withoutSlash(text);
}

/**
 * An agent with a new token. What the flags leave out stays as it was chosen for the `installed` one. An address or a
 * CA that was the doorbell's is the doorbell's again, since the functions may have moved.
 */
export async function newAgent(
  flags: FleetAgentFlags,
  { doorbell, proxyReplicas }: Installation,
  installed: AgentOptions | undefined,
): Promise<FleetAgent> {
  const { fleet: before, follows = [] } = installed ?? {};
  const url = checkedUrl(flags.fleetUrl ?? (before && !follows.includes("url") ? before : doorbell).url, "--fleet-url");
  const { ca: known } = before?.url === url && !follows.includes("ca") ? before : doorbell;
  const given = flags.fleetCa && flags.fleetCa !== "system" ? await readAuthority(flags.fleetCa) : undefined;
  const ca = flags.fleetCa ? given : known;
  const proxy = flags.fleetProxy ?? before?.proxy;
  return {
    ...installed,
    stay: flags.agent ? Boolean(flags.stay) : Boolean(installed?.stay),
    proxyReplicas,
    image: flags.agentImage ?? installed?.image,
    fleet: { url, token: newSecret(), ca, proxy: proxy === "none" ? undefined : proxy },
    follows: [
      ...(url === withoutSlash(doorbell.url) ? ["url"] : []),
      ...(ca?.trim() === doorbell.ca?.trim() ? ["ca"] : []),
    ],
  };
}

/** With --no-install, whoever applied the manifests chose the token. */
export function appliedAgent(installed: AgentOptions | undefined): FleetAgent {
  if (!installed?.fleet) {
    throw new UsageError(
      "the cluster has no agent, or no Secret wakegate-agent with the agent's labels, a fleet's address and a token; apply them, or drop --no-install",
    );
  }
  checkedUrl(installed.fleet.url, FLEET_VARIABLES.url);
  if (installed.fleet.token.length < SHORTEST_TOKEN) {
    throw new UsageError(`the agent's token needs ${SHORTEST_TOKEN} characters; make one with: openssl rand -hex 32`);
  }
  return { ...installed, stay: Boolean(installed.stay), fleet: installed.fleet };
}
