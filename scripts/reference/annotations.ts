import { ALIASES, type AnnotationRow, CATALOGUE, DOCUMENTED, NGINX_PREFIX, ROWS } from "../../core/translate/index.ts";
import { blocks, capitalised, code, table } from "./markdown.ts";

const MEANINGS: Record<AnnotationRow["support"], string> = {
  honoured: "It has its effect. The last column tells where that differs from ingress-nginx.",
  "needs nothing": "The proxy does right without it. It gives a note.",
  unsupported: "It is ignored with a warning, or closes the Ingress if it may guard access.",
};

function line({ names, support, effect, differs = "", needless = [] }: AnnotationRow): string[] {
  const anyway = needless.length > 0 ? ` ${needless.map(code).join(" or ")} needs nothing.` : "";
  return [names.map(code).join(", "), capitalised(support), effect + anyway, differs];
}

export function annotationsPage(): string {
  const counts = Object.entries(MEANINGS).map(([support, meaning]) => {
    const count = DOCUMENTED.filter((name) => ROWS.get(name)?.support === support).length;
    return [capitalised(support), String(count), meaning];
  });
  return blocks(
    "# Annotations of ingress-nginx",
    `These are the ${DOCUMENTED.length} annotations that ingress-nginx 1.15 documents, and ` +
      `${ALIASES.map(code).join(" and ")}, which are earlier names of two of them. Each has the prefix ${code(NGINX_PREFIX)}. ` +
      "[Moving from ingress-nginx](../ingress-nginx.md) tells how to check your own Ingresses.",
    table(["Support", `Of ${DOCUMENTED.length}`, "Meaning"], counts),
    "An Ingress that **closes** answers 503 on all its paths, and has an error. Any other bad value is ignored, with a " +
      "warning. Errors and warnings become Events on the Ingress.",
    "A _note_ raises no Event, and shows only in commands such as `wakegate translate`. It tells of what changes " +
      "nothing here, or nothing in ingress-nginx either: a name that ingress-nginx does not know, the old prefix " +
      "`ingress.kubernetes.io/`, a value that asks for what the proxy does anyway, or an annotation without the one " +
      "that it goes with, unless that is a missing `canary`. An unknown name that looks like a guard's, such as `whitelst-source-range`, **closes**.",
    ...Object.entries(CATALOGUE).flatMap(([heading, rows]) =>
      rows.length > 0
        ? [`## ${heading}`, table(["Annotation", "Support", "Effect", "How it differs"], rows.map(line))]
        : [],
    ),
  );
}
