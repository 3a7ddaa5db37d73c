// An Ingress's snippets, and those of its annotations that ingress-nginx turns into directives of the same kind.
import { memoize } from "../../../../../common/collections.ts";
import { isProblem } from "../../../../../common/problem.ts";
import type { Annotations } from "../annotations.ts";
import type { NginxOptions } from "../options.ts";
import { parseSnippet } from "./grammar.ts";
import { type Block, emptyBlock, type Origin, readBlock, type Step, steers } from "./program.ts";

/** Tells an Ingress of each thing once, however many rules meet it. */
export function originOf(annotations: Annotations, name: string): Origin {
  const told = new Set<string>();
  const origin = {
    isRefused: false,
    refuse({ message }) {
      if (!origin.isRefused) annotations.refuse(name, message);
      origin.isRefused = true;
    },
    warn({ message }) {
      if (!told.has(message)) annotations.warn(name, `has a directive without effect. ${message}`);
      told.add(message);
    },
    note: ({ message }) => annotations.note(name, `has a directive that needs nothing. ${message}`),
  } as Origin & { isRefused: boolean };
  return origin;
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
  const at = { origin: originOf(annotations, movedTo?.annotation ?? "") };
  return {
    server: serverSnippet ? read(serverSnippet, "server", originOf(annotations, "server-snippet")) : undefined,
    location: read(locationSnippet, "location", originOf(annotations, "configuration-snippet")),
    redirect: movedTo && { kind: "return", at, status: movedTo.status, text: movedTo.url, isRedirect: true },
    appRoot: appRootUrl ? fromRootTo(appRootUrl, originOf(annotations, "app-root")) : undefined,
    ofRewriteTarget: originOf(annotations, "rewrite-target"),
  };
});

/** Whether the Ingress's `configuration-snippet` may be what keeps requests from its backends. */
export function hasSteeringSnippet(nginx: NginxOptions): boolean {
  return nginx.locationSnippet !== undefined && steers(sourcesOf(nginx).location);
}

function read(text: string, kind: Block["block"], origin: Origin): Block {
  const directives = parseSnippet(text);
  const block = isProblem(directives) ? directives : readBlock(directives, kind, { origin });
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
