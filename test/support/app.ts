import { startHttpServer } from "../../cli/serve/http-server.ts";
import { createLogger } from "../../cli/terminal/logger.ts";
import { DEFAULT_SETTINGS } from "../../core/common/settings.ts";
import { createApp } from "../../functions/app.ts";
import { startFunctions } from "../../functions/node/entry.ts";
import { prometheusMetrics } from "../../functions/node/prometheus.ts";
import { ADMIN_TOKEN, apiClient, READ_TOKEN } from "./fleet.ts";
import { QUICK } from "./passes.ts";

export const LIMITED = { token: "the-token-of-team-a", selector: "team=a" };

/** The app and a worker, with no schedule, so that a cluster gets only the passes that a test asks for. */
export async function startApp(table, connect) {
  const { services, stop } = startFunctions({
    table,
    connect,
    settings: { ...DEFAULT_SETTINGS, proxyReplicas: 1 },
    timing: QUICK,
    logger: createLogger("silent"),
    metrics: prometheusMetrics().metrics,
    now: Date.now,
  });
  const server = await startHttpServer("127.0.0.1", 0);
  server.serve(createApp({ ...services, tokens: { admin: [ADMIN_TOKEN], read: [READ_TOKEN], scoped: [LIMITED] } }));
  return { url: server.url, api: apiClient(server.url), services, stop: () => server.close().then(stop) };
}
