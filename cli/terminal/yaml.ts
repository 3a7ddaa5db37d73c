import { Option } from "commander";
import { stringify } from "yaml";

export interface YamlOutputOptions {
  output: "yaml" | "json";
}

export function yamlOutputOption(): Option {
  return new Option("-o, --output <format>", "output format").choices(["yaml", "json"]).default("yaml");
}

export function printDocument({ output }: YamlOutputOptions, value: unknown): void {
  process.stdout.write(output === "json" ? `${JSON.stringify(value, undefined, 2)}\n` : toYaml(value));
}

/** Documents that mean the same to kubectl, which reads YAML 1.1. */
export function toYaml(...documents: unknown[]): string {
  return documents
    .map((document) => stringify(document, { aliasDuplicateObjects: false, lineWidth: 0, compat: "yaml-1.1" }))
    .join("---\n");
}
