import { createPrivateKey, randomBytes } from "node:crypto";
import { constants, gunzipSync } from "node:zlib";

const GZIP = Buffer.from([0x1f, 0x8b, 0x08]);
const BASE64_RUN = /[\w+/-]{16,}/g;
// A key in a PEM file, in a compressed configuration, in a Secret, in a message.
const DEPTH = 4;
// Parsers quote only a few characters around a mistake, so a part of a secret counts too.
const PIECE_BYTES = 12;

function inflated(bytes: Buffer): Buffer[] {
  const start = bytes.indexOf(GZIP);
  try {
    return start < 0 ? [] : [gunzipSync(bytes.subarray(start), { finishFlush: constants.Z_SYNC_FLUSH })];
  } catch {
    return [];
  }
}

/** A run may begin with other letters, so it is decoded from each of the four places where a group can start. */
function decoded(bytes: Buffer): Buffer[] {
  const unwrapped = bytes.toString("latin1").replace(/\\+n|\r?\n/g, "");
  return [...new Set(unwrapped.match(BASE64_RUN))].flatMap((run) =>
    [0, 1, 2, 3].map((skip) => Buffer.from(run.slice(skip), "base64")),
  );
}

function layersOf(bytes: Buffer, depth = DEPTH): Buffer[] {
  const inner = depth > 0 ? [...inflated(bytes), ...decoded(bytes)] : [];
  return [bytes, ...inner.flatMap((layer) => layersOf(layer, depth - 1))];
}

function bytesIn(value: unknown): Buffer[] {
  if (value instanceof Uint8Array || typeof value === "string") return [Buffer.from(value)];
  return value && typeof value === "object" ? Object.entries(value).flat().flatMap(bytesIn) : [];
}

function piecesOf(secret: Buffer): Buffer[] {
  const count = Math.max(1, secret.length - PIECE_BYTES + 1);
  return Array.from({ length: count }, (_, start) => secret.subarray(start, start + PIECE_BYTES));
}

/** Secrets that a test has planted, and a search for them through base64 and gzip. */
export class Markers {
  readonly #planted: [name: string, pieces: Buffer[]][] = [];

  /** Without a value, it makes one up. */
  plant(name: string, value = randomBytes(24).toString("hex")): string {
    // The rest of a key's file is public, and also in its certificate.
    const secret = value.includes("PRIVATE KEY")
      ? Buffer.from(createPrivateKey(value).export({ format: "jwk" }).d, "base64url")
      : Buffer.from(value);
    this.#planted.push([name, piecesOf(secret)]);
    return value;
  }

  /** The names of the secrets that are anywhere in a text, in bytes, or in an object of those. */
  foundIn(value: unknown): string[] {
    const all = Buffer.concat(bytesIn(value).flatMap((bytes) => layersOf(bytes)));
    const found = this.#planted.filter(([, pieces]) => pieces.some((piece) => all.includes(piece)));
    return [...new Set(found.map(([name]) => name))].sort();
  }
}
