/** A kind at one API version. */
export interface Resource {
  apiVersion: string;
  kind: string;
  plural: string;
}

export interface Address {
  namespace?: string | undefined;
  name?: string | undefined;
  subresource?: string | undefined;
}

/** The part of an object that the client itself reads. */
export interface ApiObject {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string; uid?: string; resourceVersion?: string };
}

export function groupVersionPath(apiVersion: string): string {
  return apiVersion.includes("/") ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
}

function segment(text: string): string {
  // Encoding leaves dots alone, and a URL parser would resolve them.
  if (text === "" || text === "." || text === "..") throw new Error(`"${text}" is not a valid name`);
  return `/${encodeURIComponent(text)}`;
}

export function pathOf(resource: Resource, { namespace, name, subresource }: Address = {}): string {
  const scope = namespace === undefined ? [] : ["namespaces", namespace];
  const segments = [...scope, resource.plural, name, subresource].filter((part) => part !== undefined);
  return groupVersionPath(resource.apiVersion) + segments.map(segment).join("");
}
