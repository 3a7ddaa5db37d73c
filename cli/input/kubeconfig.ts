import { parseDocument } from "yaml";
import { UsageError } from "../errors.ts";
import { readText } from "./read-text.ts";

export async function readKubeconfig(path: string): Promise<object> {
  const text = await readText(path);
  // A pretty error quotes the line, which may hold a key.
  const document = parseDocument(text, { prettyErrors: false, merge: true });
  const [error] = document.errors;
  if (error) throw new UsageError(`${path}:${text.slice(0, error.pos[0]).split("\n").length}: ${error.message}`);
  const content: unknown = document.toJS();
  if (typeof content !== "object" || content === null || !("clusters" in content)) {
    throw new UsageError(`${path} is not a kubeconfig: it has no "clusters"`);
  }
  return content;
}
