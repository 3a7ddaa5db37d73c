import { Buffer } from "node:buffer";
import { gunzipSync, gzipSync } from "node:zlib";
import { memoize } from "../common/collections.ts";
import { digest, WHOLE_DIGEST } from "../common/digest.ts";
import { knownSummary, noteSummary, type Summary } from "./archive-summaries.ts";
import { type EnvoyConfig, type EnvoyResource, editionOf, subscriptionFile, TYPE_PREFIX } from "./envoy-config.ts";
import { withPodsInline } from "./pod-files.ts";

export const CLUSTERS_FILE = "clusters.json";
export const LISTENERS_FILE = "listeners.json";
export const EMPTY_FILE = '{"resources":[\n]}\n';
export const HEAD_FILE = "head";
/** Beside the head: the Secret's version that this content replaced. It tells a pod which of two copies is newer. */
export const FOLLOWS_FILE = "follows";
export const FORMAT_VERSION = 1;

/** A Secret holds 1 MiB. The head Secret also remembers its class's patches and policy. */
const FIRST_PART_BYTES = 880_000;
const PART_BYTES = 1_020_000;
export const SLOTS = ["a", "b"] as const;
export const PARTS_PER_SLOT = 6;
/** One part in the head Secret and the rest in a slot. */
export const CAPACITY_BYTES = FIRST_PART_BYTES + PART_BYTES * PARTS_PER_SLOT;
/** The part that travels in the head Secret. */
export const FIRST_PART = "part-0";

/** Stops an edited Secret from inflating until the function runs out of memory. */
const MAX_ARCHIVE_BYTES = 256 * 2 ** 20;
const HEAD_LINE = new RegExp(
  `^${FORMAT_VERSION} ([0-9a-f]+) ([0-9a-f]{64}) ([ab]) ([0-${PARTS_PER_SLOT}])(?: (\\d+) ([0-9a-f]+) ([01]))?\\n$`,
);

export type Slot = (typeof SLOTS)[number];

/** The files that Envoy watches, by name. */
export type Files = Record<string, string>;

export interface Bundle {
  revision: string;
  files: Files;
}

/** The files in a pod's configuration volume, by name. */
export type Volume = Record<string, Uint8Array>;

export interface Head {
  revision: string;
  /** The SHA-256 of the parts, joined. */
  checksum: string;
  slot: Slot;
  /** How many parts follow the first. */
  slotParts: number;
  /** `offset` is where it starts in the joined parts. */
  fallback?: { offset: number; revision: string; isRekeyed: boolean };
}

/** A bundle's archive, compressed. */
export interface Packed {
  revision: string;
  bytes: Uint8Array;
}

/** What a pod runs if Envoy refuses the newest revision. If it was rekeyed, running pods switch to it too. */
export interface Fallback extends Packed {
  isRekeyed: boolean;
}

export interface Contents {
  newest: Packed;
  fallback?: Fallback | undefined;
}

export function renderFiles(envoy: EnvoyConfig): Files {
  const files: Files = {
    [CLUSTERS_FILE]: discoveryFile("config.cluster.v3.Cluster", envoy.clusters),
    [LISTENERS_FILE]: discoveryFile("config.listener.v3.Listener", envoy.listeners),
  };
  for (const table of envoy.routeTables) {
    files[subscriptionFile("routes", editionOf(table))] = discoveryFile("config.route.v3.RouteConfiguration", [table]);
  }
  for (const { name, ...endpoints } of envoy.pods ?? []) {
    const type = `${TYPE_PREFIX}config.endpoint.v3.ClusterLoadAssignment`;
    files[subscriptionFile("pods", name)] = joinResources([{ cluster_name: name, "@type": type, ...endpoints }]);
  }
  for (const secret of envoy.secrets) {
    files[subscriptionFile("secret", secret.name)] = discoveryFile("extensions.transport_sockets.tls.v3.Secret", [
      secret,
    ]);
  }
  return files;
}

function discoveryFile(type: string, resources: readonly EnvoyResource[]): string {
  return joinResources(resources.map(({ name, ...fields }) => ({ name, "@type": TYPE_PREFIX + type, ...fields })));
}

/** The loader has no JSON parser. It relies on this layout: one resource on each line, with its name first. */
export function joinResources(resources: readonly object[]): string {
  const lines = resources.map((resource) => JSON.stringify(resource));
  return lines.length > 0 ? `{"resources":[\n${lines.join(",\n")}\n]}\n` : EMPTY_FILE;
}

export function bundleOf(files: Files): Bundle {
  return { revision: digest(indexOf(files)), files };
}

export function renderBundle(envoy: EnvoyConfig): Bundle {
  return bundleOf(renderFiles(withPodsInline(envoy)));
}

/** A line for each file, with its digest and size, so that the loader can cut out just those that changed. */
const indexOf = memoize((files: Files): string =>
  Object.entries(files)
    .map(([name, text]) => `${name} ${digest(text, 32)} ${Buffer.byteLength(text)}\n`)
    .join(""),
);

