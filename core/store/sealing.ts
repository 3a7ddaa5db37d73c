import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";
import { digest } from "../common/digest.ts";

const CIPHER = "aes-256-gcm";
const KEY_BYTES = 32;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

const idOf = (key: Buffer): string => digest(key, 8);

export class SealingError extends Error {
  override name = "SealingError";
}

/** Seals with its first key and opens with any, so that a key is rotated by putting a new one in front. */
export class Keyring {
  readonly #keys: Buffer[];

  /** Each key is 32 bytes in base64. */
  constructor(keys: readonly string[]) {
    this.#keys = keys.map((text, position) => {
      const key = Buffer.from(text, "base64");
      if (key.length === KEY_BYTES) return key;
      throw new SealingError(
        `sealing key ${position + 1} is not 32 bytes in base64; make one with: openssl rand -base64 32`,
      );
    });
  }

  get isEmpty(): boolean {
    return this.#keys.length === 0;
  }

  /** Returns `<key id>.<nonce>.<ciphertext>.<tag>`, which opens only with the same `boundTo`. */
  seal(plaintext: string, boundTo: string): string {
    const [key] = this.#keys;
    if (!key)
      throw new SealingError("no sealing key is set, so credentials cannot be stored; set WAKEGATE_SEALING_KEYS");
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, key, nonce).setAAD(Buffer.from(boundTo));
    const ciphertext = Buffer.concat([cipher.update(plaintext, "utf8"), cipher.final()]);
    return [idOf(key), ...[nonce, ciphertext, cipher.getAuthTag()].map((part) => part.toString("base64url"))].join(".");
  }

  open(sealed: string, boundTo: string): string {
    const [id, nonce = "", ciphertext = "", tag = ""] = sealed.split(".");
    const key = this.#keys.find((candidate) => idOf(candidate) === id);
    if (!key)
      throw new SealingError(`the credentials are sealed with key ${id}, which is not in WAKEGATE_SEALING_KEYS`);
    try {
      const decipher = createDecipheriv(CIPHER, key, Buffer.from(nonce, "base64url"), { authTagLength: TAG_BYTES });
      decipher.setAAD(Buffer.from(boundTo)).setAuthTag(Buffer.from(tag, "base64url"));
      return Buffer.concat([decipher.update(Buffer.from(ciphertext, "base64url")), decipher.final()]).toString();
    } catch (cause) {
      throw new SealingError("the sealed credentials were altered, or belong to another cluster or server", { cause });
    }
  }

  isSealedWithNewest(sealed: string): boolean {
    const [key] = this.#keys;
    return key !== undefined && sealed.startsWith(`${idOf(key)}.`);
  }
}
