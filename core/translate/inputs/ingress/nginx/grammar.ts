// nginx's configuration grammar, as `ngx_conf_read_token` reads it. What a directive means is left to the callers.
import { isProblem, type Problem, unsupported } from "../../../../common/problem.ts";

export interface Directive {
  readonly name: string;
  /** Without their quotes, and with nginx's escapes resolved. Variables are still text. */
  readonly args: readonly string[];
  /** Where the name stands. The annotation's first line is 1. */
  readonly line: number;
  /** Present if the directive ends in braces and not in a semicolon. */
  readonly block?: readonly Directive[];
}

/** The limit on a word is nginx's own. */
export const SNIPPET_LIMITS = { bytes: 65_536, directives: 1000, depth: 8, wordBytes: 4095 } as const;

/** A problem with a directive, in the form that every message about a snippet has. */
export function directiveProblem({ name, line }: Pick<Directive, "name" | "line">, why: string): Problem {
  return unsupported(`Line ${line}, ${JSON.stringify(name.slice(0, 60))}: ${why}`);
}

/** Takes the annotation as it was written (`Annotations.untrimmed`), so that the lines are the author's. */
export function parseSnippet(text: string): Directive[] | Problem {
  if (exceeds(text, SNIPPET_LIMITS.bytes))
    return unsupported(`A snippet can have ${SNIPPET_LIMITS.bytes} bytes at most.`);
  const reader = new Reader(asNginxGetsIt(text));
  const top: Directive[] = [];
  const open: (Directive & { block: Directive[] })[] = [];
  for (let count = 0; ; ) {
    const statement = reader.statement();
    if (isProblem(statement)) return statement;
    const { words, line, end } = statement;
    const [name, ...args] = words;
    const innermost = open.at(-1);
    if (name === undefined) {
      if (end === "") return innermost ? directiveProblem(innermost, 'Its block lacks the closing "}".') : top;
      if (end !== "}" || !open.pop()) return unexpected(end, line);
      continue;
    }
    const directive = { name, args, line };
    if (end === "" || end === "}") return directiveProblem(directive, 'It lacks the closing ";".');
    if (++count > SNIPPET_LIMITS.directives) {
      return directiveProblem(directive, `A snippet can have ${SNIPPET_LIMITS.directives} directives at most.`);
    }
    const siblings = innermost?.block ?? top;
    if (end === ";") {
      siblings.push(directive);
      continue;
    }
    // Such a block has Lua's grammar, so reading on would report a mistake that is none.
    if (name.endsWith("_by_lua_block")) return directiveProblem(directive, "Lua is not supported.");
    if (open.length === SNIPPET_LIMITS.depth) {
      return directiveProblem(directive, `Blocks can be nested ${SNIPPET_LIMITS.depth} deep at most.`);
    }
    const opened = { ...directive, block: [] };
    siblings.push(opened);
    open.push(opened);
  }
}

/** ingress-nginx trims each line, even within quotes, and turns a lone CR into a space. An editor's BOM goes too. */
function asNginxGetsIt(text: string): string {
  return text
    .split("\n")
    .map((line) => line.trim().replaceAll("\r", " "))
    .join("\n");
}

function exceeds(text: string, bytes: number): boolean {
  return text.length > bytes || (text.length * 3 > bytes && new TextEncoder().encode(text).length > bytes);
}

function unexpected(character: string, line: number): Problem {
  return unsupported(`Line ${line}: ${JSON.stringify(character)} is not expected here.`);
}

interface Statement {
  readonly words: readonly string[];
  readonly line: number;
  /** One of `;`, `{` and `}`, or empty at the end of the text. */
  readonly end: string;
}

const SPACE = new Set(" \t\n");
const ENDS_STATEMENT = new Set(";{}");
/** Neither `}` nor `#` nor a quote ends a word that has begun. */
const ENDS_WORD = new Set(" \t\n;{");
const ESCAPES: Record<string, string> = { t: "\t", r: "\r", n: "\n" };

class Reader {
  readonly #text: string;
  #at = 0;
  #line = 1;

  constructor(text: string) {
    this.#text = text;
  }

  statement(): Statement | Problem {
    const words: string[] = [];
    this.#skipBlanks();
    const line = this.#line;
    while (this.#peek() !== "" && !ENDS_STATEMENT.has(this.#peek())) {
      const wordLine = this.#line;
      const word = this.#word();
      if (isProblem(word)) {
        const [name] = words;
        if (name === undefined) return unsupported(`Line ${wordLine}: ${word.message}`);
        return directiveProblem({ name, line: wordLine }, word.message);
      }
      words.push(word);
      this.#skipBlanks();
    }
    return { words, line, end: this.#take() };
  }

  #word(): string | Problem {
    const quote = this.#peek() === '"' || this.#peek() === "'" ? this.#take() : undefined;
    const start = this.#at;
    let afterDollar = false;
    for (let next = this.#peek(); next !== ""; next = this.#peek()) {
      const opensVariable: boolean = afterDollar && next === "{";
      if (quote ? next === quote : ENDS_WORD.has(next) && !opensVariable) break;
      afterDollar = opensVariable || next === "$";
      if (this.#take() === "\\") this.#take();
    }
    const written = this.#text.slice(start, this.#at);
    if (quote) {
      if (this.#take() === "") return unsupported("A quote is not closed.");
      const next = this.#peek();
      if (next !== "" && next !== ")" && !ENDS_WORD.has(next)) {
        return unsupported(`${JSON.stringify(next)} is not expected after a closing quote.`);
      }
    }
    if (exceeds(written, SNIPPET_LIMITS.wordBytes)) {
      return unsupported(`A word can have ${SNIPPET_LIMITS.wordBytes} bytes at most.`);
    }
    // Any other backslash stays, which is why a regular expression needs no doubled ones.
    return written.replace(/\\(["'\\trn])/g, (_, escaped: string) => ESCAPES[escaped] ?? escaped);
  }

  #skipBlanks(): void {
    for (;;) {
      if (this.#peek() === "#") while (this.#peek() !== "" && this.#peek() !== "\n") this.#take();
      if (!SPACE.has(this.#peek())) return;
      this.#take();
    }
  }

  #peek(): string {
    return this.#text.charAt(this.#at);
  }

  #take(): string {
    const character = this.#peek();
    if (character !== "") this.#at++;
    if (character === "\n") this.#line++;
    return character;
  }
}
