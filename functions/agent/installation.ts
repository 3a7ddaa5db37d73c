// What the agent's manifests and the running agent agree on.

import { AGENT } from "../../core/common/names.ts";

/** The Secrets in which the agent keeps what must outlast a run. */
export const AGENT_MEMORIES = { lastApplied: `${AGENT}-state`, uplink: `${AGENT}-uplink` };
export const AGENT_LABELS = { "app.kubernetes.io/component": "agent" };

export const HEALTH_PORT = 8081;
/** How long Kubernetes lets one run of the CronJob last. */
export const RUN_DEADLINE_SECONDS = 300;

/** How an agent reaches its fleet. */
export interface AgentFleet {
  /** The admin API's address. */
  url: string;
  /** Good for this one cluster. */
  token: string;
  /** PEM certificates to trust in place of the system's roots. */
  ca?: string | undefined;
  /** The URL of an HTTP proxy for the calls to the fleet. */
  proxy?: string | undefined;
}

/** The variable for each field. These are also the keys of the agent's Secret. */
export const FLEET_VARIABLES = {
  url: "WAKEGATE_FLEET_URL",
  token: "WAKEGATE_FLEET_TOKEN",
  ca: "WAKEGATE_FLEET_CA",
  proxy: "HTTPS_PROXY",
} as const satisfies Record<keyof AgentFleet, string>;

/** Nothing if the variables name no fleet. */
export function fleetOf(variables: Record<string, string | undefined>): AgentFleet | undefined {
  const [url, token, ca, proxy] = Object.values(FLEET_VARIABLES).map((name) => variables[name]?.trim());
  if (url && token) return { url, token, ...(ca && { ca: `${ca}\n` }), ...(proxy && { proxy }) };
  if (url || token) throw new Error(`a fleet needs both ${FLEET_VARIABLES.url} and ${FLEET_VARIABLES.token}`);
  return undefined;
}
