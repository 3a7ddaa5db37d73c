import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { GATEWAY_GROUP } from "../core/common/names.ts";
import { startChild } from "../infra/local/child.ts";
import { startLab } from "../scripts/lab.ts";
import { atMost, type Figure, ms, within } from "./figure.ts";
import type { Findings } from "./probe-scenarios.ts";

const ROOT = join(import.meta.dirname, "..");
const TRAEFIK = { address: "127.0.0.1", port: "8000" };

/** `controller` is a shell command that runs beside the probe. Each gets a new cluster, so none pays for what another left. */
async function probe(controller: string, flags: string[]): Promise<Findings> {
  await using lab = await startLab();
  if (!lab) throw new Error("set WAKEGATE_LAB to the lab's folder");
  const child = startChild(lab.command, ["run", "sh", "-c", controller], { cwd: ROOT, env: process.env });
  const program = [process.execPath, join(ROOT, "bench/probe.ts"), "--image", "lab.local/busybox:1"];
  const { stdout } = await promisify(execFile)(lab.command, ["run", ...program, ...flags]).finally(() => child.stop());
  console.error(stdout.trim());
  return JSON.parse(stdout);
}

function probeWakegate(routes: number, nodeFlags = ""): Promise<Findings> {
  const serve = `exec '${process.execPath}' ${nodeFlags} cli/bin.js serve --kubeconfig "$KUBECONFIG"`;
  return probe(serve, ["--routes", String(routes)]);
}

/** At its fastest: without throttling, and outside a pod. */
function probeTraefik(): Promise<Findings> {
  const gatewayClass = {
    apiVersion: `${GATEWAY_GROUP}/v1`,
    kind: "GatewayClass",
    metadata: { name: "traefik" },
    spec: { controllerName: "traefik.io/gateway-controller" },
  };
  const flags = [
    "--global.checkNewVersion=false --global.sendAnonymousUsage=false",
    "--providers.kubernetesGateway --providers.providersThrottleDuration=0",
    `--entryPoints.probe.address=${TRAEFIK.address}:${TRAEFIK.port}`,
  ];
  const command = `echo '${JSON.stringify(gatewayClass)}' | kubectl apply -f - && exec traefik ${flags.join(" ")}`;
  return probe(command, ["--class", "traefik", "--address", TRAEFIK.address, "--port", TRAEFIK.port]);
}

function failuresOf({ awake, fromSleep, backToBack, underTraffic }: Findings): number {
  return awake.failed + fromSleep.failed + backToBack.failed + underTraffic.failed;
}

export async function* measure(): AsyncGenerator<Figure> {
  const peer = await probeTraefik();
  const own = await probeWakegate(1_000);
  const { createdMs, servedMs, statusMs } = own.atOnce;
  yield within("Creating 1,000 routes at once", createdMs, ["Traefik", peer.atOnce.createdMs], 2);
  yield within("All served", servedMs, ["creating them", createdMs], 1.25);
  yield {
    name: "The same",
    measured: `${(peer.atOnce.servedMs / servedMs).toFixed(1)} times faster`,
    baseline: `Traefik: ${ms(peer.atOnce.servedMs)}`,
    goal: { text: "≥ 15", holds: peer.atOnce.servedMs >= 15 * servedMs },
  };
  yield within("All with status", statusMs, ["creating them", createdMs], 1.5);
  yield within("One new route among 1,000, awake", own.awake.medianMs, ["Traefik", peer.awake.medianMs], 0.6);
  yield within("New routes back to back", own.backToBack.medianMs, ["Traefik", peer.backToBack.medianMs], 0.6);
  const asleep: [string, number] = ["Traefik", peer.fromSleep.medianMs];
  yield within("One new route, from sleep", own.fromSleep.medianMs, asleep, 1.5);
  const cold = await probeWakegate(1_000, "--import ./bench/forget-all.js");
  yield within("The same, with nothing kept between passes", cold.fromSleep.medianMs, asleep, 3);
  const failures = failuresOf(own) + failuresOf(cold);
  yield { ...atMost("Failed requests, 1,000 routes", failures, 0), baseline: `Traefik: ${failuresOf(peer)}` };

  const large = await probeWakegate(5_000);
  yield atMost("Failed requests, 5,000 routes", failuresOf(large), 0);
  yield within("5,000 routes created at once, all served", large.atOnce.servedMs, [
    "creating them",
    large.atOnce.createdMs,
  ]);
  yield within("One new route among 5,000, awake", large.awake.medianMs, ["among 1,000", own.awake.medianMs]);
  yield within("The same, from sleep", large.fromSleep.medianMs, ["among 1,000", own.fromSleep.medianMs]);
}
