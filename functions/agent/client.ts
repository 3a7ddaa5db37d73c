import { gzipSync } from "node:zlib";
import type { Order, Standing } from "../../core/common/fleet-policies.ts";
import { type Offer, type Offers, UNHEARD } from "../../core/common/offers.ts";
import { anySignal } from "../../core/common/signals.ts";
import { answer } from "../../core/inspect/questions.ts";
import { QuestionError, type Subject } from "../../core/inspect/subject/subject.ts";
import { describeError, hasStatus } from "../../core/kube/errors.ts";
import { type Connection, send } from "../../core/kube/http.ts";
import type { Fleet, Links } from "../../core/reconcile/context.ts";
import { contentOf } from "../../core/reconcile/history/content.ts";
import { draftOf, failureOf, isNews } from "../../core/reconcile/history/draft.ts";
import { outcomeOf } from "../../core/reconcile/report.ts";
import type { Translated } from "../../core/translate/index.ts";
import {
  type Answer,
  type Call,
  type CheckIn,
  callPath,
  DISMISSED,
  LIMITS,
  type Notice,
  noticeSchema,
  type Question,
  type Report,
} from "../agent-api/protocol.ts";
import { nodeConnection } from "../transport/node-connection.ts";
import { type Notes, parseNotes } from "./notes.ts";
import type { Briefing, EndedPass, Uplink, UplinkOptions } from "./uplink.ts";

/** A pass waits for a check-in, which must still outlast a cold start. */
const TIMEOUTS_MS: Record<Call, number> = { "check-in": 5_000, report: 20_000, answer: 10_000 };
const ANSWER_MS = 20_000;
/** Until the fleet says otherwise. */
const PACE = { resyncMs: 30_000, pollInMs: 5_000 };
/** A pass does not wait again for a fleet that has just failed to answer. */
const SILENCE_MS = 10_000;
const REFUSED_POLL_MS = 60_000;

class Client implements Uplink {
  readonly #options: UplinkOptions;
  readonly #connection: Connection;
  #loading: Promise<Notes> | undefined;
  #saved: string | undefined;
  #saving: Promise<void> = Promise.resolve();
  #pace = PACE;
  #rings: number | undefined;
  #isRung = false;
  #trouble: { message: string; at: number } | undefined;
  /** What the last check-in brought for a pass, until a ring outdates it. */
  #fresh: { orders: Order[]; providers: Set<string> } | undefined;
  #refreshing: Promise<void> = Promise.resolve();
  #standing: Standing | undefined;
  #offers: Offers | undefined;
  #questions: Question[] = [];
  readonly #answering = new Set<string>();

