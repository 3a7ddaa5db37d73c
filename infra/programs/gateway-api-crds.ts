import { createHash } from "node:crypto";
import { readdir, readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { fromCache, type Wanted } from "./cache.ts";
import { goModule } from "./package-managers.ts";
import { defaultSearch, describe, type Search } from "./search.ts";
import { download, extract, UPSTREAM } from "./upstream.ts";

export type Channel = "standard" | "experimental";

const VERSION = "1.7.0";
// The project publishes no checksum file, so this pins the manifests: both channels' files, joined in order.
const SHA256 = "0eb9680b39eb80d519f86d1132dfc4366744c067887e573e2bed0fa549fdbecd";
const CHANNELS: Channel[] = ["standard", "experimental"];
const SETTING = "WAKEGATE_GATEWAY_API_CRDS_PATH";
const ARCHIVE = `https://github.com/kubernetes-sigs/gateway-api/archive/refs/tags/v${VERSION}.tar.gz`;

const CRDS: Wanted = {
  title: `the Gateway API v${VERSION} CRDs`,
  entry: `gateway-api-${VERSION}`,
  sources: [
    goModule(`sigs.k8s.io/gateway-api@v${VERSION}`, "config/crd"),
    {
      name: UPSTREAM,
      async fetch(scratch, search): Promise<string> {
        const { path } = await download(ARCHIVE, scratch, search);
        return extract(path, `gateway-api-${VERSION}/config/crd`, scratch, search);
      },
    },
  ],
  check: checkDigest,
  advice: `Unpack ${ARCHIVE} and put the path of its config/crd folder in ${SETTING}.`,
};

/** Returns the paths of a channel's YAML files: its CRDs and the admission policy that comes with them. */
export async function findGatewayApiCrds(channel: Channel, search: Search = defaultSearch): Promise<string[]> {
  const chosen = search.env[SETTING];
  if (!chosen) return manifests(await fromCache(CRDS, search, [`${SETTING}: not set`]), channel);
  return manifests(resolve(chosen), channel).catch((cause: unknown) => {
    throw new Error(`${SETTING} must name Gateway API's config/crd folder: ${describe(cause)}`, { cause });
  });
}

async function manifests(root: string, channel: Channel): Promise<string[]> {
  const folder = join(root, channel);
  const names = (await readdir(folder)).filter((name) => /^gateway\..*\.yaml$/.test(name));
  if (names.length === 0) throw new Error(`${folder} holds no CRDs`);
  return names.sort().map((name) => join(folder, name));
}

async function checkDigest(root: string): Promise<void> {
  const hash = createHash("sha256");
  for (const channel of CHANNELS) {
    for (const file of await manifests(root, channel)) hash.update(await readFile(file));
  }
  const actual = hash.digest("hex");
  if (actual !== SHA256) throw new Error(`the CRDs have SHA-256 ${actual}, but ${SHA256} is expected`);
}
