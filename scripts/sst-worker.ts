// Bundles the Cloudflare Worker into the given folder, and prints its file.
import { bundleWorker } from "../infra/bundle.ts";

const [outdir] = process.argv.slice(2);
if (!outdir) throw new Error("Usage: sst-worker.ts FOLDER");
console.log(await bundleWorker(outdir));