  constructor(options: UplinkOptions) {
    const { url, ca, proxy, token } = options;
    this.#options = options;
    this.#connection = nodeConnection({ server: url, ca, proxyUrl: proxy }, async () => ({
      headers: { authorization: `Bearer ${await token()}` },
    }));
  }

  readonly fleet: Fleet = {
    orders: async (): Promise<Order[]> => {
      await this.#refresh();
      // Without an order, a cluster keeps what it holds.
      return this.#fresh?.orders ?? [];
    },
    report: async (standing): Promise<void> => {
      this.#standing = standing;
    },
  };

  readonly links: Links = {
    read: async (provider): Promise<Offer[]> => {
      await this.#refresh(provider);
      return new Map((await this.#notes()).offers).get(provider) ?? [UNHEARD];
    },
    publish: async (offers): Promise<void> => {
      this.#offers = offers;
    },
  };

  async checkIn(): Promise<Briefing> {
    await this.#checkInForPass([]);
    return this.#briefing();
  }

  async poll(): Promise<Briefing> {
    await this.#exchange("check-in", {});
    await this.#save();
    return this.#briefing();
  }

  async report(pass: EndedPass): Promise<void> {
    const { report, translated, trigger, startedAt, error } = pass;
    const at = this.#options.now();
    const notes = await this.#notes();
    const failure = failureOf(pass, notes.failure);
    if (isNews(pass, report.changes, failure, notes.failure)) {
      const draft = draftOf(pass, report.changes, { trigger, startedAt, at });
      notes.drafts = [...notes.drafts, draft].slice(-LIMITS.drafts);
    }
    notes.failure = failure;
    if (translated) {
      const providers = new Set(translated.rendering.references.clusters);
      notes.offers = notes.offers.filter(([name]) => providers.has(name));
      this.#fresh &&= { ...this.#fresh, providers: this.#fresh.providers.intersection(providers) };
    }
    // A pass that was stopped before it had read the cluster says nothing of it.
    if (!pass.isHandedOver || translated) {
      const { drafts } = notes;
      const standing = this.#standing;
      const outcome = await this.#exchange("report", {
        record: outcomeOf(report, startedAt, at, error) as Report["record"],
        standing,
        offers: this.#offers && [...this.#offers].slice(0, LIMITS.peers),
        drafts,
        content: drafts.length > 0 && translated ? this.#pack(translated) : undefined,
      });
      // What the fleet will never take must not block the reports after it.
      if (outcome !== "unheard") notes.drafts = notes.drafts.filter((draft) => !drafts.includes(draft));
      if (outcome !== "unheard" && this.#standing === standing) this.#standing = undefined;
    }
    await this.#save();
  }

  async answerQuestions(subject: Omit<Subject, "links">): Promise<void> {
    const questions = this.#questions.splice(0).filter(({ id }) => !this.#answering.has(id));
    for (const { id } of questions) this.#answering.add(id);
    // One at a time, since each lists the whole cluster.
    for (const question of questions) {
      const { id } = question;
      const reply = await this.#reply(subject, question);
      await this.#send("answer", { id, reply })
        .catch((error: unknown) => {
          if (!hasStatus(error, 413)) throw error;
          const tooLarge = "the answer is too large for the fleet; a command with --kubeconfig has no such limit";
          return this.#send("answer", { id, reply: { error: tooLarge, isMistake: true } });
        })
        .catch((error: unknown) => this.#noteTrouble(error));
      this.#answering.delete(id);
      this.#questions = this.#questions.filter((each) => each.id !== id);
    }
  }

  async #reply(subject: Omit<Subject, "links">, { topic, question }: Question): Promise<Answer["reply"]> {
    const signal = anySignal(AbortSignal.timeout(ANSWER_MS), subject.connection?.signal);
    const connection = subject.connection && { ...subject.connection, signal };
    try {
      return {
        answer: {
          ...(await answer({ ...subject, connection, links: this.links, fleet: this.fleet }, topic, question)),
        },
      };
    } catch (error) {
      return {
        error: describeError(error).slice(0, LIMITS.errorCharacters),
        isMistake: error instanceof QuestionError,
      };
    }
  }

  #pack(translated: Translated): string | undefined {
    const json = Buffer.from(JSON.stringify(contentOf(translated, this.#options.settings.controllerName)));
    const packed = gzipSync(json).toString("base64");
    if (json.length <= LIMITS.contentBytes && packed.length <= LIMITS.packedBytes) return packed;
    this.#options.logger.warn({ bytes: json.length }, "the history gets this pass without its causes and traffic");
    return undefined;
  }

  /** Checks in again, unless the last check-in still holds and covers this provider. */
  #refresh(provider?: string): Promise<void> {
    const refresh = async (): Promise<void> => {
      if (this.#fresh && (provider === undefined || this.#fresh.providers.has(provider))) return;
      if (this.#trouble && this.#options.now() - this.#trouble.at < SILENCE_MS) return;
      await this.#checkInForPass(provider === undefined ? [] : [provider]);
    };
    this.#refreshing = this.#refreshing.then(refresh, refresh);
    return this.#refreshing;
  }

  async #checkInForPass(added: string[]): Promise<void> {
    const notes = await this.#notes();
    const providers = [...new Set([...notes.offers.map(([name]) => name), ...added])].slice(0, LIMITS.peers);
    const notice = await this.#exchange("check-in", { forPass: { providers } });
    const forPass = typeof notice === "string" ? undefined : notice.forPass;
    this.#fresh = forPass && { orders: forPass.orders, providers: new Set(providers) };
    if (forPass) notes.offers = [...new Map([...notes.offers, ...forPass.offers])];
    await this.#save();
  }

  #send(call: Call, body: CheckIn | Report | Answer): Promise<unknown> {
    const path = callPath(this.#options.clusterId, call);
    return send(this.#connection, { method: "POST", path, body, timeoutMs: TIMEOUTS_MS[call], attempts: 1 });
  }

  async #exchange(call: Call, body: CheckIn | Report): Promise<Notice | "unheard" | "malformed"> {
    const notes = await this.#notes();
    try {
      const notice = noticeSchema.safeParse(await this.#send(call, body)).data;
      if (!notice) throw new Error(`${this.#options.url} does not answer as Wakegate does`);
      if (this.#trouble) this.#options.logger.info({}, "the fleet answers again");
      const isNew = this.#rings !== undefined && notice.rings !== this.#rings;
      // After trouble, the fleet has missed reports and the cluster may have missed orders.
      if (isNew || (call === "check-in" && this.#trouble) || (notes.isPaused && !notice.isPaused)) {
        this.#isRung = true;
        this.#fresh = undefined;
      }
      this.#trouble = undefined;
      this.#rings = notice.rings;
      this.#pace = { resyncMs: notice.resyncMs, pollInMs: notice.pollInMs };
      this.#questions = notice.questions;
      notes.isPaused = notice.isPaused;
      return notice;
    } catch (error) {
      if (hasStatus(error, 400, 413)) {
        this.#options.logger.error({ error: describeError(error) }, "the fleet refused what the agent sent");
        return "malformed";
      }
      if (hasStatus(error, DISMISSED)) notes.isPaused = true;
      const isRefused = hasStatus(error, 401, DISMISSED);
      this.#pace = { ...this.#pace, pollInMs: isRefused ? REFUSED_POLL_MS : PACE.pollInMs };
      this.#noteTrouble(error);
      return "unheard";
    }
  }

  /** An outage is logged once, and not at each poll. */
  #noteTrouble(error: unknown): void {
    const message = hasStatus(error, 401)
      ? "the fleet does not know this cluster's token; `wakegate cluster add NAME --agent` registers it again"
      : hasStatus(error, DISMISSED)
        ? "the fleet's workers have taken this cluster back, so the agent runs no pass; delete it"
        : "the fleet does not answer; going on with what it last said";
    if (message !== this.#trouble?.message) this.#options.logger.warn({ error: describeError(error) }, message);
    this.#trouble = { message, at: this.#options.now() };
  }

  async #briefing(): Promise<Briefing> {
    const { isPaused } = await this.#notes();
    const isRung = this.#isRung;
    this.#isRung = false;
    return { isPaused, isRung, ...this.#pace };
  }

  /** It rejects if the memory cannot be read, since a pass without it could end a pause or drop a link. */
  #notes(): Promise<Notes> {
    this.#loading ??= this.#options.memory.load().then(
      (text) => {
        const notes = parseNotes(text);
        this.#saved = JSON.stringify(notes);
        return notes;
      },
      (error: unknown) => {
        this.#loading = undefined;
        throw error;
      },
    );
    return this.#loading;
  }

  #save(): Promise<void> {
    const { memory, logger } = this.#options;
    this.#saving = this.#saving
      .then(async () => {
        const text = JSON.stringify(await this.#notes());
        if (text !== this.#saved) await memory.save(text);
        this.#saved = text;
      })
      .catch((error: unknown) => logger.warn({ error: describeError(error) }, "could not keep what the fleet said"));
    return this.#saving;
  }
}

export function openUplink(options: UplinkOptions): Uplink {
  return new Client(options);
}
