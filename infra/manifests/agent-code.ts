import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { digest } from "../../core/common/digest.ts";
import type { KubeObject } from "../../core/common/kube-object.ts";
import { AGENT } from "../../core/common/names.ts";
import { agentMetadata } from "./agent-metadata.ts";

/** The compressed program's name beside the package's own code. */
export const PREBUILT = "agent.js.br";
export const CODE_FOLDER = "/wakegate";

/** In base64 this is 240 KiB. `kubectl apply` copies an object into an annotation, which holds 256 KiB. */
const PART_BYTES = 180 * 1024;

let program: Buffer | undefined;

/** The package has it prebuilt. A checkout builds it, in another process because esbuild's plugins are asynchronous. */
function agentProgram(): Buffer {
  const prebuilt = join(import.meta.dirname, PREBUILT);
  program ??= existsSync(prebuilt)
    ? readFileSync(prebuilt)
    : execFileSync(process.execPath, [join(import.meta.dirname, "../../scripts/build-agent.ts")], {
        maxBuffer: Number.POSITIVE_INFINITY,
      });
  return program;
}

/** The program in parts. They are named for the whole, so a pod never mixes those of two releases. */
export function codeConfigMaps(): KubeObject[] {
  const code = agentProgram();
  return Array.from({ length: Math.ceil(code.length / PART_BYTES) }, (_, part) => ({
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: agentMetadata(`${AGENT}-${digest(code, 12)}-${part}`),
    immutable: true,
    binaryData: { [`part-${part}`]: code.subarray(part * PART_BYTES, (part + 1) * PART_BYTES).toString("base64") },
  }));
}

/** Joins the parts and runs them from memory, which takes neither a shell nor a writable folder. */
export function startCommand(parts: number): string[] {
  const script = [
    `const parts = Array.from({ length: ${parts} }, (_, n) => fs.readFileSync("${CODE_FOLDER}/part-" + n));`,
    "const code = zlib.brotliDecompressSync(Buffer.concat(parts)).toString();",
    `vm.compileFunction(code, ["require"], { filename: "${AGENT}.js" })(require);`,
  ];
  return ["node", "--eval", script.join("\n")];
}
