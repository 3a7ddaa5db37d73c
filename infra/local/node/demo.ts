import { readdir, readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { join } from "node:path";
import { LAST_APPLIED_BY_KUBECTL } from "../../../core/common/dropped-fields.ts";
import { type Admin, type Manifest, parseManifests } from "../admin.ts";
import { poll } from "../poll.ts";
import type { LocalNode } from "./index.ts";

// By the package's name, because in the package this code is at another depth.
export const EXAMPLES = join(createRequire(import.meta.url).resolve("wakegate/package.json"), "../examples");
export const DEMO_GATEWAY = { namespace: "default", name: "demo", port: 80 };

/** It needs the local node's provider, so it is not where `kubectl apply -f examples/` would find it. */
const SIGN_IN = { file: "more/sign-in.yaml", url: "http://127.0.0.1:8080/", path: "account" };

export async function applyExamples(cluster: Pick<Admin, "apply">): Promise<void> {
  for (const name of (await readdir(EXAMPLES)).filter((file) => file.endsWith(".yaml")).sort()) {
    await applyExample(cluster, name);
  }
}

async function applyExample(
  cluster: Pick<Admin, "apply">,
  name: string,
  edit = (text: string): string => text,
): Promise<void> {
  try {
    await cluster.apply(parseManifests(edit(await readFile(join(EXAMPLES, name), "utf8"))).map(asIfByKubectl));
  } catch (cause) {
    throw new Error(`Cannot apply examples/${name}: ${cause}`, { cause });
  }
}

/** Applies the sign-in example for the demo at `url`, and returns its page once that asks for a sign-in. */
export async function addSignIn(cluster: Pick<Admin, "apply">, url: string, signal: AbortSignal): Promise<string> {
  await applyExample(cluster, SIGN_IN.file, (text) => text.replaceAll(SIGN_IN.url, url));
  const page = url + SIGN_IN.path;
  async function check(): Promise<void> {
    if ((await statusAt(page, signal)) !== 302) throw new Error("it does not redirect");
  }
  // The example may have been edited, which is no reason to stop.
  await poll("the sign-in", check, AbortSignal.any([signal, AbortSignal.timeout(20_000)])).catch(() => undefined);
  return page;
}

async function statusAt(url: string, signal: AbortSignal): Promise<number> {
  const response = await fetch(url, { redirect: "manual", signal, headers: { connection: "close" } });
  await response.body?.cancel();
  return response.status;
}

// Without this record, the user's own `kubectl apply` would warn, and could not remove fields.
function asIfByKubectl(object: Manifest): Manifest {
  const record = { [LAST_APPLIED_BY_KUBECTL]: JSON.stringify(object) };
  return { ...object, metadata: { ...object.metadata, annotations: { ...object.metadata.annotations, ...record } } };
}

/** Returns the demo's URL once Envoy answers there, with whatever status the examples lead to. */
export function waitForDemo(node: LocalNode, signal: AbortSignal): Promise<string> {
  async function check(): Promise<string> {
    const address = node.addressOf(DEMO_GATEWAY);
    if (!address) throw new Error("Gateway default/demo has no Service with port 80");
    const url = `http://${address}/`;
    await statusAt(url, signal);
    return url;
  }
  return poll("the demo to answer", check, signal);
}
