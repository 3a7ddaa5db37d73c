/** What the reference says of some annotations. The module that reads them exports it, and `catalogue.ts` lists it. */
export interface AnnotationRow {
  /** Without the prefix, and each in full. */
  readonly names: readonly string[];
  /**
   * - `honoured`: a reader reads it, and it changes what the proxy does.
   * - `needs nothing`: the proxy does right without it. If no reader reads it, it gives a note.
   * - `unsupported`: it gives a warning, or closes the Ingress if it may guard access.
   */
  readonly support: "honoured" | "needs nothing" | "unsupported";
  /** Sentences in Markdown: what it does, why it needs nothing, or why it is not supported. */
  readonly effect: string;
  /** Sentences in Markdown: how that differs from ingress-nginx. */
  readonly differs?: string;
  /** Values that ask for what the proxy does anyway. Left unread, such a value gives a note. */
  readonly needless?: readonly string[];
  /** It does nothing, in ingress-nginx too, without one of these. Left unread for that reason, it gives a note. */
  readonly goesWith?: readonly string[];
}

/** Makes the rows of annotations that are honoured beside `leader`. */
export function rowsBeside(leader: string): (names: string[], effect: string, differs?: string) => AnnotationRow {
  return (names, effect, differs) => ({
    names,
    support: "honoured",
    effect,
    ...(differs && { differs }),
    goesWith: [leader],
  });
}
