import { hiding, type Phrase } from "../../common/phrases.ts";
import type { ErrorPage, Page } from "../model/http.ts";
import type { HttpListener } from "../model/listeners.ts";
import type { Policy } from "../model/policies.ts";

/** A proxy holds each page once for each port, within a configuration of limited size. */
export const MAX_PAGE_BYTES = 262_144;

/** Of all that a listener's entries inherit, only this applies to requests that match none. */
export function unmatchedPolicy({ policies }: HttpListener): Policy {
  const { errorPages } = policies.inherited;
  return errorPages ? { errorPages } : {};
}

export function errorPageFor(status: number, pages: readonly ErrorPage[]): ErrorPage | undefined {
  return pages.find(({ ranges }) => ranges.some(({ from, to }) => status >= from && status <= to));
}

export function pageText({ id, contentType, bytes }: Page): Phrase {
  return hiding(`${bytes} bytes of ${contentType.split(";", 1)[0]}`, id);
}
