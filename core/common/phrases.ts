import { Buffer } from "node:buffer";
import { sortedBy } from "./collections.ts";
import { digest } from "./digest.ts";
import { REDACTED } from "./redaction.ts";

const MOST_ITEMS = 10;
const LONGEST_WORD = 500;

/** A text for people, alone or with a digest of what it leaves out. The digest is compared and never shown. */
export type Phrase = string | [text: string, digest: string];

/** Phrases by what they tell of, such as `rate limit`. */
export type Description = Record<string, Phrase>;

export const textOf = (phrase: Phrase): string => (typeof phrase === "string" ? phrase : phrase[0]);

/** A guess can be checked against this digest, so a table holds it only after `withKeyedDigests`. */
export function hiding(text: string, hidden: string): Phrase {
  return [text, digest(hidden)];
}

export function joined(parts: readonly (Phrase | false | undefined)[], separator = ", "): Phrase {
  const present = parts.filter((part): part is Phrase => Boolean(part));
  const text = present.map(textOf).join(separator);
  return present.some(Array.isArray) ? hiding(text, present.join()) : text;
}

/** Sorted, and without those that are empty. */
export function descriptionOf(all: Record<string, Phrase | false | undefined>): Description {
  const present = Object.entries(all).filter((entry): entry is [string, Phrase] => Boolean(entry[1]));
  return Object.fromEntries(sortedBy(present, ([name]) => name));
}

export const hiddenValue = (lead: string, value: string): Phrase => hiding(`${lead}${REDACTED}`, value);

/** Plain data as `name=value` pairs, whatever the order of its fields. An empty list is left out, unless it has a word. */
export function spelled(value: unknown, emptyList = ""): string {
  if (Array.isArray(value)) return value.map((item) => spelled(item, emptyList)).join(",") || emptyList;
  if (typeof value !== "object" || value === null) return String(value ?? "");
  return sortedBy(Object.entries(value), ([name]) => name)
    .map(([name, inner]) => [name, spelled(inner, emptyList)])
    .filter(([, text]) => text)
    .map(([name, text]) => (text?.includes("=") ? `${name}=(${text})` : `${name}=${text}`))
    .join(" ");
}

/** How the first certificate's SHA-256 fingerprint starts. */
export function fingerprint(pem: string): Phrase {
  const der = Buffer.from(/-----BEGIN CERTIFICATE-----([^-]*)/.exec(pem)?.[1] ?? "", "base64");
  return hiding(`sha256:${digest(der)}`, pem);
}

export const percent = (share: number, digits = 6): string => `${Number((share * 100).toPrecision(digits))}%`;

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;
}

/** For an answer that tells of many things. A list can have thousands of items, and a pattern as many characters. */
export function shortText(phrase: Phrase): string {
  return textOf(phrase).replace(/\S+/g, (word) => {
    const items = word.replace(/,$/, "").split(",");
    const rest =
      items.length > MOST_ITEMS ? ` and ${items.length - MOST_ITEMS} more${word.endsWith(",") ? "," : ""}` : "";
    const shown = rest ? items.slice(0, MOST_ITEMS).join(",") : word;
    return (shown.length > LONGEST_WORD ? `${shown.slice(0, LONGEST_WORD).toWellFormed()}…` : shown) + rest;
  });
}

/** Each part as `what: phrase`. */
export function linesOf(description: Description, show: (phrase: Phrase) => string = textOf): string[] {
  return Object.entries(description).map(([aspect, phrase]) => `${aspect}: ${show(phrase)}`);
}

/** Where two tell of the same thing, neither hides the other. */
export function combined(descriptions: readonly Description[]): Description {
  const byAspect = Map.groupBy(descriptions.flatMap(Object.entries<Phrase>), ([aspect]) => aspect);
  const phrases = [...byAspect].map(([aspect, all]) => [
    aspect,
    all.length === 1
      ? all[0]?.[1]
      : joined(
          all.map(([, phrase]) => phrase),
          "; ",
        ),
  ]);
  return descriptionOf(Object.fromEntries(phrases));
}
