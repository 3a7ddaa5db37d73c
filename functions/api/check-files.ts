import { HTTPException } from "hono/http-exception";
import type { KubeObject } from "../../core/common/kube-object.ts";
import { checkRegexTotal } from "../../core/common/regex.ts";

/** A counted repetition is what lets a short text take long to compile. */
function repeatingTexts(files: readonly object[]): string[] {
  const texts: string[] = [];
  JSON.stringify(files, (_key, value: unknown) => {
    if (typeof value === "string" && /\{\d/.test(value)) texts.push(value);
    return value;
  });
  return texts;
}

export function checkFiles(files: readonly KubeObject[]): void {
  if (files.some(({ kind }) => kind === "Secret")) {
    throw new HTTPException(400, {
      message: "leave Secrets out of the files, since a question passes through the table",
    });
  }
  checkRegexes(files);
}

/** No deadline can stop the compiler, and a read-only token must not be able to stall a function. */
export function checkRegexes(files: readonly object[]): void {
  if (checkRegexTotal(repeatingTexts(files))) {
    throw new HTTPException(413, {
      message: "together, the files' regular expressions repeat too much; send fewer files",
    });
  }
}
