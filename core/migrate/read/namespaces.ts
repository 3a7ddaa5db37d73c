import type { KubeObject } from "../../common/kube-object.ts";
import { NAMESPACE_NAME_LABEL } from "../../common/names.ts";
import { selects } from "../../translate/index.ts";
import type { Controller } from "./controllers.ts";

const TERM = /^(!?)\s*([\w./-]+)\s*(?:(==?|!=)\s*([\w.-]*)|\s(in|notin)\s*\(([\w\s.,-]*)\))?$/;

export interface Requirement {
  readonly key: string;
  readonly operator: "In" | "NotIn" | "Exists" | "DoesNotExist";
  readonly values?: readonly string[];
}

/** What the labels of a watched namespace must meet. Nothing if a flag cannot be read. */
export function watchedNamespaces({ flags }: Controller): Requirement[] | undefined {
  const only = flags.get("watch-namespace");
  const selector = only ? `${NAMESPACE_NAME_LABEL}=${only}` : (flags.get("watch-namespace-selector") ?? "");
  const requirements = (selector.match(/(?:\([^)]*\)|[^,])+/g) ?? []).map((term) => requirementOf(term.trim()));
  return requirements.every((each) => each !== undefined) ? requirements : undefined;
}

function requirementOf(term: string): Requirement | undefined {
  const [, not, key, sign, value = "", word, list = ""] = TERM.exec(term) ?? [];
  if (!key) return undefined;
  if (!sign && !word) return { key, operator: not ? "DoesNotExist" : "Exists" };
  const values = sign ? [value] : list.split(",").map((each) => each.trim());
  return { key, operator: sign === "!=" || word === "notin" ? "NotIn" : "In", values };
}

export function isWatched(
  name: string,
  requirements: readonly Requirement[],
  namespace: KubeObject | undefined,
): boolean {
  const labels = new Map(Object.entries({ ...namespace?.metadata.labels, [NAMESPACE_NAME_LABEL]: name }));
  const matchExpressions = requirements.map((each) => ({ values: [], ...each }));
  return selects({ matchLabels: {}, matchExpressions }, labels);
}
