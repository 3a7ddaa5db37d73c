import type { Command } from "commander";
import { explain } from "../../core/inspect/explain/explain.ts";
import { type ExplainQuestion, explainQuestionSchema, explanationSchema } from "../../core/inspect/explain/schema.ts";
import type { Header } from "../../core/translate/model/messages.ts";
import { explanationText } from "../inspect/explanation-text.ts";
import { addInspectionOptions, type InspectionFlags, openInspection } from "../inspect/inspection.ts";
import { waitingText } from "../inspect/waiting-text.ts";
import { UsageError } from "../terminal/errors.ts";
import { examples, exitCodes, print, withProgress } from "../terminal/output.ts";

interface Flags extends InspectionFlags {
  method: string;
  header?: string[] | undefined;
  clientAddress?: string | undefined;
  gateway?: string | undefined;
}

const NO_ROUTE = 3;
const FLAGS: Record<string, string> = {
  url: "the URL",
  method: "--method",
  headers: "--header",
  clientAddress: "--client-address",
  gateway: "--gateway",
};

export function register(program: Command): void {
  const command = program
    .command("explain")
    .description("Tell where a request would go, and why. It sends none")
    .argument("<url>", "an http or https URL, with the listener's port")
    .option("-X, --method <method>", "the request's method", "GET")
    .option("-H, --header <header>", "'Name: value'; may be repeated", (text, all: string[] = []) => [...all, text])
    .option("--client-address <ip>", "where the connection comes from, for address lists")
    .option("--gateway <namespace/name>", "one Gateway, or IngressClass/name (default: each with a route for it)");
  addInspectionOptions(command, { files: true })
    .addHelpText(
      "after",
      examples(
        "wakegate explain https://shop.example/cart --cluster prod",
        "wakegate explain http://shop.example/api -X POST -H 'X-Canary: yes' --kubeconfig ~/.kube/config",
        "wakegate explain http://shop.example/admin --client-address 192.0.2.7 -f manifests/",
        "wakegate explain https://shop.example/cart --cluster prod -f new-route.yaml -o json",
      ),
    )
    .addHelpText(
      "after",
      exitCodes(
        "a route takes the request, even if it then refuses it",
        "the cluster or the admin API could not be asked, or refused",
        "a mistake in the arguments or the files, or no such cluster",
        "no route takes the request, on the Gateway that is explained first",
      ),
    )
    .action(run);
}

async function run(url: string, flags: Flags): Promise<void> {
  const request = questionOf(url, flags);
  const inspection = await openInspection(flags);
  const question = { ...request, files: inspection.files };
  const explanation = await withProgress(
    "Reading the routes",
    "api" in inspection
      ? inspection.api.call(explanationSchema, "POST", `/clusters/${inspection.cluster}/explain`, question)
      : explain(inspection.subject, question),
  );
  const { waiting } = explanation;
  print(
    flags,
    explanation,
    [waiting && waitingText(waiting), explanationText(explanation)].filter(Boolean).join("\n\n"),
  );
  if (!explanation.answers[0]?.route) process.exitCode = NO_ROUTE;
}

/** Commander's own checks would repeat the value, and a URL or a header may hold a password. */
function questionOf(url: string, { method, header = [], clientAddress, gateway }: Flags): ExplainQuestion {
  const given = { url, method: method.toUpperCase(), headers: header.map(headerOf), clientAddress, gateway };
  const result = explainQuestionSchema.safeParse(given);
  if (result.success) return result.data;
  throw new UsageError(
    result.error.issues.map(({ path, message }) => `${FLAGS[String(path[0])]}: ${message}`).join("; "),
  );
}

function headerOf(text: string): Header {
  const colon = text.indexOf(":");
  if (colon < 1) throw new UsageError("--header: Must be 'Name: value'");
  return { name: text.slice(0, colon), value: text.slice(colon + 1) };
}
