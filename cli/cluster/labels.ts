import { InvalidArgumentError } from "commander";
import { type Labels, selecting } from "../../core/common/cluster-selector.ts";
import { sortedBy } from "../../core/common/collections.ts";
import { type ClusterInfo, newClusterSchema } from "../../functions/api/schemas.ts";

/** The parser of a repeated `--label key=value`. */
export function collectLabel(text: string, before: Labels = {}): Labels {
  const [, key, value] = /^([^=]+)=(.*)$/.exec(text) ?? [];
  if (key === undefined || value === undefined) throw new InvalidArgumentError("Write it as key=value.");
  const labels = { ...before, [key]: value };
  const issue = newClusterSchema.shape.labels.safeParse(labels).error?.issues[0];
  if (!issue) return labels;
  throw new InvalidArgumentError(
    issue.code === "custom"
      ? issue.message
      : "A key has up to 128 letters, digits and -_./ and a value up to 63 letters, digits and -_.",
  );
}

export function formatLabels(labels: Labels): string {
  return (
    Object.entries(labels)
      .map(([key, value]) => `${key}=${value}`)
      .sort()
      .join(",") || "-"
  );
}

/** In the order of their names. */
export function selectedBy(selector: string | undefined, clusters: readonly ClusterInfo[]): ClusterInfo[] {
  const isSelected = selecting(selector);
  const selected = clusters.filter(({ labels }) => isSelected(labels));
  return sortedBy(selected, ({ name }) => name);
}
