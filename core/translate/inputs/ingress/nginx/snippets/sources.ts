// An Ingress's snippets, and those of its annotations that ingress-nginx turns into directives of the same kind.
import { memoize } from "../../../../../common/collections.ts";
import { isProblem, type Problem } from "../../../../../common/problem.ts";
import type { Annotations } from "../annotations.ts";
import { parseSnippet } from "../grammar.ts";
import type { NginxOptions } from "../options.ts";
import { type Block, emptyBlock, type Origin, type Step, steers } from "./program.ts";
import { readBlock } from "./readers.ts";

/** Tells an Ingress of each thing once, however many rules meet it. */
class AnnotationOrigin implements Origin {
  isRefused = false;
  readonly #annotations: Annotations;
  readonly #name: string;
  readonly #told = new Set<string>();

  constructor(annotations: Annotations, name: string) {
    this.#annotations = annotations;
    this.#name = name;
  }

  refuse({ message }: Problem): void {
    if (!this.isRefused) this.#annotations.refuse(this.#name, message);
    this.isRefused = true;
  }

  warn({ message }: Problem): void {
    if (!this.#told.has(message)) this.#annotations.warn(this.#name, `has a directive without effect. ${message}`);
    this.#told.add(message);
  }

  note({ message }: Problem): void {
    this.#annotations.note(this.#name, `has a directive that needs nothing. ${message}`);
  }
}

export interface Sources {
  /** A snippet that cannot be read is empty, and its origin is refused. */
  readonly server: Block | undefined;
  readonly location: Block;
  readonly redirect: Step | undefined;
  readonly appRoot: Step | undefined;
  readonly ofRewriteTarget: Origin;
}

export const sourcesOf = memoize((nginx: NginxOptions): Sources => {
  const { annotations, serverSnippet, locationSnippet = "", movedTo, appRootUrl } = nginx;
  const originOf = (name: string): Origin => new AnnotationOrigin(annotations, name);
  const at = { origin: originOf(movedTo?.annotation ?? "") };
  return {
    server: serverSnippet ? read(serverSnippet, "server", originOf("server-snippet")) : undefined,
    location: read(locationSnippet, "location", originOf("configuration-snippet")),
    redirect: movedTo && { kind: "return", at, status: movedTo.status, text: movedTo.url, isRedirect: true },
    appRoot: appRootUrl ? fromRootTo(appRootUrl, originOf("app-root")) : undefined,
    ofRewriteTarget: originOf("rewrite-target"),
  };
});

/** Whether the Ingress's `configuration-snippet` may be what keeps requests from its backends. */
export function hasSteeringSnippet(nginx: NginxOptions): boolean {
  return nginx.locationSnippet !== undefined && steers(sourcesOf(nginx).location);
}

function read(text: string, kind: "server" | "location", origin: Origin): Block {
  const directives = parseSnippet(text);
  const block = isProblem(directives)
    ? directives
    : readBlock(directives, kind === "server" ? kind : "rule", { origin });
  if (!isProblem(block)) return block;
  origin.refuse(block);
  return emptyBlock(kind, { origin });
}

function fromRootTo(url: string, origin: Origin): Step {
  const at = { origin };
  const block = emptyBlock("if", at);
  block.steps.push({ kind: "return", at, status: 302, text: url });
  return { kind: "if", at, condition: { kind: "equals", subject: "$uri", text: "/" }, block };
}
