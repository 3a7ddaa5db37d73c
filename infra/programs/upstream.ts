import { createHash } from "node:crypto";
import { createWriteStream } from "node:fs";
import { basename, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { messageOf } from "../../core/common/error-message.ts";
import { run, type Search, type Source } from "./search.ts";

export type Release = {
  url: string;
  checksumUrl: string;
  /** The program's path inside the download, if that is a gzipped tar archive. */
  member?: string;
};

export const UPSTREAM = "the upstream release";
const MEGABYTE = 1_000_000;
const REPORT_EVERY = 20 * MEGABYTE;

/** Downloads a release and checks it against the SHA-256 published beside it. */
export function upstreamRelease({ url, checksumUrl, member }: Release): Source {
  return {
    name: UPSTREAM,
    async fetch(scratch, search): Promise<string> {
      const expected = publishedChecksum(await (await get(checksumUrl, search)).text(), basename(url));
      if (!expected) throw new Error(`${checksumUrl} has no checksum for ${basename(url)}`);
      const { path, sha256 } = await download(url, scratch, search);
      if (sha256 !== expected) throw new Error(`${url} has SHA-256 ${sha256}, but ${expected} is published`);
      return member ? extract(path, member, scratch, search) : path;
    },
  };
}

export async function download(
  url: string,
  scratch: string,
  search: Search,
): Promise<{ path: string; sha256: string }> {
  const response = await get(url, search);
  search.progress(`downloading ${basename(url)}`);
  const path = join(scratch, basename(url));
  const hash = createHash("sha256");
  let received = 0;
  async function* measured(): AsyncGenerator<Uint8Array> {
    for await (const chunk of response.body ?? []) {
      hash.update(chunk);
      received += chunk.length;
      if (received % REPORT_EVERY < chunk.length) search.progress(`${Math.floor(received / MEGABYTE)} MB`);
      yield chunk;
    }
  }
  await pipeline(measured, createWriteStream(path)).catch((cause: unknown) => {
    throw new Error(`${url} broke off after ${received} bytes: ${messageOf(cause)}`, { cause });
  });
  return { path, sha256: hash.digest("hex") };
}

export async function extract(archive: string, member: string, scratch: string, search: Search): Promise<string> {
  await run("tar", ["-xzf", archive, "--no-same-owner", "-C", scratch, member], search);
  return join(scratch, member);
}

async function get(upstreamUrl: string, { env, signal }: Search): Promise<Response> {
  const mirror = env.WAKEGATE_RELEASE_MIRROR;
  if (mirror === "off") throw new Error("turned off by WAKEGATE_RELEASE_MIRROR");
  const url = mirror ? `${mirror.replace(/\/+$/, "")}/${upstreamUrl.replace("https://", "")}` : upstreamUrl;
  const response = await fetch(url, { signal }).catch((error: Error) => {
    throw new Error(`cannot reach ${url}: ${messageOf(error.cause ?? error)}`, { cause: error });
  });
  if (response.ok) return response;
  await response.body?.cancel();
  throw new Error(`${url} answered ${response.status}`);
}

// Kubernetes publishes a bare digest, etcd the output of sha256sum, and Envoy that output inside a PGP
// message, with the paths of its build machine.
function publishedChecksum(text: string, file: string): string | undefined {
  if (/^[0-9a-f]{64}$/.test(text.trim())) return text.trim();
  const lines = text.matchAll(/^([0-9a-f]{64}) [ *]?(\S+)/gm);
  return lines.find(([, , path = ""]) => basename(path) === file)?.[1];
}
