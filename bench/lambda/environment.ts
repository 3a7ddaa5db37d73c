import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";

/** What `runtime.js` reports of one invocation. */
export interface Invocation {
  result: { batchItemFailures?: unknown[]; statusCode?: number } | undefined;
  wallMs: number;
  cpuMs: number;
  /** Of the whole process, since it started. */
  peakBytes: number;
  /** The JavaScript heap with its buffers, if MEASURE_HEAP is set. */
  peakHeapBytes: number;
  clusterReads: number;
  clusterWrites: number;
}

/** A process that runs one bundled handler. */
export interface Environment extends AsyncDisposable {
  invoke(event: object): Promise<Invocation>;
  output(): string;
}

export function startEnvironment(file: string, env: NodeJS.ProcessEnv, execArgv: string[] = []): Environment {
  const child = fork(join(import.meta.dirname, "runtime.js"), [file], { env, execArgv, silent: true });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream?.on("data", (chunk: Buffer) => {
      output += chunk;
    });
  }
  const closed = once(child, "close");
  return {
    async invoke(event: object): Promise<Invocation> {
      child.send(event);
      const [reply] = await Promise.race([once(child, "message"), closed.then(() => [])]);
      const failed = !reply || reply.result?.batchItemFailures?.length > 0 || /"level":"(?:error|warn)"/.test(output);
      if (failed) throw new Error(`${file} failed: ${output.slice(-2000)}`);
      return reply;
    },
    output: (): string => output,
    async [Symbol.asyncDispose](): Promise<void> {
      child.kill("SIGKILL");
      await closed;
    },
  };
}
