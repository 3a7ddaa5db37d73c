// Records what today's code stores, in a new folder of fixtures: node test/stored/record.ts NAME
import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { openEmbeddedStore } from "../../cli/options/store.ts";
import { startServe } from "../../cli/serve/start.ts";
import { createLogger } from "../../cli/terminal/logger.ts";
import { DEFAULT_SETTINGS } from "../../core/common/settings.ts";
import { poll } from "../../infra/local/poll.ts";
import { apiClient, fleetEnv, startMember } from "../support/fleet.ts";
import { pathTo, route } from "../support/passes.ts";
import { itemsOf } from "../support/store.ts";
import { FIXTURE_KEY, FIXTURES } from "./fixture.ts";

const folder = join(FIXTURES, process.argv[2]);
const stateDir = join(folder, "state");
const save = (name, value) => writeFile(join(folder, name), `${JSON.stringify(value, null, 2)}\n`);
await mkdir(folder);

const member = await startMember();
try {
  await member.apply(route("shop", "home"));
  const serve = await startServe({
    stateDir,
    env: fleetEnv(FIXTURE_KEY),
    settings: DEFAULT_SETTINGS,
    logger: createLogger("warn"),
  });
  const api = apiClient(serve.apiUrl);
  await api("POST", "/v1/clusters", {
    name: "east",
    kubeconfig: member.kubeconfig(),
    group: "shops",
    labels: { region: "east" },
  });
  const passAfter = (time) =>
    poll(
      "a pass",
      async () => {
        const { lastSuccessAt = 0, running } = await api.statusOf("east");
        if (new Date(lastSuccessAt) <= time || running) throw new Error("it has not ended");
      },
      AbortSignal.timeout(60_000),
    );
  await passAfter(0);
  // A second revision, so that the history has two to compare.
  await member.apply(route("shop", "home", "web", { hostnames: ["home.example.com", "www.example.com"] }));
  const changedAt = Date.now();
  await api("POST", "/v1/clusters/east/resync");
  await passAfter(changedAt);
  await serve.stop();
  const {
    metadata: { name, namespace, labels, annotations },
    data,
  } = await member.request("GET", pathTo("secrets", "shop", "gw-wakegate"));
  await save("proxy-secret.json", {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name, namespace, labels, annotations },
    data,
  });
} finally {
  await member.stop();
}

const { table, close } = await openEmbeddedStore(stateDir);
const items = await itemsOf(table);
await close();
const inBase64 = (item) =>
  Object.fromEntries(
    Object.entries(item).map(([name, value]) => [
      name,
      value.B ? { B: Buffer.from(value.B).toString("base64") } : value,
    ]),
  );
await save("table.json", items.map(inBase64));
for (const log of ["LOG", "LOG.old", "LOCK"]) await rm(join(stateDir, "store", log), { force: true });
