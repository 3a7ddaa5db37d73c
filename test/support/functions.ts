import { expect, onTestFinished } from "vitest";
import { startServe } from "../../cli/serve/start.ts";
import { createLogger } from "../../cli/terminal/logger.ts";
import { DEFAULT_SETTINGS } from "../../core/common/settings.ts";
import { clusterIdOf } from "../../core/kube/discovery.ts";
import { startAgent } from "../../functions/agent/agent.ts";
import { hashSecret, newSecret } from "../../functions/doorbell/secret.ts";
import { apiClient, fleetEnv } from "./fleet.ts";
import { QUICK } from "./passes.ts";
import { testUplink } from "./uplink.ts";

const QUIET = { settings: DEFAULT_SETTINGS, timing: QUICK, logger: createLogger("silent") };

/** A fleet's `serve` in this process, on a table of `useStore`, with a client of its admin API. */
export async function serveFleet(store, table, options = {}) {
  const stored = { table: table.name, dynamodbEndpoint: store.endpoint() };
  const serving = await startServe({ ...QUIET, ...stored, env: fleetEnv(), ...options });
  return { ...serving, api: apiClient(serving.apiUrl) };
}

/** Registers a cluster with these `fields`, and runs its agent until the test ends. */
export async function addAgent({ api, apiUrl }, connection, fields) {
  const [clusterId, token] = [await clusterIdOf(connection), newSecret()];
  const agent = { clusterId, tokenHash: hashSecret(token), stay: true };
  expect(await api("POST", "/v1/clusters", { ...fields, agent })).toMatchObject({ status: 201 });
  const stopping = new AbortController();
  const { ended } = startAgent({
    context: { ...QUIET, connection, now: Date.now },
    stay: true,
    stop: stopping.signal,
    openUplink: () => testUplink({ url: apiUrl, clusterId, token }),
  });
  onTestFinished(async () => {
    stopping.abort();
    await ended;
  });
}
