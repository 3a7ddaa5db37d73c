import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { Agent } from "node:http";
import { Agent as TlsAgent } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "node:tls";
import { expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { keyPair, tlsSecret } from "../support/certificates.ts";
import { startServeCommand } from "../support/command.ts";
import { gateway, route } from "../support/passes.ts";
import { sized } from "../support/soak.ts";
import { backend, echoBackend, KUBECONFIG, soon, useCluster, visit } from "./cluster.ts";

const cluster = useCluster();
const { namespace } = cluster;
const CHANGES = sized(40, 500);
const DISTURBANCES = sized(1, 10);
const HOME = "home.example.com";
const LISTENERS = [
  { name: "http", protocol: "HTTP", port: 80 },
  { name: "https", protocol: "HTTPS", port: 443, tls: { certificateRefs: [{ name: "site" }] } },
];

const rotate = async (name) =>
  cluster.apply(tlsSecret("site", await keyPair("*.example.com", { subject: `CN=${name}` }), namespace));

async function subjectAt(address) {
  const socket = connect({ host: address, port: 443, servername: HOME, rejectUnauthorized: false });
  await once(socket, "secureConnect");
  const { CN } = socket.getPeerCertificate().subject;
  socket.destroy();
  return CN;
}

async function rollOut(name, stamp) {
  await cluster.edit("deployments", name, [
    { op: "add", path: "/spec/template/metadata/annotations", value: { stamp } },
  ]);
  await soon(async () => {
    const pods = (await cluster.get("pods")).items.filter(({ metadata }) => metadata.labels.app === name);
    expect(pods.map(({ metadata }) => metadata.annotations?.stamp)).toEqual([stamp]);
  });
}

/** Counts the answers to requests on kept and new connections, with and without TLS, and to WebSocket messages. */
async function startTraffic(address) {
  const tally = {};
  const count = (answer) => Object.assign(tally, { [answer]: (tally[answer] ?? 0) + 1 });
  const tls = { servername: HOME, rejectUnauthorized: false };
  const socket = new WebSocket(`wss://${address}/ws`, {
    ...tls,
    origin: "https://chat.example.com",
    headers: { host: "chat.example.com" },
  });
  await once(socket, "open");
  socket.on("message", () => count("echo")).on("close", () => count("WebSocket closed"));
  const agents = [true, false].flatMap((keepAlive) => [new Agent({ keepAlive }), new TlsAgent({ keepAlive, ...tls })]);
  const steps = [
    ...agents.map((agent) => async () => count(await visit(address, HOME, { agent }).catch(String))),
    () => socket.send("ping"),
  ];
  let isRunning = true;
  const loops = steps.map(async (step) => {
    for (; isRunning; await sleep(20)) await step();
  });
  return async function stop() {
    isRunning = false;
    await Promise.all(loops);
    const seen = { ...tally };
    socket.terminate();
    for (const agent of agents) agent.destroy();
    return seen;
  };
}

test(`${CHANGES} route changes among rotations, backend rollouts and killed workers fail no request`, {
  timeout: 1_800_000,
}, async () => {
  const stateDir = await mkdtemp(join(tmpdir(), "wakegate-traffic-"));
  const start = () => startServeCommand(["--kubeconfig", KUBECONFIG, "--state-dir", stateDir]);
  let serve = await start();
  onTestFinished(() => serve.stop().then(() => rm(stateDir, { recursive: true })));
  await rotate("first");
  await cluster.apply([
    ...backend(namespace, "blue"),
    ...backend(namespace, "green"),
    ...echoBackend(namespace, "chat"),
  ]);
  await cluster.apply([
    gateway(namespace, "gw", { listeners: LISTENERS }),
    route(namespace, "home", "blue"),
    route(namespace, "chat", "chat"),
  ]);
  const address = await cluster.addressOf("gw");
  await Promise.all(["blue", "green", "chat"].map((name) => rollOut(name, "first")));
  await soon(async () => expect(await visit(address, HOME)).toBe("blue"));
  const stop = await startTraffic(address);
  onTestFinished(stop);

  let changes = 0;
  async function change(times) {
    for (const last = changes + times; changes < last; await sleep(300)) {
      const name = ++changes % 3 ? "green" : "blue";
      await cluster.apply(route(namespace, "home", name, { hostnames: [HOME, `change-${changes}.example.com`] }));
    }
  }
  async function killWorker() {
    await sleep(4_000);
    await serve.stop("SIGKILL");
    serve = await start();
  }
  for (let turn = 1; turn <= DISTURBANCES; turn++) {
    await Promise.all([
      change(CHANGES / DISTURBANCES),
      rotate(`turn-${turn}`),
      rollOut(turn % 2 ? "green" : "blue", `turn-${turn}`),
      killWorker(),
    ]);
    await soon(async () => expect(await visit(address, `change-${changes}.example.com`)).toMatch(/^(blue|green)$/));
    await soon(async () => expect(await subjectAt(address)).toBe(`turn-${turn}`));
  }

  const tally = await stop();
  console.log(JSON.stringify(tally));
  expect(Object.keys(tally).sort()).toEqual(["blue", "echo", "green"]);
});
