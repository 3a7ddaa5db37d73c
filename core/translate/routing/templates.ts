import type { Template, Variable } from "../model/templates.ts";

/** The request's header that an `$http_` variable reads. */
export function headerOfVariable(variable: Variable): string | undefined {
  return variable.startsWith("http_") ? variable.slice("http_".length).replaceAll("_", "-") : undefined;
}

export function variablesIn(template: Template): Variable[] {
  return template.flatMap((part) => (typeof part === "string" ? [] : part.variable));
}

/** Undefined if it holds a variable. */
export function plainText(template: Template): string | undefined {
  return template.every((part) => typeof part === "string") ? template.join("") : undefined;
}

/** As nginx would have it written. */
export function templateText(template: Template): string {
  const pieces = template.map((part, index) => {
    if (typeof part === "string") return part;
    const next = template[index + 1];
    return typeof next === "string" && /^\w/.test(next) ? `\${${part.variable}}` : `$${part.variable}`;
  });
  return pieces.join("");
}
