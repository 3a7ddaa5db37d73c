import type { KubeObject } from "../../../../common/kube-object.ts";
import { isProblem, type Problem, unsupported } from "../../../../common/problem.ts";
import type { Findings } from "../../../values/diagnostics.ts";

export const PREFIX = "nginx.ingress.kubernetes.io/";

export type Parser<T> = (text: string) => T | Problem;

/** An Ingress's ingress-nginx annotations, by their names without the prefix. It remembers which were read. */
export class Annotations {
  readonly #values: Map<string, string>;
  readonly #read = new Set<string>();
  readonly #findings: Findings;
  readonly #written: KubeObject["metadata"]["annotations"];
  readonly #ofClass: ReadonlyMap<string, string>;
  /** The names whose value is the class's. */
  readonly #defaults: Set<string>;

  /** `defaults` are the class's, and count where the Ingress says nothing. */
  constructor({ metadata }: KubeObject, findings: Findings, defaults: Readonly<Record<string, string>> = {}) {
    const keys = Object.keys(metadata.annotations ?? {}).filter((key) => key.startsWith(PREFIX));
    const own = new Map(keys.sort().map((key) => [key.slice(PREFIX.length), `${metadata.annotations?.[key]}`.trim()]));
    const isUnset = (name: string): boolean => !own.has(name) && !own.has(name.replace("whitelist", "allowlist"));
    this.#ofClass = new Map(Object.entries(defaults).map(([name, value]) => [name, value.trim()]));
    this.#defaults = new Set([...this.#ofClass.keys()].filter(isUnset));
    this.#values = new Map([...own, ...[...this.#ofClass].filter(([name]) => this.#defaults.has(name))]);
    this.#findings = findings;
    this.#written = metadata.annotations;
  }

  get values(): ReadonlyMap<string, string> {
    return this.#values;
  }

  text(name: string): string | undefined {
    this.#read.add(name);
    return this.values.get(name);
  }

  isDefault(name: string): boolean {
    return this.#defaults.has(name);
  }

  /** With its leading blank lines, for messages that count lines. */
  untrimmed(name: string): string | undefined {
    return this.text(name) && `${this.#written?.[PREFIX + name]}`;
  }

  /** A bad value is ignored, with a warning. As in ingress-nginx, the class's default then counts. */
  optional<T>(name: string, parse: Parser<T>): T | undefined {
    return this.#parse(name, parse, (problem) => {
      this.warn(name, `is ignored. ${problem.message}`);
      const usual = this.isDefault(name) ? undefined : this.#ofClass.get(name);
      if (usual === undefined) return undefined;
      this.#defaults.add(name);
      this.#values.set(name, usual);
      return this.optional(name, parse);
    });
  }

  /** A bad value refuses the Ingress. */
  guarding<T>(name: string, parse: Parser<T>): T | undefined {
    return this.#parse<T>(name, parse, (problem) => {
      this.refuse(name, problem.message);
      return undefined;
    });
  }

  /** For what changes nothing here, or nothing in ingress-nginx either. */
  note(name: string, predicate: string): void {
    if (!this.isDefault(name)) this.#findings.note("NoEffect", `${PREFIX}${name} ${predicate}`);
  }

  warn(name: string, predicate: string, reason = "AnnotationIgnored"): void {
    this.#findings.warn(reason, `${this.#label(name)} ${predicate}`);
  }

  refuse(name: string, why: string): void {
    this.#findings.refuse(`${this.#label(name)} cannot be honoured. ${why}`);
  }

  unread(): [name: string, value: string][] {
    return [...this.values].filter(([name]) => !this.#read.has(name) && !this.isDefault(name));
  }

  #label(name: string): string {
    return this.isDefault(name) ? `ingress.annotationDefaults.${name} in the class's ProxyProfile` : PREFIX + name;
  }

  #parse<T>(name: string, parse: Parser<T>, instead: (problem: Problem) => T | undefined): T | undefined {
    const text = this.text(name);
    const value = text === undefined ? undefined : parse(text);
    return isProblem(value) ? instead(value) : value;
  }
}

export function isNot(text: string, wanted: string): Problem {
  return unsupported(`${JSON.stringify(text.slice(0, 100))} is not ${wanted}.`);
}

export function flag(text: string): boolean | Problem {
  if (/^(?:true|t|1)$/i.test(text)) return true;
  return /^(?:false|f|0)$/i.test(text) ? false : isNot(text, "true or false");
}

export function wholeNumber(least: number, most: number): Parser<number> {
  return (text) =>
    /^\d+$/.test(text) && Number(text) >= least && Number(text) <= most
      ? Number(text)
      : isNot(text, `a whole number from ${least} to ${most}`);
}

export function oneOf<const T extends string>(...choices: T[]): Parser<T> {
  return (text) =>
    choices.find((choice) => choice.toLowerCase() === text.toLowerCase()) ?? isNot(text, choices.join(" or "));
}

export function size(text: string): number | Problem {
  const [, digits, unit = ""] = /^(\d+)([kmg]?)$/i.exec(text) ?? [];
  if (digits === undefined) return isNot(text, "a size such as 512k or 8m");
  const bytes = Number(digits) * 1024 ** ["", "k", "m", "g"].indexOf(unit.toLowerCase());
  return Number.isSafeInteger(bytes) ? bytes : unsupported("A body size must be a whole number of bytes.");
}

export function list(text: string): string[] {
  return text
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);
}

const GUARDING = /auth|snippet|modsecurity|owasp|(?:white|allow|deny|black|block)-?list|satisfy|^proxy-ssl-verify$/;
/** Named like guards, but without them no more requests get through. */
const HARMLESS =
  /^(?:auth-(?:realm|signin.*|cache-.*|keepalive.*|tls-(?:error-page|verify-depth|pass-.*))|limit-(?:white|allow)list|modsecurity-transaction-id)$/;
const SWITCHED_OFF = /^(?:enable-\S+ false|proxy-ssl-verify off|satisfy all|\S+-snippet )$/i;

export function isGuarding(name: string, value: string): boolean {
  return GUARDING.test(name) && !HARMLESS.test(name) && !SWITCHED_OFF.test(`${name} ${value}`);
}
