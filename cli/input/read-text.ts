import { createReadStream } from "node:fs";
import { decodeText } from "../../core/common/text.ts";
import { UsageError } from "../terminal/errors.ts";

const MAX_FILE_MIB = 64;

const CAUSES: Record<string, string> = {
  ENOENT: "no such file or folder",
  ENOTDIR: "no such file or folder",
  EACCES: "permission denied",
  EISDIR: "it is a folder, not a file",
  ELOOP: "its symbolic links form a loop",
};

/** Reads a text file as editors and shells save it, whatever its encoding and line ends. */
export async function readText(path: string): Promise<string> {
  return textOf(await readBytes(createReadStream(path), path), path);
}

export async function readStandardInput(name: string): Promise<string> {
  return textOf(await readBytes(process.stdin, name), name);
}

/** Counts as it reads, because a pipe has no size to ask for. */
async function readBytes(stream: AsyncIterable<Buffer>, name: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of stream) {
      size += chunk.length;
      if (size > MAX_FILE_MIB * 2 ** 20) throw new Error(`it is larger than ${MAX_FILE_MIB} MiB`);
      chunks.push(chunk);
    }
  } catch (error) {
    throw unreadable(name, error);
  }
  return Buffer.concat(chunks);
}

export function unreadable(path: string, error: unknown): UsageError {
  const { code, message } = error as NodeJS.ErrnoException;
  return new UsageError(`cannot read ${path}: ${CAUSES[code ?? ""] ?? message}`, { cause: error });
}

function textOf(bytes: Uint8Array, name: string): string {
  const text = decodeText(bytes);
  if (text.includes("\0")) throw new UsageError(`cannot read ${name}: it is not UTF-8 or UTF-16 text`);
  return text.replace(/\r\n?/g, "\n");
}
