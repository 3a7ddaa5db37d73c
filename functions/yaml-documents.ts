import {
  Composer,
  type CST,
  type Document,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isPair,
  isScalar,
  Lexer,
  LineCounter,
  type Node,
  Parser,
  type ScalarTag,
  type YAMLError,
  type YAMLMap,
} from "yaml";

export type YamlPath = readonly PropertyKey[];

export interface YamlDocument {
  value: unknown;
  /** The line of the value at `path`, or of the nearest one around it. */
  lineOf(path: YamlPath): number;
}

/** Its message quotes nothing of the text, which may hold a key. */
export class YamlError extends Error {
  override name = "YamlError";
  readonly line: number;

  constructor(line: number, message: string) {
    super(message);
    this.line = line;
  }
}

export const MAX_DEPTH = 200;
const TOO_DEEP = `Nested more than ${MAX_DEPTH} levels deep`;

/** kubectl reads these as YAML 1.1 does, so a file must not mean something else here. */
const KUBECTL_SCALARS = [
  scalarTag("bool", /^(?:y|Y|yes|Yes|YES|on|On|ON)$/, () => true),
  scalarTag("bool", /^(?:n|N|no|No|NO|off|Off|OFF)$/, () => false),
  scalarTag("int", /^0[0-7]+$/, (text) => Number.parseInt(text, 8)),
];

/** Where the library's messages go on to quote the text. */
const QUOTATION = /(?<!,) ?(?<! ):\s.*|(?<=^Invalid escape sequence).*/s;

function scalarTag(name: string, test: RegExp, resolve: (text: string) => unknown): ScalarTag {
  return { tag: `tag:yaml.org,2002:${name}`, default: true, test, resolve };
}

function causeOf({ code, message }: YAMLError): string {
  if (code === "TAG_RESOLVE_FAILED") return "Unknown tag; put a value that starts with ! in quotes";
  return code === "BAD_DIRECTIVE" ? "Invalid directive" : message.replace(QUOTATION, "");
}

/** Undoes what `cat` leaves between files: byte-order marks, and JSON objects with no separator. Lines stay put. */
function asOneStream(text: string): string {
  const unmarked = text.replace(/^\ufeff/gm, "");
  return /^\s*\{/.test(unmarked) ? unmarked.replace(/(\}[ \t]*(?:\r?\n)+)\{/g, "$1--- {") : unmarked;
}

interface Extent {
  /** The characters that the aliases in a node stand for. */
  aliased: number;
  depth: number;
}

/** Reads one text, whose documents share the allowance for aliases. */
class Reader {
  readonly #lines = new LineCounter();
  readonly #maxAliased: number;
  readonly #anchors = new Map<string, Node>();
  readonly #extents = new Map<Node, Extent>();
  #aliased = 0;

  constructor(maxAliased: number) {
    this.#maxAliased = maxAliased;
  }

  *documents(text: string): Generator<YamlDocument> {
    const composer = new Composer({
      merge: true,
      logLevel: "error",
      // The library's own check takes quadratic time.
      uniqueKeys: false,
      customTags: (tags) => [...KUBECTL_SCALARS, ...tags],
    });
    for (const document of composer.compose(this.#tokens(text))) {
      const [error] = document.errors;
      if (error) throw this.#errorAt(error.pos[0], causeOf(error));
      this.#anchors.clear();
      this.#extents.clear();
      this.#expand(document.contents);
      const value = this.#valueOf(document);
      if (value != null) yield { value, lineOf: (path): number => this.#lineOf(document, path) };
    }
  }

  /** Stops at the first token that is too deep, before anything recurses over it. */
  *#tokens(text: string): Generator<CST.Token> {
    const parser = new Parser(this.#lines.addNewLine);
    this.#lines.addNewLine(0);
    for (const lexeme of new Lexer().lex(text)) {
      yield* parser.next(lexeme);
      // The stack also holds the document and the scalar being read.
      if (parser.stack.length > MAX_DEPTH + 2) throw this.#errorAt(parser.offset - 1, TOO_DEEP);
    }
    yield* parser.end();
  }

  /** Puts each alias's node in its place, without copying, and adds up what the copies will take. */
  #expand(node: unknown): Extent & { node: unknown } {
    if (!isNode(node)) return { node, aliased: 0, depth: 0 };
    if (isAlias(node)) return this.#follow(node, node.source);
    if (node.anchor) this.#anchors.set(node.anchor, node);
    const extent = { aliased: 0, depth: 0 };
    const expand = (child: unknown): unknown => {
      const inner = this.#expand(child);
      extent.aliased += inner.aliased;
      extent.depth = Math.max(extent.depth, inner.depth + 1);
      return inner.node;
    };
    if (isCollection(node)) {
      node.items = node.items.map((item) =>
        isPair(item) ? Object.assign(item, { key: expand(item.key), value: expand(item.value) }) : expand(item),
      );
    }
    if (isMap(node)) this.#checkKeys(node);
    if (extent.depth > MAX_DEPTH) throw this.#errorAt(startOf(node), TOO_DEEP);
    if (node.anchor) this.#extents.set(node, extent);
    return { node, ...extent };
  }

  #follow(alias: Node, name: string): Extent & { node: Node } {
    const at = startOf(alias);
    const node = this.#anchors.get(name);
    if (!node) throw this.#errorAt(at, "Unresolved alias; put a value that starts with * in quotes");
    const extent = this.#extents.get(node);
    if (!extent) throw this.#errorAt(at, "An alias stands for a value that contains it");
    const aliased = extent.aliased + (node.range?.[1] ?? 0) - startOf(node);
    this.#aliased += aliased;
    if (this.#aliased > this.#maxAliased) {
      throw this.#errorAt(at, `Aliases stand for more than ${this.#maxAliased} characters`);
    }
    return { node, aliased, depth: extent.depth };
  }

  #checkKeys({ items }: YAMLMap): void {
    const seen = new Set<unknown>();
    for (const { key } of items) {
      if (isCollection(key)) {
        throw this.#errorAt(startOf(key), "A key must be text; is this a template that was not rendered?");
      }
      if (!isScalar(key)) continue;
      if (seen.has(key.value)) throw this.#errorAt(startOf(key), "Map keys must be unique");
      seen.add(key.value);
    }
  }

  #valueOf(document: Document): unknown {
    try {
      return document.toJS();
    } catch (error) {
      throw new YamlError(this.#lineOf(document, []), (error as Error).message.replace(QUOTATION, ""));
    }
  }

  #lineOf(document: Document, path: YamlPath): number {
    const node = document.getIn(path, true);
    if (!isNode(node) && path.length > 0) return this.#lineOf(document, path.slice(0, -1));
    return this.#lines.linePos(isNode(node) ? startOf(node) : 0).line;
  }

  #errorAt(offset: number, message: string): YamlError {
    return new YamlError(this.#lines.linePos(offset).line, message);
  }
}

function startOf(node: Node): number {
  return node.range?.[0] ?? 0;
}

/** The documents of a YAML or JSON text that are not empty. Its aliases may stand for `maxAliased` characters in all. */
export function yamlDocuments(text: string, maxAliased: number): Generator<YamlDocument> {
  return new Reader(maxAliased).documents(asOneStream(text));
}
