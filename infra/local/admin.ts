import { Agent, request as send } from "undici";
import { parseAllDocuments } from "yaml";
import { groupVersionPath } from "../../core/kube/resource.ts";
import type { KeyPair } from "../certificates.ts";

export type Manifest = {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string; annotations?: Record<string, string> };
};
type Resource = { name: string; kind: string; namespaced: boolean };

/** The local cluster's API, as its administrator. */
export type Admin = {
  /** Returns the parsed answer. Unless that is a success, it throws an error that has the `status`. */
  request<T = unknown>(method: string, path: string, body?: unknown, contentType?: string): Promise<T>;
  /** Applies objects in order, on the server side. Those without a namespace go to `default`. */
  apply(objectsOrYaml: string | object | object[], options?: { dryRun?: boolean }): Promise<void>;
  /** Calls back whenever something at a list's path changes, until the server ends the watch. */
  watch(path: string, onChange: () => void, signal: AbortSignal): Promise<void>;
  close(): Promise<void>;
};

export function connectAdmin(server: string, ca: string, identity: KeyPair): Admin {
  const dispatcher = new Agent({ connect: { ca, ...identity }, allowH2: false });
  const resources = new Map<string, Resource>();

  async function request<T>(method: string, path: string, body?: unknown, contentType?: string): Promise<T> {
    const type = contentType ?? (method === "PATCH" ? "application/merge-patch+json" : "application/json");
    const response = await send(server + path, {
      dispatcher,
      method,
      headers: { "content-type": type, "user-agent": "local-admin" },
      body: body === undefined || typeof body === "string" ? body : JSON.stringify(body),
    });
    const text = await response.body.text();
    const answer = response.headers["content-type"]?.includes("json") ? JSON.parse(text) : text;
    const status = response.statusCode;
    if (status < 300) return answer;
    throw Object.assign(new Error(`${method} ${path} answered ${status}: ${answer.message ?? text}`), { status });
  }

  async function pathOf({ apiVersion, kind, metadata }: Manifest): Promise<string> {
    const base = groupVersionPath(apiVersion);
    if (!resources.has(`${base} ${kind}`)) {
      for (const found of (await request<{ resources: Resource[] }>("GET", base)).resources) {
        if (!found.name.includes("/")) resources.set(`${base} ${found.kind}`, found);
      }
    }
    const resource = resources.get(`${base} ${kind}`);
    if (!resource) throw new Error(`The cluster does not serve ${kind} in ${apiVersion}`);
    const scope = resource.namespaced ? `/namespaces/${metadata.namespace ?? "default"}` : "";
    return `${base}${scope}/${resource.name}/${encodeURIComponent(metadata.name)}`;
  }

  async function apply(input: string | object | object[], { dryRun = false } = {}): Promise<void> {
    for (const object of typeof input === "string" ? parseManifests(input) : ([input].flat() as Manifest[])) {
      const path = `${await pathOf(object)}?fieldManager=kubectl&force=true${dryRun ? "&dryRun=All" : ""}`;
      await request("PATCH", path, object, "application/apply-patch+yaml");
    }
  }

  async function watch(path: string, onChange: () => void, signal: AbortSignal): Promise<void> {
    const query = `${path.includes("?") ? "&" : "?"}watch=true&resourceVersion=0`;
    const response = await send(server + path + query, { dispatcher, signal, bodyTimeout: 0 });
    for await (const _ of response.body) onChange();
  }

  return { request, apply, watch, close: () => dispatcher.destroy() };
}

export function parseManifests(yaml: string): Manifest[] {
  return parseAllDocuments(yaml).flatMap((document) => {
    if (document.errors[0]) throw document.errors[0];
    return document.toJS() ?? [];
  });
}
