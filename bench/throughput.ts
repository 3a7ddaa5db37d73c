import { randomLoopbackAddress } from "../infra/local/sockets.ts";
import { minimal, socket, startEnvoy, wakegateProxy } from "./envoy.ts";
import { type Figure, median } from "./figure.ts";

const ROUNDS = 9;
const POST = { method: "POST", body: JSON.stringify({ text: "a".repeat(200) }) } as const;

function minimalProxy(address: string, backend: string): Record<string, string> {
  const endpoints = [{ lb_endpoints: [{ endpoint: { address: socket(backend) } }] }];
  const cluster = { name: "web", load_assignment: { cluster_name: "web", endpoints } };
  return minimal(address, { route: { cluster: "web" } }, [cluster]);
}

export async function* measure(): AsyncGenerator<Figure> {
  const [backend, plain, ours] = [randomLoopbackAddress(), randomLoopbackAddress(), randomLoopbackAddress()];
  await using _backend = await startEnvoy(backend, minimal(backend, { direct_response: { status: 200 } }));
  await using baseline = await startEnvoy(plain, minimalProxy(plain, backend));
  await using wakegate = await startEnvoy(ours, wakegateProxy(ours, backend));
  const gets = [];
  const posts = [];
  for (let round = 0; round < ROUNDS; round++) gets.push({ base: await baseline.load(), own: await wakegate.load() });
  for (let round = 0; round < ROUNDS; round++)
    posts.push({ base: await baseline.load(POST), own: await wakegate.load(POST) });

  for (const [rounds, field, name] of [
    [gets, "perSecond", "Requests a second through the proxy, 1,000 routes"],
    [gets, "perCpuSecond", "Requests for each second of the proxy's CPU time"],
    [posts, "perCpuSecond", "The same for POSTs with a small body"],
  ] as const) {
    const ratio = median(rounds.map(({ base, own }) => own[field] / base[field]));
    yield {
      name,
      measured: `${Math.round(median(rounds.map(({ own }) => own[field])))}, ${ratio.toFixed(2)}×`,
      baseline: `a minimal Envoy: ${Math.round(median(rounds.map(({ base }) => base[field])))}`,
      ...(field === "perSecond" && { goal: { text: "≥ 0.9×", holds: ratio >= 0.9 } }),
    };
  }
}
