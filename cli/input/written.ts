import type { YamlPath } from "../../functions/yaml/documents.ts";
import { documentsOf, type Source } from "./documents.ts";

/** `file:line`, of the field or else of the nearest one above it. */
export type PlaceOf = (path: YamlPath) => string;

/** A document of a file, or an item of a list there. */
export interface Written {
  value: unknown;
  placeOf: PlaceOf;
}

/** `keepNulls` is for kinds that no API server gets, where an empty field may be a mistake. */
export function* writtenIn(sources: readonly Source[], { keepNulls = false } = {}): Generator<Written> {
  for (const source of sources) {
    for (const document of documentsOf(source)) {
      for (const { value, path } of flatten(keepNulls ? document.value : withoutNulls(document.value), [])) {
        yield { value, placeOf: (within) => `${source.name}:${document.lineOf([...path, ...within])}` };
      }
    }
  }
}

/** The API server drops nulls, such as a key with nothing after it. */
export function withoutNulls(value: unknown): unknown {
  return JSON.parse(JSON.stringify(value), (_key, inner: unknown) => inner ?? undefined);
}

/** Opens arrays and lists. The API server leaves the type off a typed list's items. */
function flatten(value: unknown, path: YamlPath): { value: unknown; path: YamlPath }[] {
  if (value === undefined || value === null) return [];
  if (Array.isArray(value)) return value.flatMap((item, index) => flatten(item, [...path, index]));
  const { apiVersion, kind, items } = value as Record<string, unknown>;
  if (typeof kind !== "string" || !kind.endsWith("List") || !Array.isArray(items)) return [{ value, path }];
  const type = kind === "List" ? {} : { apiVersion, kind: kind.slice(0, -"List".length) };
  return flatten(
    items.map((item) => ({ ...type, ...item })),
    [...path, "items"],
  );
}
