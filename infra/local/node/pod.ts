import { mkdir, rm } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import pLimit from "p-limit";
import { messageOf } from "../../../core/common/error-message.ts";
import type { Volume } from "../../../core/delivery/bundle.ts";
import { sleep } from "../../../core/kube/sleep.ts";
import { type Child, startChild } from "../child.ts";
import { randomLoopbackAddress } from "../sockets.ts";
import { invocationOf, passes } from "./container.ts";
import { type Context, ignoreGone, nameOf, type Pod, pathOf } from "./objects.ts";
import { readProjection, writeAtomically } from "./volumes.ts";

export type PodContext = Context & {
  /** Holds a folder for each pod, and `bin` with the programs that the image would have. */
  folder: string;
  /** Edits a volume's files before the pod sees them. */
  adaptVolume: (files: Volume) => Promise<Volume>;
};

/** The kubelet rereads mounted Secrets about this often, and whenever the Pod object changes. */
const VOLUME_PERIOD_MS = 60_000;
/** The load balancer here learns at once that a pod is going. */
const LONGEST_DRAIN_DELAY_SECONDS = 2;
const STARTING_PROBE_MS = 100;
const FAILURE_THRESHOLD = 3;
const FIRST_BACKOFF_MS = 250;
const LONGEST_BACKOFF_MS = 10_000;

/** Keeps one pod's container running as a process, on a loopback address of its own. */
export class RunningPod {
  readonly #context: PodContext;
  readonly #folder: string;
  readonly #address = randomLoopbackAddress();
  readonly #stopping = new AbortController();
  readonly #inTurn = pLimit(1);
  readonly #mounted = new Map<string, Volume>();
  readonly #finished: Promise<void>;
  #pod: Pod;
  #child: Child | undefined;
  #starts = 0;

  constructor(context: PodContext, pod: Pod) {
    this.#context = context;
    this.#pod = pod;
    this.#folder = join(context.folder, pod.metadata.uid);
    this.#finished = this.#keepRunning();
  }

  update(pod: Pod): void {
    const changed = pod.metadata.resourceVersion !== this.#pod.metadata.resourceVersion;
    this.#pod = pod;
    if (changed) this.#refreshVolumes();
  }

  /** May be called again with a shorter grace period. */
  async stop(graceMs: number): Promise<void> {
    this.#stopping.abort();
    await this.#child?.stop(graceMs);
    await this.#finished;
    await this.#inTurn(() => rm(this.#folder, { recursive: true, force: true }));
  }

  async #keepRunning(): Promise<void> {
    const { signal } = this.#stopping;
    const refresher = setInterval(() => this.#refreshVolumes(), VOLUME_PERIOD_MS);
    for (let backoff = FIRST_BACKOFF_MS; !signal.aborted; backoff = Math.min(backoff * 2, LONGEST_BACKOFF_MS)) {
      await this.#runOnce().catch((error: unknown) => this.#complain(error));
      await sleep(backoff, signal).catch(() => undefined);
    }
    clearInterval(refresher);
  }

  async #runOnce(): Promise<void> {
    await this.#inTurn(() => this.#mountVolumes());
    const { command, args, env } = invocationOf(this.#pod.spec.containers[0], this.#folder);
    const PATH = [join(this.#context.folder, "bin"), process.env.PATH].join(delimiter);
    const delay = Math.min(Number(env.DRAIN_DELAY_SECONDS ?? 0), LONGEST_DRAIN_DELAY_SECONDS);
    this.#stopping.signal.throwIfAborted();
    const child = startChild(command, args, {
      cwd: this.#context.folder,
      env: { PATH, ...env, DRAIN_DELAY_SECONDS: String(delay), BIND_ADDRESS: this.#address },
      onLine: (line) => this.#say(line),
    });
    this.#child = child;
    this.#starts++;
    await this.#probeWhileRunning(child);
    await this.#writeStatus(false);
    throw new Error(`the container ${await child.exited}`);
  }

  async #probeWhileRunning(child: Child): Promise<void> {
    const [container] = this.#pod.spec.containers;
    const exited = new AbortController();
    void child.exited.then(() => exited.abort());
    let failures = FAILURE_THRESHOLD;
    let reported: boolean | undefined;
    while (child.running()) {
      failures = (await passes(container.readinessProbe, this.#address)) ? 0 : failures + 1;
      const ready = failures < FAILURE_THRESHOLD;
      if (ready !== reported && (await this.#writeStatus(ready))) reported = ready;
      const wait = ready ? (container.readinessProbe?.periodSeconds ?? 10) * 1000 : STARTING_PROBE_MS;
      await sleep(wait, exited.signal).catch(() => undefined);
    }
  }

  #refreshVolumes(): void {
    // A volume that cannot be refreshed keeps its files, as when its Secret has been deleted.
    if (this.#starts > 0) this.#inTurn(() => this.#mountVolumes()).catch((error: unknown) => this.#complain(error));
  }

  async #mountVolumes(): Promise<void> {
    this.#stopping.signal.throwIfAborted();
    for (const { name, projected } of this.#pod.spec.volumes ?? []) {
      const folder = join(this.#folder, name);
      await mkdir(folder, { recursive: true });
      const secrets = projected?.sources.flatMap(({ secret }) => secret ?? []) ?? [];
      // A pod gets no token here. With one it would fetch its Secret, and pass `adaptVolume` by.
      if (secrets.length === 0) continue;
      const files = await readProjection(this.#context, this.#pod.metadata.namespace, secrets);
      if (isDeepStrictEqual(files, this.#mounted.get(name))) continue;
      await writeAtomically(folder, await this.#context.adaptVolume(files));
      this.#mounted.set(name, files);
    }
  }

  /** Returns whether the status was stored. */
  async #writeStatus(ready: boolean): Promise<boolean> {
    const [{ name, image }] = this.#pod.spec.containers;
    const state = this.#child?.running() ? { running: {} } : { waiting: { reason: "CrashLoopBackOff" } };
    const status = {
      phase: "Running",
      podIP: this.#address,
      podIPs: [{ ip: this.#address }],
      conditions: ["ContainersReady", "Ready"].map((type) => ({ type, status: ready ? "True" : "False" })),
      containerStatuses: [{ name, image, imageID: "", ready, restartCount: this.#starts - 1, state }],
    };
    try {
      await this.#context.cluster.request("PATCH", `${pathOf("pods", this.#pod)}/status`, { status }).catch(ignoreGone);
      return true;
    } catch (error) {
      this.#complain(error);
      return false;
    }
  }

  #complain(error: unknown): void {
    if (!this.#stopping.signal.aborted) this.#say(messageOf(error));
  }

  #say(line: string): void {
    this.#context.report(`Pod ${nameOf(this.#pod)}: ${line}`);
  }
}
