import { type Command, Option } from "commander";
import * as z from "zod";
import { describeError } from "../../core/kube/errors.ts";
import { sleep } from "../../core/kube/sleep.ts";
import {
  type AgentInput,
  type ClusterChange,
  type ClusterInfo,
  type CredentialsInput,
  clusterPageSchema,
  clusterSchema,
  errorSchema,
  type Installation,
  installationSchema,
  type NewClusterInput,
  type ResealPage,
  resealPageSchema,
  TICKET_HEADER,
  type TokenInfo,
  tokenSchema,
  waitingSchema,
} from "../../functions/api/schemas.ts";
import { isLoopback } from "../../infra/local/sockets.ts";
import { readText } from "../input/read-text.ts";
import { isBaseUrl, withoutSlash } from "../input/urls.ts";
import { UsageError } from "../terminal/errors.ts";
import { note, oneLine } from "../terminal/output.ts";

export interface ApiOptions {
  url?: string | undefined;
  tokenFile?: string | undefined;
}

// Longer than the API waits for a worker to try new credentials.
const TIMEOUT_MS = 60_000;
const ROUNDS_BEFORE_NOTE = 3;

export function addApiOptions(command: Command): Command {
  return command
    .addOption(new Option("--url <url>", "the admin API's address").env("WAKEGATE_URL"))
    .option("--token-file <file>", "holds the admin API's token (default: the variable WAKEGATE_TOKEN)");
}

/** The admin API answered, and refused. */
export class Refusal extends Error {
  override name = "Refusal";
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }

  /** Whether the same request may work in a moment. */
  get isTransient(): boolean {
    return this.status === 429 || this.status >= 500;
  }
}

function baseOf(text: string | undefined): string {
  if (!text) throw new UsageError("give the admin API's address with --url or WAKEGATE_URL");
  const url = URL.parse(text);
  if (!url || !/^https?:$/.test(url.protocol) || !isBaseUrl(url)) {
    throw new UsageError("the admin API's address must be an http or https URL without a user, query or fragment");
  }
  if (url.protocol === "http:" && !isLoopback(url.hostname)) {
    throw new UsageError(
      `refusing to send the token to ${url.host} over plain http; use https, or a tunnel to loopback`,
    );
  }
  return withoutSlash(url.href);
}

async function tokenOf(file: string | undefined): Promise<string> {
  const token = (file ? await readText(file) : (process.env.WAKEGATE_TOKEN ?? "")).trim();
  if (!token && !file) throw new UsageError("give the admin API's token in WAKEGATE_TOKEN or with --token-file");
  // `fetch` would quote a malformed header in its error.
  if (!/^[!-~]+$/.test(token)) throw new UsageError(`${file ?? "WAKEGATE_TOKEN"} must hold one token and nothing else`);
  return token;
}

export class AdminClient {
  readonly #base: string;
  readonly #token: string;

  private constructor(base: string, token: string) {
    this.#base = base;
    this.#token = token;
  }

  static async open({ url, tokenFile }: ApiOptions): Promise<AdminClient> {
    return new AdminClient(baseOf(url), await tokenOf(tokenFile));
  }

  #send(method: string, path: string, body: object | undefined, ticket: string): Promise<Response> {
    return fetch(`${this.#base}/v1${path}`, {
      method,
      headers: {
        authorization: `Bearer ${this.#token}`,
        [TICKET_HEADER]: ticket,
        ...(body && { "content-type": "application/json" }),
      },
      body: body && JSON.stringify(body),
      redirect: "manual",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    }).catch((cause: unknown) => {
      throw new Error(`cannot reach the admin API at ${this.#base}: ${describeError(cause)}`, { cause });
    });
  }

  /** Asks again for as long as the API says that an agent has yet to answer. It gives up by itself. */
  async #settle(method: string, path: string, body?: object): Promise<{ reply: Response; answer: unknown }> {
    const ticket = crypto.randomUUID();
    for (let round = 1; ; round++) {
      const reply = await this.#send(method, path, body, ticket);
      const answer: unknown = await reply.json().catch(() => undefined);
      const waiting = reply.status === 202 && waitingSchema.safeParse(answer).data;
      if (!waiting) return { reply, answer };
      if (round === ROUNDS_BEFORE_NOTE) note(`Waiting for ${oneLine(waiting.waitingFor)}`);
      await sleep((Number(reply.headers.get("retry-after")) || 1) * 1000);
    }
  }

  async call<T>(schema: z.ZodType<T>, method: string, path: string, body?: object): Promise<T> {
    const { reply, answer } = await this.#settle(method, path, body);
    const result = schema.safeParse(answer);
    if (reply.ok && result.success) return result.data;
    const refusal = errorSchema.safeParse(answer).data?.error;
    if (refusal) throw new Refusal(reply.status, oneLine(refusal));
    throw new Error(`${this.#base} answered ${reply.status}, and not as Wakegate's admin API does`);
  }

  async *#pages<T extends { next?: string | undefined }>(
    schema: z.ZodType<T>,
    method: string,
    path: string,
  ): AsyncGenerator<T> {
    for (let query = ""; ; ) {
      const page = await this.call(schema, method, path + query);
      yield page;
      if (!page.next) return;
      query = `?cursor=${encodeURIComponent(page.next)}`;
    }
  }

  /** Fails for a read-only token, before anything is done to a cluster. */
  async requireAdmin(): Promise<TokenInfo> {
    const token = await this.call(tokenSchema, "GET", "/token");
    if (token.role !== "admin") throw new Refusal(403, "this token is read-only");
    return token;
  }

  installation(): Promise<Installation> {
    return this.call(installationSchema, "GET", "/installation");
  }

  async list(): Promise<ClusterInfo[]> {
    const clusters: ClusterInfo[] = [];
    for await (const page of this.#pages(clusterPageSchema, "GET", "/clusters")) clusters.push(...page.clusters);
    return clusters;
  }

  get(name: string): Promise<ClusterInfo> {
    return this.call(clusterSchema, "GET", `/clusters/${name}`);
  }

  add(cluster: NewClusterInput): Promise<ClusterInfo> {
    return this.call(clusterSchema, "POST", "/clusters", cluster);
  }

  change(name: string, change: ClusterChange): Promise<ClusterInfo> {
    return this.call(clusterSchema, "PATCH", `/clusters/${name}`, change);
  }

  replaceCredentials(name: string, credentials: CredentialsInput): Promise<ClusterInfo> {
    return this.call(clusterSchema, "PUT", `/clusters/${name}/credentials`, credentials);
  }

  replaceAgent(name: string, agent: AgentInput): Promise<ClusterInfo> {
    return this.call(clusterSchema, "PUT", `/clusters/${name}/agent`, agent);
  }

  resync(name: string): Promise<ClusterInfo> {
    return this.call(clusterSchema, "POST", `/clusters/${name}/resync`);
  }

  remove(name: string): Promise<undefined> {
    return this.call(z.undefined(), "DELETE", `/clusters/${name}`);
  }

  reseal(): AsyncGenerator<ResealPage> {
    return this.#pages(resealPageSchema, "POST", "/reseal");
  }
}
