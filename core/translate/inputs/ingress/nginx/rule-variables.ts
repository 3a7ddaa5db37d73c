import { ANY_HOST } from "../../../../common/hostnames.ts";
import { type KubeObject, namespaceOf } from "../../../../common/kube-object.ts";
import type { KnownVariables } from "../../../values/templates.ts";

/** The parts of an Ingress's rule that have variables. */
export interface RuleFacts {
  host: string;
  path: string;
  backend: { service?: { name: string; port: { name?: string | undefined; number?: number | undefined } } | undefined };
}

/** The variables that ingress-nginx sets for a rule. Without a rule, which suits checking a text, its own are empty. */
export function ruleVariables(ingress: KubeObject, rule?: RuleFacts): KnownVariables {
  const namespace = namespaceOf(ingress);
  const { name = "", port } = rule?.backend.service ?? {};
  const portText = String(port?.number ?? port?.name ?? "");
  const upstream = `${namespace}-${name}-${portText}`;
  const values = new Map([
    ["namespace", namespace],
    ["ingress_name", ingress.metadata.name],
    ["service_name", name],
    ["service_port", portText],
    ["location_path", rule?.path ?? ""],
    ["server_name", !rule || rule.host === ANY_HOST ? "_" : rule.host],
    ["proxy_upstream_name", upstream],
    ["proxy_host", upstream],
  ]);
  return (variable) => {
    const value = values.get(variable);
    return value === undefined ? undefined : [value];
  };
}
