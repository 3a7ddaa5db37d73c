import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { Pool } from "undici";
import { bracketed } from "../core/common/hostnames.ts";
import { listIn } from "../core/common/kube-object.ts";
import { GATEWAY_GROUP } from "../core/common/names.ts";
import { type Connection, send } from "../core/kube/http.ts";

export interface SiteOptions {
  class: string;
  port: number;
  /** For an implementation that puts no address in the Gateway's status. */
  address?: string | undefined;
  /** Has `sh` and `httpd`, as busybox does. */
  image: string;
  /** How long any one thing may take, in seconds. */
  patience: number;
}

export interface Answer {
  /** 0 if the request failed. */
  status: number;
  body: string;
}

const APPS = ["even", "odd"] as const;
const CLIENTS = 8;
const REQUEST_TIMEOUT_MS = 2_000;

/** What the pod behind a Service answers. Neighbours differ, so that a switch between them shows. */
export const answerOf = (service: number): string => APPS[service % 2] ?? "";

/** Runs `work` for each number below `count`, as eight clients would. */
export async function forEach(count: number, work: (index: number) => Promise<unknown>): Promise<void> {
  await pLimit(CLIENTS).map(Array.from({ length: count }).keys(), work);
}

const rulesFor = (service: number): object[] => [{ backendRefs: [{ name: `web-${service}`, port: 80 }] }];

/** A namespace with a Gateway and two backends, seen as its users see it: through the API and through the Gateway. */
export class Site implements AsyncDisposable {
  readonly #connection: Connection;
  readonly #options: SiteOptions;
  readonly #namespace = `probe-${crypto.randomUUID().slice(0, 8)}`;
  #gateway: Pool | undefined;

  constructor(connection: Connection, options: SiteOptions) {
    this.#connection = connection;
    this.#options = options;
  }

  /** Resolves once the Gateway has an address, and each of that many Services a ready pod. */
  async build(services: number): Promise<void> {
    const { class: gatewayClassName, port, address } = this.#options;
    await this.#create("/api/v1/namespaces", this.#namespace, {});
    await this.until("the default service account", 100, async () => (await this.#list("serviceaccounts")).length);
    await Promise.all(APPS.map((app) => this.#create(this.#path("pods"), app, this.#backend(app), { app })));
    await forEach(services, (index) =>
      this.#create(this.#path("services"), `web-${index}`, {
        spec: { selector: { app: answerOf(index) }, ports: [{ name: "http", port: 80, targetPort: 8080 }] },
      }),
    );
    const spec = { gatewayClassName, listeners: [{ name: "http", protocol: "HTTP", port }] };
    await this.#createRouting("Gateway", "probe", spec);
    const host =
      address ??
      (await this.until("the Gateway's address", 200, async () => {
        const [gateway] = await this.#list("gateways", GATEWAY_GROUP);
        return listIn(gateway?.status, "addresses")[0]?.value;
      }));
    this.#gateway = new Pool(`http://${bracketed(String(host))}:${port}`);
    await this.until("the backends", 1_000, async () => {
      const endpoints = (await this.#list("endpointslices", "discovery.k8s.io")).flatMap((slice) =>
        listIn(slice, "endpoints"),
      );
      return endpoints.filter(({ conditions }) => Object(conditions).ready).length >= services;
    });
  }

  /** Its host is its name under example.com. */
  addRoute(name: string, service: number): Promise<unknown> {
    const spec = { parentRefs: [{ name: "probe" }], hostnames: [`${name}.example.com`], rules: rulesFor(service) };
    return this.#createRouting("HTTPRoute", name, spec);
  }

  pointRoute(name: string, service: number): Promise<unknown> {
    return send(this.#connection, {
      method: "PATCH",
      path: `${this.#path("httproutes", GATEWAY_GROUP)}/${name}`,
      contentType: "application/merge-patch+json",
      body: { spec: { rules: rulesFor(service) } },
    });
  }

  async areAllAccepted(): Promise<boolean> {
    return (await this.#list("httproutes", GATEWAY_GROUP)).every(({ status }) =>
      listIn(status, "parents")
        .flatMap((parent) => listIn(parent, "conditions"))
        .some(({ type, status }) => type === "Accepted" && status === "True"),
    );
  }

  async visit(route: string): Promise<Answer> {
    if (!this.#gateway) throw new Error("the site is not built yet");
    const headers = { host: `${route}.example.com` };
    try {
      const signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
      const { statusCode, body } = await this.#gateway.request({ method: "GET", path: "/", headers, signal });
      return { status: statusCode, body: await body.text() };
    } catch {
      return { status: 0, body: "" };
    }
  }

  /** Repeats a check until it gives something true. */
  async until<T>(what: string, everyMs: number, check: () => T | Promise<T>): Promise<T> {
    for (const deadline = Date.now() + this.#options.patience * 1000; Date.now() < deadline; await sleep(everyMs)) {
      const found = await check();
      if (found) return found;
    }
    throw new Error(`gave up waiting for ${what}`);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#gateway?.destroy();
    await send(this.#connection, { method: "DELETE", path: `/api/v1/namespaces/${this.#namespace}` });
  }

  #backend(app: string): object {
    const command = ["sh", "-c", `printf ${app} >/www/index.html && exec httpd -f -p 8080 -h /www`];
    const container = { name: "web", image: this.#options.image, command };
    const containers = [{ ...container, volumeMounts: [{ name: "www", mountPath: "/www" }] }];
    return { spec: { terminationGracePeriodSeconds: 0, containers, volumes: [{ name: "www", emptyDir: {} }] } };
  }

  #path(plural: string, group?: string): string {
    return `${group ? `/apis/${group}` : "/api"}/v1/namespaces/${this.#namespace}/${plural}`;
  }

  /** From the API server's cache, so that asking slows nothing. */
  async #list(plural: string, group?: string): Promise<Record<string, unknown>[]> {
    const query = { resourceVersion: "0" };
    return listIn(await send(this.#connection, { path: this.#path(plural, group), query }), "items");
  }

  #create(path: string, name: string, fields: object, labels?: object): Promise<unknown> {
    return send(this.#connection, { method: "POST", path, body: { ...fields, metadata: { name, labels } } });
  }

  #createRouting(kind: string, name: string, spec: object): Promise<unknown> {
    const path = this.#path(`${kind.toLowerCase()}s`, GATEWAY_GROUP);
    return this.#create(path, name, { apiVersion: `${GATEWAY_GROUP}/v1`, kind, spec });
  }
}
