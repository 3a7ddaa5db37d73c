import type { IncomingMessage } from "node:http";
import { messageOf } from "../../../core/common/error-message.ts";
import { type KubeObject, objectKey } from "../../../core/common/kube-object.ts";
import type { TranslateSettings } from "../../../core/common/settings.ts";
import type { Ending } from "../../../core/inspect/explain/prediction.ts";
import { selfSigned } from "../../../infra/certificates.ts";
import { type Emulation, withEmulation } from "../../local/emulation.ts";
import { connect } from "../../options/connect.ts";
import { UsageError } from "../../terminal/errors.ts";
import { createLogger } from "../../terminal/logger.ts";
import { note } from "../../terminal/output.ts";
import { interruption } from "../../terminal/signals.ts";
import { compare, EXACT, type Tolerance } from "../compare.ts";
import { type Planned, type Result, unheard } from "../results.ts";
import { RECEIPT_HEADER, type Received, StandInBackends } from "./backends.ts";
import { forEmulation } from "./objects.ts";
import { awaitProxies, type LoadedProxy } from "./proxies.ts";
import { type Address, send } from "./send.ts";

/** How many requests are sent where each draws its backend. */
const SAMPLES = 200;
/** A value that differs in each of those would fill the screen. */
const MOST_REASONS = 10;

/** Five standard deviations and three requests, which chance exceeds less than once in a million runs. */
const BY_CHANCE: Tolerance = (share) =>
  share === 0 ? 0 : 5 * Math.sqrt((share * (1 - share)) / SAMPLES) + 3 / SAMPLES;

/** Each request comes from another address, of a range kept for tests, so that no limit per client adds them up. */
function* clientAddresses(): Generator<string, never> {
  for (let count = 0; ; count++) yield `198.18.${(count >> 8) & 255}.${count & 255}`;
}

function valuesIn(rawHeaders: readonly string[], name: string): string[] {
  return rawHeaders.filter((_, index) => index % 2 === 1 && rawHeaders[index - 1]?.toLowerCase() === name);
}

function endingOf(
  { statusCode: status, rawHeaders, headers }: IncomingMessage,
  received: Received | undefined,
): Omit<Ending, "share"> {
  const requestHeader = (name: string): string[] => valuesIn(received?.rawHeaders ?? [], name);
  const [host] = [...requestHeader("host"), ...requestHeader(":authority")];
  const own = headers.location ? `${status} to ${headers.location}` : `${status} from the proxy`;
  return {
    text: received ? `to ${received.backend} as ${host}${received.path}` : own,
    status,
    backend: received?.backend,
    host,
    path: received?.path,
    requestHeader,
    responseHeader: (name) => valuesIn(rawHeaders, name),
  };
}

function unanswered(error: unknown): Omit<Ending, "share"> {
  return { text: `no answer (${messageOf(error)})`, requestHeader: () => [], responseHeader: () => [] };
}

async function applyAll({ cluster, signal }: Emulation, objects: readonly KubeObject[]): Promise<void> {
  for (const object of objects) {
    signal.throwIfAborted();
    await cluster.apply(object).catch((cause: Error) => {
      signal.throwIfAborted();
      throw new UsageError(
        `the API server refuses ${objectKey(object)}: ${cause.message.replace(/^.*? answered \d+: /, "")}`,
        { cause },
      );
    });
  }
}

/** Sends tests' requests, one at a time. */
class Runner {
  readonly #clients = clientAddresses();
  readonly #backends: StandInBackends;
  readonly #proxies: ReadonlyMap<string, LoadedProxy>;
  readonly #signal: AbortSignal;

  constructor(backends: StandInBackends, proxies: ReadonlyMap<string, LoadedProxy>, signal: AbortSignal) {
    this.#backends = backends;
    this.#proxies = proxies;
    this.#signal = signal;
  }

  async judge(planned: Planned): Promise<Result> {
    const { test, prediction } = planned;
    const proxy = this.#proxies.get(prediction.answers[0]?.gateway ?? "");
    if (proxy && "problem" in proxy) return { ...planned, verdict: "failed", reasons: [proxy.problem] };
    const mapping = proxy?.ports.find(
      ({ port, protocol }) => port === prediction.explanation.request.port && protocol === "TCP",
    );
    if (!proxy || !mapping) return unheard(planned);
    const isDrawn = prediction.endings.length > 1 || test.expect.backends !== undefined;
    const endings = await this.#sample(
      planned,
      { host: proxy.host, port: mapping.containerPort },
      isDrawn ? SAMPLES : 1,
    );
    const seen = compare(test, endings, BY_CHANCE);
    // A sample cannot tell 90% from 88%, and the manifests can.
    const { backend, backends } = test.expect;
    const isWeighed = seen.length === 0 && isDrawn && prediction.doubts.every(({ about }) => about === "check");
    const differences = isWeighed
      ? compare({ ...test, expect: { backend, backends } }, prediction.endings, EXACT)
      : seen;
    const reasons = differences.map(({ text }) => text).slice(0, MOST_REASONS);
    return { ...planned, verdict: reasons.length > 0 ? "failed" : "passed", reasons };
  }

  async #sample({ test, prediction }: Planned, address: Address, count: number): Promise<Ending[]> {
    this.#backends.headers = test.backendHeaders;
    const endings: Omit<Ending, "share">[] = [];
    const likely = prediction.endings.map(({ backend }) => backend);
    while (endings.length < count) {
      const client = test.question.clientAddress ?? this.#clients.next().value;
      const ending = await send(address, test.question, client, this.#signal).then(
        (response) =>
          endingOf(response, this.#backends.receivedAs(response.headersDistinct[RECEIPT_HEADER]?.[0], likely)),
        unanswered,
      );
      this.#signal.throwIfAborted();
      endings.push(ending);
      // No test passes after this, and each such request may have waited for its timeout.
      if (ending.status === undefined) break;
    }
    return endings.map((each) => ({ ...each, share: 1 / endings.length }));
  }
}

/** Applies the objects to a new emulation, and judges each test by what its Envoy does. */
export async function judgeLive(
  plans: readonly Planned[],
  objects: readonly KubeObject[],
  settings: TranslateSettings,
): Promise<Result[]> {
  if (process.platform !== "linux") throw new UsageError("--live needs Linux, which a virtual machine can provide.");
  const interrupted = interruption();
  const backends = new StandInBackends(await selfSigned(["localhost"]), objects);
  const level = process.env.WAKEGATE_LOG_LEVEL;
  const node = { impersonation: backends, ...(level && { report: note }) };
  const options = { settings, logger: createLogger(level ?? "error"), interrupted, progress: note, node };
  return withEmulation(options, async (emulation) => {
    note("Applying the manifests, and waiting for Envoy");
    await applyAll(emulation, forEmulation(objects));
    const { connection } = await connect({ kubeconfig: emulation.cluster.kubeconfigPath });
    const gateways = new Set(plans.flatMap(({ prediction }) => prediction.answers.map(({ gateway }) => gateway)));
    const proxies = await awaitProxies([...gateways], { connection, settings, now: Date.now }, emulation);
    const runner = new Runner(backends, proxies, emulation.signal);
    const results: Result[] = [];
    for (const planned of plans) results.push(await runner.judge(planned));
    return results;
  }).catch((error: unknown) => {
    throw interrupted.aborted ? new Error("stopped before the tests had run") : error;
  });
}
