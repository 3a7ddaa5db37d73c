import { isUtf8 } from "node:buffer";

/** Reads text as editors and shells save it: UTF-8 or UTF-16, with or without a mark, or Windows-1252. */
export function decodeText(bytes: Uint8Array): string {
  return new TextDecoder(encodingOf(bytes)).decode(bytes);
}

/** No guesser decides this, because guessers misread some valid UTF-8, and short or unmarked UTF-16. */
function encodingOf(bytes: Uint8Array): string {
  const [first, second] = bytes;
  // Without a mark, UTF-16 shows in the zero byte of the first character, which is ASCII in the formats that are read.
  if ((first === 0xff && second === 0xfe) || second === 0) return "utf-16le";
  if ((first === 0xfe && second === 0xff) || first === 0) return "utf-16be";
  // Older Windows editors save the latter, usually for the sake of an accent in a comment.
  return isUtf8(bytes) ? "utf-8" : "windows-1252";
}
