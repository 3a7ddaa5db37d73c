import { CommanderError } from "commander";
import { REDACTED } from "../core/common/redaction.ts";
import { QuestionError } from "../core/inspect/subject/subject.ts";
import { buildProgram } from "./program.ts";
import { UsageError } from "./terminal/errors.ts";

/** A key that is pasted where a file's name belongs comes back in the error, as PEM or as PEM in base64. */
function withoutPem(text: string): string {
  return text.replace(/-----BEGIN [\s\S]*?(-----END [^-]*-----|$)|LS0tLS1CRUdJTi[\w+/=\s]*/g, REDACTED);
}

function report(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  console.error(`wakegate: ${withoutPem(error instanceof Error ? error.message : String(error))}`);
  // Not the whole error: its fields and causes may hold what its message was careful to leave out.
  if (process.env.WAKEGATE_LOG_LEVEL === "debug" && error instanceof Error)
    console.error(withoutPem(error.stack ?? ""));
  return error instanceof UsageError || error instanceof QuestionError ? 2 : 1;
}

// A reader such as `head` may close the pipe early.
process.stdout.on("error", (error: NodeJS.ErrnoException) => process.exit(error.code === "EPIPE" ? 0 : report(error)));

try {
  await (await buildProgram(process.argv[2])).parseAsync();
} catch (error) {
  process.exitCode = report(error);
}
