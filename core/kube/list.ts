import { hasStatus } from "./errors.ts";
import { type Connection, send } from "./http.ts";
import { type ApiObject, pathOf, type Resource } from "./resource.ts";

export interface ListOptions<T> {
  labelSelector?: string | undefined;
  /** Leaves out all but each object's metadata, where the server can. */
  form?: "metadata" | undefined;
  /** Applied page by page, so that unused fields never pile up. */
  keep?: (object: T) => T;
}

export interface ObjectList<T> {
  items: T[];
  resourceVersion: string;
}

interface Page<T> {
  metadata?: { resourceVersion?: string; continue?: string };
  items?: T[] | null;
}

const PAGE_SIZE = "500";
const AS_METADATA = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1, application/json";

async function readPages<T extends ApiObject>(
  connection: Connection,
  resource: Resource,
  { labelSelector, form, keep }: ListOptions<T>,
): Promise<ObjectList<T>> {
  const path = pathOf(resource);
  const items: T[] = [];
  for (let next: string | undefined; ; ) {
    const query = { labelSelector, limit: PAGE_SIZE, continue: next };
    const page: Page<T> = await send(connection, { path, query, accept: form && AS_METADATA });
    const resourceVersion = page.metadata?.resourceVersion;
    if (page.items === undefined || !resourceVersion) throw new Error(`GET ${path}: the reply is not a list`);
    for (const item of page.items ?? []) {
      // Items of the built-in kinds come without these two.
      item.apiVersion = resource.apiVersion;
      item.kind = resource.kind;
      items.push(keep ? keep(item) : item);
    }
    next = page.metadata?.continue;
    if (!next) return { items, resourceVersion };
  }
}

/** Lists across all namespaces: whole, or not at all. */
export async function list<T extends ApiObject>(
  connection: Connection,
  resource: Resource,
  options: ListOptions<T> = {},
): Promise<ObjectList<T>> {
  try {
    return await readPages(connection, resource, options);
  } catch (error) {
    // The continue token expired between two pages.
    if (hasStatus(error, 410)) return readPages(connection, resource, options);
    throw error;
  }
}
