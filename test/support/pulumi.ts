import { execFile } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { json } from "node:stream/consumers";
import { promisify } from "node:util";
import { build } from "esbuild";

const root = join(import.meta.dirname, "../..");
const platform = join(root, ".sst/platform");

export const SECRETS = {
  SST_SECRET_SealingKeys: Buffer.alloc(32, 7).toString("base64"),
  SST_SECRET_AdminTokens: "an-admin-token-for-tests",
};

/** Stands in for the `sst` command's own server. It notes each build and checks its source, but bundles nothing. */
async function startSstServer(work, builds) {
  async function call({ method, params: [input] }) {
    if (method === "Provider.Aws.Bootstrap") return { result: { asset: "assets", state: "state" } };
    if (method !== "Runtime.Build") return { error: `unexpected call of ${method}` };
    const source = resolve(root, input.handler.replace(/\.handler$/, ".ts"));
    if (!existsSync(source)) return { error: `${source} does not exist` };
    builds.push(input);
    const out = join(work, "artifacts", `${input.functionID}-src`);
    await mkdir(out, { recursive: true });
    await writeFile(join(out, basename(input.handler)), "");
    return { result: { handler: basename(input.handler), out, errors: [], sourcemaps: [] } };
  }
  const server = createServer(async (request, response) => {
    response.end(JSON.stringify(await call(await json(request))));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server;
}

/** Runs sst.config.ts with these variables, as `sst deploy --stage test` would, but on Pulumi's mocks. */
export async function evaluateStack(variables = {}) {
  const work = await mkdtemp(join(tmpdir(), "wakegate-stack-"));
  // It must lie beside the platform's packages to find them.
  const program = join(platform, `${basename(work)}.mjs`);
  const builds = [];
  const server = await startSstServer(work, builds);
  try {
    const $cli = { command: "deploy", paths: { home: work, root, work, platform }, state: { version: {} } };
    const { metafile } = await build({
      entryPoints: [join(import.meta.dirname, "pulumi-program.js")],
      absWorkingDir: root,
      outfile: program,
      bundle: true,
      platform: "node",
      format: "esm",
      packages: "external",
      inject: [join(platform, "src/shim/run.js")],
      define: { $cli: JSON.stringify($cli), $dev: "false" },
      // The components read it as they load, before the config can fill it in.
      banner: { js: 'globalThis.$app = { stage: "test" };' },
      metafile: true,
      logLevel: "error",
    });
    const env = {
      AWS_EC2_METADATA_DISABLED: "true",
      CLOUDFLARE_DEFAULT_ACCOUNT_ID: "an-account",
      SST_SERVER: `http://127.0.0.1:${server.address().port}`,
      ...SECRETS,
      ...variables,
    };
    const report = join(work, "report.json");
    await promisify(execFile)(process.execPath, [program, report], { env });
    const { app, outputs, resources } = JSON.parse(await readFile(report, "utf8"));
    const all = (kind) => resources.filter(({ type }) => type.endsWith(`:${kind}`));
    const upload = all("WorkersScript")[0]?.state.contentFile;
    return {
      app,
      outputs,
      builds,
      configImports: metafile.inputs["sst.config.ts"].imports,
      uploadedScript: upload && (await readFile(upload, "utf8")),
      all: (kind) => all(kind).map(({ state }) => state),
      /** The only resource of a kind whose logical name begins so. */
      one(kind, prefix = "") {
        const found = all(kind).filter(({ name }) => name.startsWith(prefix));
        if (found.length !== 1) throw new Error(`${found.length} resources are a ${kind} named ${prefix}*`);
        return found[0].state;
      },
    };
  } finally {
    server.close();
    await Promise.all([work, program].map((path) => rm(path, { recursive: true, force: true })));
  }
}
