const DIFF_CODES = { same: 0, differs: 1, failed: 2 };

/** Here 1 means differences, so no failure may end with it, and a reader that closes the pipe must not turn it into 0. */
export async function exitingAsDiff(compare: () => Promise<keyof typeof DIFF_CODES>): Promise<void> {
  let code = DIFF_CODES.failed;
  process.once("exit", () => {
    process.exitCode = code;
  });
  process.stdout.prependListener("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") code = DIFF_CODES.failed;
  });
  code = DIFF_CODES[await compare()];
}

/** Sets the code at the very end, because a reader that closes the pipe would turn it into 0. */
export function failWith(code: number): void {
  process.once("exit", () => {
    process.exitCode = code;
  });
}
