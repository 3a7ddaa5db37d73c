// Runs the official Gateway API suite against `wakegate serve` on the cluster that KUBECONFIG names.
// Arguments go to the suite, and override the defaults below.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { connect } from "../cli/options/connect.ts";
import { GATEWAY_GROUP } from "../core/common/names.ts";
import { send } from "../core/kube/http.ts";
import { poll } from "../infra/local/poll.ts";
import { cacheFolder } from "../infra/programs/cache.ts";
import { NEWEST_RELEASE } from "../infra/programs/gateway-api-crds.ts";
import manifest from "../package.json" with { type: "json" };
import { run } from "./run.ts";

const MODULE = "sigs.k8s.io/gateway-api/conformance";
const PROFILES = ["HTTP", "GRPC", "TLS", "TCP", "UDP"].map((name) => `GATEWAY-${name}`).join(",");
const DEFAULTS = [
  ...["-test.run", "^TestConformance$", "-test.v", "-test.timeout", "80m"],
  ...["--gateway-class", "wakegate", "--conformance-profiles", PROFILES],
  ...["--organization", "wakegate", "--project", "wakegate", "--version", `v${manifest.version}`],
  ...["--url", "https://wakegate.invalid", "--contact", "none"],
];

async function findSuite(): Promise<string> {
  if (process.env.WAKEGATE_CONFORMANCE_SUITE) return process.env.WAKEGATE_CONFORMANCE_SUITE;
  const folder = join(cacheFolder(process), `conformance-${NEWEST_RELEASE}`);
  const suite = join(folder, "suite");
  if (existsSync(suite)) return suite;
  console.error(
    "Building the suite with Go, once, which takes a few minutes. WAKEGATE_CONFORMANCE_SUITE can name a built one.",
  );
  await mkdir(folder, { recursive: true });
  await writeFile(join(folder, "go.mod"), "module suite\n");
  await run("go", ["get", "-t", `${MODULE}@v${NEWEST_RELEASE}`], folder);
  await run("go", ["test", "-c", "-o", suite, MODULE], folder);
  return suite;
}

/** The suite takes the features to test from the class's status. */
async function awaitFeatures(kubeconfig: string, className: string, signal: AbortSignal): Promise<void> {
  const { connection } = await connect({ kubeconfig });
  const path = `/apis/${GATEWAY_GROUP}/v1/gatewayclasses/${className}`;
  const check = async (): Promise<void> => {
    const { status } = await send<{ status?: { supportedFeatures?: unknown[] } }>(connection, { path });
    if (!status?.supportedFeatures?.length) throw new Error("it lists no features");
  };
  await poll(`GatewayClass ${className}`, check, signal);
}

async function main(): Promise<void> {
  const kubeconfig = process.env.KUBECONFIG;
  if (!kubeconfig) throw new Error("set KUBECONFIG to a test cluster with the Gateway API CRDs and a load balancer");
  const args = [...DEFAULTS, ...process.argv.slice(2)];
  const suite = await findSuite();

  const bin = join(import.meta.dirname, "../cli/bin.js");
  const serve = spawn(process.execPath, [bin, "serve", "--kubeconfig", kubeconfig], {
    stdio: ["ignore", "inherit", "pipe"],
  });
  const exited = new AbortController();
  const closed = once(serve, "close").then(() => exited.abort(new Error("wakegate serve has exited")));
  const serving = Promise.withResolvers<void>();
  serve.stderr
    .on("data", (text: Buffer) => text.includes('"msg":"pass ended"') && serving.resolve())
    .pipe(process.stderr);
  try {
    // A class may still show what an earlier version wrote, so give the first pass its chance.
    await Promise.race([serving.promise, closed, once(AbortSignal.timeout(15_000), "abort")]);
    await awaitFeatures(kubeconfig, args[args.lastIndexOf("--gateway-class") + 1] ?? "", exited.signal);
    await run(suite, args);
  } finally {
    serve.kill();
    await closed;
  }
}

await main().catch((error: Error) => {
  console.error(`conformance: ${error.message}`);
  process.exitCode = 1;
});
