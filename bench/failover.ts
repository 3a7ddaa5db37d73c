import { request } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { PORT } from "./envoy.ts";
import { atMost, type Figure, median, ms } from "./figure.ts";
import { type Backend, type LinkedClusters, startLinkedClusters } from "./linked-clusters.ts";

const ROUNDS = 5;
const GOAL_MS = 5_000;
const SEND_EVERY_MS = 50;
/** Well past the goal, so that a miss shows. */
const OUTAGE_MS = 7_000;
const PATIENCE_MS = 2_000;
/** A request that takes longer has waited at the failed cluster first. */
const DELAYED_MS = 500;

interface Outage {
  name: string;
  /** The cluster that fails. The west falls back on the east, and shares another host with it. */
  of: "west" | "east";
  /** Returns what ends it. */
  begin(clusters: LinkedClusters): () => void;
}

function signal(pid: number | undefined, name: NodeJS.Signals): void {
  if (pid === undefined) throw new Error("a program did not start");
  process.kill(pid, name);
}

function kill(backend: Backend): () => void {
  signal(backend.process()?.pid, "SIGKILL");
  return backend.start;
}

function freeze(pid: number | undefined): () => void {
  signal(pid, "SIGSTOP");
  return () => signal(pid, "SIGCONT");
}

const OUTAGES: Outage[] = [
  { name: "Own backend killed", of: "west", begin: ({ west }) => kill(west) },
  { name: "Own backend hangs", of: "west", begin: ({ west }) => freeze(west.process()?.pid) },
  { name: "Other cluster's backend killed", of: "east", begin: ({ east }) => kill(east) },
  { name: "Other cluster's backend hangs", of: "east", begin: ({ east }) => freeze(east.process()?.pid) },
  { name: "Other cluster's proxy hangs", of: "east", begin: ({ eastProxy }) => freeze(eastProxy) },
];

/** The cluster that answered, if any did. A POST is not repeated once a backend may have seen it. */
function post(address: string, host: string): Promise<string | undefined> {
  return new Promise<string | undefined>((resolve, reject) => {
    const options = { method: "POST", headers: { host }, agent: false, signal: AbortSignal.timeout(PATIENCE_MS) };
    request(`http://${address}:${PORT}`, options, (response) =>
      resolve(text(response).then((body) => (response.statusCode === 200 ? body : undefined))),
    )
      .on("error", reject)
      .end("order");
  }).catch(() => undefined);
}

interface Round {
  /** When the last request that was lost or delayed had been sent. */
  movedMs: number;
  lost: number;
  backMs: number;
}

async function roundsOf({ of, begin }: Outage): Promise<Round[]> {
  await using clusters = await startLinkedClusters();
  const send = (): Promise<string | undefined> =>
    post(clusters.address, of === "west" ? "standby.test" : "shared.test");
  async function untilServing(): Promise<number> {
    const start = performance.now();
    while ((await send()) !== of) {
      if (performance.now() - start > 60_000) throw new Error(`no traffic came to the ${of}`);
      await sleep(SEND_EVERY_MS);
    }
    return performance.now() - start;
  }
  await untilServing();
  const rounds: Round[] = [];
  while (rounds.length < ROUNDS) {
    // Each round begins at another point between two checks.
    await sleep(2_000 + (1_100 * rounds.length) / ROUNDS);
    const end = begin(clusters);
    const start = performance.now();
    const sent: Promise<{ at: number; isLost: boolean; tookMs: number }>[] = [];
    for (let at = 0; at < OUTAGE_MS; at = performance.now() - start) {
      sent.push(send().then((answerer) => ({ at, isLost: !answerer, tookMs: performance.now() - start - at })));
      await sleep(SEND_EVERY_MS);
    }
    const hurt = (await Promise.all(sent)).filter(({ isLost, tookMs }) => isLost || tookMs > DELAYED_MS);
    end();
    const movedMs = Math.max(0, ...hurt.map(({ at }) => at));
    rounds.push({ movedMs, lost: hurt.filter(({ isLost }) => isLost).length, backMs: await untilServing() });
  }
  return rounds;
}

export async function* measure(): AsyncGenerator<Figure> {
  // They mostly wait, so each has its own clusters and all run at once.
  const results = await Promise.all(OUTAGES.map(async (each) => [each.name, await roundsOf(each)] as const));
  for (const [name, rounds] of results) {
    const [moved, back] = [rounds.map(({ movedMs }) => movedMs), rounds.map(({ backMs }) => backMs)];
    yield {
      ...atMost(`${name}: moved after, at worst`, Math.max(...moved), GOAL_MS, ms),
      baseline: `median ${ms(median(moved))}, lost ${median(rounds.map(({ lost }) => lost))}`,
    };
    yield {
      name: "  and back after, at worst",
      measured: ms(Math.max(...back)),
      baseline: `median ${ms(median(back))}`,
    };
  }
}
