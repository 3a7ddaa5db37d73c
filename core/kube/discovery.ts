import { hasStatus } from "./errors.ts";
import { type Connection, send } from "./http.ts";
import { groupVersionPath, type Resource } from "./resource.ts";

interface ResourceList {
  resources: { name: string; kind: string }[];
}

/** The kinds served at one version of a group. Only a 404 means none: any other failure would look like deletions. */
export async function discover(connection: Connection, apiVersion: string): Promise<Resource[]> {
  try {
    const { resources } = await send<ResourceList>(connection, { path: groupVersionPath(apiVersion) });
    return resources
      .filter(({ name }) => !name.includes("/"))
      .map(({ name, kind }) => ({ apiVersion, kind, plural: name }));
  } catch (error) {
    if (hasStatus(error, 404)) return [];
    throw error;
  }
}
