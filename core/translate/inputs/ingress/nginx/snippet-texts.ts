import type { Annotations } from "./annotations.ts";
import type { AnnotationRow } from "./row.ts";

export const SNIPPET_ROWS: AnnotationRow[] = [
  {
    names: ["configuration-snippet"],
    support: "honoured",
    effect: "nginx's directives for each rule of the Ingress. [Snippets](../snippets.md) lists those that it can hold.",
    differs: "Any other directive **closes**.",
  },
  {
    names: ["server-snippet"],
    support: "honoured",
    effect: "nginx's directives for each host of the Ingress, and so for other Ingresses of that host too.",
    differs:
      "It reaches only its own namespace's rules. One that cannot be honoured **closes** all of those on its hosts.",
  },
];

/** What they mean depends on the other rules of a host, so they are read once those are known. */
export interface SnippetTexts {
  serverSnippet: string | undefined;
  locationSnippet: string | undefined;
}

export function readSnippetTexts(annotations: Annotations): SnippetTexts {
  return {
    serverSnippet: annotations.untrimmed("server-snippet") || undefined,
    locationSnippet: annotations.untrimmed("configuration-snippet") || undefined,
  };
}
