import { SETTINGS, type SettingRow } from "../../core/migrate/carry/catalogue.ts";
import { blocks, capitalised, code, table } from "./markdown.ts";

function row({ names, outcome, text, idle }: SettingRow): string[] {
  return [names.map(code).join(", "), capitalised(outcome) + (idle ? "\\*" : ""), text];
}

export function migrationPage(): string {
  return blocks(
    "# ingress-nginx's settings",
    "What [`wakegate migrate`](../migrate.md) does with each key of the controller's ConfigMap, and with each `--flag`. " +
      "The fields are those of the [ProxyProfile](crds.md#proxyprofile) that it prints.",
    "A star marks a setting that needs nothing while its value asks for nothing, such as `false`. " +
      "A setting that is not listed counts as lost, and as a lost guard if its name suggests one.",
    ...Object.entries(SETTINGS).flatMap(([heading, rows]) => [
      `## ${heading}`,
      table(["Setting", "Outcome", "Notes"], rows.map(row)),
    ]),
  );
}
