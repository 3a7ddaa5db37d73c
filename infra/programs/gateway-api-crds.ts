import { createHash } from "node:crypto";
import { readdir, readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { messageOf } from "../../core/common/error-message.ts";
import { type Artifact, fromCache } from "./cache.ts";
import { goModule } from "./package-managers.ts";
import { defaultSearch, type Search } from "./search.ts";
import { download, extract, UPSTREAM } from "./upstream.ts";

export type Channel = "standard" | "experimental";

// The project publishes no checksum file, so these pin the manifests: both channels' files, joined in order.
const RELEASES = {
  "1.7.0": "0eb9680b39eb80d519f86d1132dfc4366744c067887e573e2bed0fa549fdbecd",
  "1.2.0": "d95b2b28829b5b61919b9d01ee8201324d83cab9ddfbe903d756738da3540f4b",
};
export type Release = keyof typeof RELEASES;
export const NEWEST_RELEASE: Release = "1.7.0";
export const OLDEST_RELEASE: Release = "1.2.0";

const CHANNELS: Channel[] = ["standard", "experimental"];

function settingFor(release: Release): string {
  return release === NEWEST_RELEASE ? "WAKEGATE_GATEWAY_API_CRDS_PATH" : "WAKEGATE_GATEWAY_API_OLDEST_CRDS_PATH";
}

function artifact(release: Release): Artifact {
  const archive = `https://github.com/kubernetes-sigs/gateway-api/archive/refs/tags/v${release}.tar.gz`;
  return {
    title: `the Gateway API v${release} CRDs`,
    entry: `gateway-api-${release}`,
    sources: [
      goModule(`sigs.k8s.io/gateway-api@v${release}`, "config/crd"),
      {
        name: UPSTREAM,
        async fetch(scratch, search): Promise<string> {
          const { path } = await download(archive, scratch, search);
          return extract(path, `gateway-api-${release}/config/crd`, scratch, search);
        },
      },
    ],
    check: (root) => checkDigest(root, RELEASES[release]),
    advice: `Unpack ${archive} and put the path of its config/crd folder in ${settingFor(release)}.`,
  };
}

/** Returns the paths of a channel's YAML files: its CRDs and the admission policy that comes with them. */
export async function findGatewayApiCrds(
  channel: Channel,
  search: Search = defaultSearch,
  release: Release = NEWEST_RELEASE,
): Promise<string[]> {
  const setting = settingFor(release);
  const chosen = search.env[setting];
  if (!chosen) return manifests(await fromCache(artifact(release), search, [`${setting}: not set`]), channel);
  return manifests(resolve(chosen), channel).catch((cause: unknown) => {
    throw new Error(`${setting} must name Gateway API's config/crd folder: ${messageOf(cause)}`, { cause });
  });
}

async function manifests(root: string, channel: Channel): Promise<string[]> {
  const folder = join(root, channel);
  const names = (await readdir(folder)).filter((name) => /^gateway\..*\.yaml$/.test(name));
  if (names.length === 0) throw new Error(`${folder} holds no CRDs`);
  return names.sort().map((name) => join(folder, name));
}

async function checkDigest(root: string, expected: string): Promise<void> {
  const hash = createHash("sha256");
  for (const channel of CHANNELS) {
    for (const file of await manifests(root, channel)) hash.update(await readFile(file));
  }
  const actual = hash.digest("hex");
  if (actual !== expected) throw new Error(`the CRDs have SHA-256 ${actual}, but ${expected} is expected`);
}