// A user's text cannot match it, since JSON escapes its quotes.
const INLINE_KEY = /"private_key":\{"inline_string":"[^"]*"/g;

export const keysIn = (text: string): string[] => text.match(INLINE_KEY) ?? [];

export const summaryOf = memoize((files: Files): Summary => {
  const keys = [...new Set(Object.values(files).flatMap(keysIn))].sort();
  return { revision: digest(indexOf(files)), keys: digest(keys.join(), WHOLE_DIGEST) };
});

export function archiveOf(files: Files): string {
  return indexOf(files) + Object.values(files).join("");
}

/** The names of a slot's parts in the volume, in order. */
export function slotPartNames(slot: Slot, count = PARTS_PER_SLOT): string[] {
  return Array.from({ length: count }, (_, index) => `${slot}${index + 1}`);
}

export function pack({ revision, files }: Bundle): Packed {
  const bytes = gzipSync(archiveOf(files));
  noteSummary(bytes, summaryOf(files));
  return { revision, bytes };
}

export function unpack({ revision, bytes }: Packed): Bundle | undefined {
  const [index = "", ...texts] = inflate(bytes).split(/(?<=\n)(?=\{"resources":\[\n)/);
  const files = Object.fromEntries(index.split("\n", texts.length).map((line, at) => [line.split(" ")[0], texts[at]]));
  if (texts.length === 0 || indexOf(files) !== index) return undefined;
  noteSummary(bytes, summaryOf(files));
  return { revision, files };
}

/** Whoever stores the result checks that the contents are within `CAPACITY_BYTES`. */
export function volumeOf({ newest, fallback }: Contents, slot: Slot): Volume {
  const joined = fallback ? Buffer.concat([newest.bytes, fallback.bytes]) : newest.bytes;
  const rest = joined.subarray(FIRST_PART_BYTES);
  const slotParts = Math.ceil(rest.length / PART_BYTES);
  const head = [FORMAT_VERSION, newest.revision, digest(joined, WHOLE_DIGEST), slot, slotParts];
  if (fallback) head.push(newest.bytes.length, fallback.revision, Number(fallback.isRekeyed));
  const volume: Volume = {
    [HEAD_FILE]: Buffer.from(`${head.join(" ")}\n`),
    [FIRST_PART]: joined.subarray(0, FIRST_PART_BYTES),
  };
  for (const [index, name] of slotPartNames(slot, slotParts).entries()) {
    volume[name] = rest.subarray(index * PART_BYTES, (index + 1) * PART_BYTES);
  }
  return volume;
}

export function packVolume(bundle: Bundle, slot: Slot = "a"): Volume {
  return volumeOf({ newest: pack(bundle) }, slot);
}

export function readHead(volume: Volume): Head | undefined {
  const line = Buffer.from(volume[HEAD_FILE] ?? []).toString();
  const [, revision, checksum, slot, slotParts, offset, older, rekeyed] = HEAD_LINE.exec(line) ?? [];
  if (!revision || !checksum) return undefined;
  const head: Head = { revision, checksum, slot: slot === "a" ? "a" : "b", slotParts: Number(slotParts) };
  return older ? { ...head, fallback: { offset: Number(offset), revision: older, isRekeyed: rekeyed === "1" } } : head;
}

/** Gives nothing unless the volume is whole: its Secrets do not all arrive at once. */
export function contentsOf(volume: Volume): Contents | undefined {
  const head = readHead(volume);
  if (!head) return undefined;
  const names = [FIRST_PART, ...slotPartNames(head.slot, head.slotParts)];
  const joined = Buffer.concat(names.map((name) => volume[name] ?? new Uint8Array()));
  if (digest(joined, WHOLE_DIGEST) !== head.checksum) return undefined;
  const newest = { revision: head.revision, bytes: joined.subarray(0, head.fallback?.offset) };
  if (!head.fallback) return { newest };
  const { offset, ...fallback } = head.fallback;
  return { newest, fallback: { ...fallback, bytes: joined.subarray(offset) } };
}

export function unpackVolume(volume: Volume): Bundle | undefined {
  const contents = contentsOf(volume);
  return contents && unpack(contents.newest);
}

function inflate(packed: Uint8Array): string {
  try {
    return gunzipSync(packed, { maxOutputLength: MAX_ARCHIVE_BYTES }).toString();
  } catch {
    return "";
  }
}

/** Whether the volume holds exactly this bundle, however it was compressed. */
export function holdsBundle(volume: Volume, bundle: Bundle): boolean {
  if (readHead(volume)?.revision !== bundle.revision) return false;
  const newest = contentsOf(volume)?.newest;
  if (!newest) return false;
  if (!knownSummary(newest.bytes)) unpack(newest);
  return knownSummary(newest.bytes)?.revision === bundle.revision;
}
