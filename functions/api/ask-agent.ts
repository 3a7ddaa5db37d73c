import { tryGetContext } from "hono/context-storage";
import { HTTPException } from "hono/http-exception";
import { digest } from "../../core/common/digest.ts";
import { iso } from "../../core/common/time.ts";
import { SEE_AGENT_LOG } from "../../core/inspect/doctor/agent.ts";
import { sleep } from "../../core/kube/sleep.ts";
import type { Reply } from "../../core/store/inquiries.ts";
import { noteOfAgent, readLock } from "../../core/store/lock.ts";
import { deleteLetter, getLetter, type Letter, listLetters, putLetter } from "../../core/store/mailbox.ts";
import { type AgentCluster, isSilent, QUESTION_MS } from "../fleet/agents.ts";
import type { Services } from "../services/services.ts";
import { TICKET_HEADER } from "./schemas.ts";

/** The agent has yet to answer. The caller repeats the request, with the same ticket. */
export class StillWaiting extends Error {
  override name = "StillWaiting";
  readonly retrySeconds: number;

  constructor({ name, agent }: AgentCluster) {
    super(`the agent of ${name}${agent.stay ? "" : ", which calls once a minute"}`);
    this.retrySeconds = agent.stay ? 1 : 2;
  }
}

const PAUSE_MS = 500;
const MOST_WAITING = 16;

const timedOut = (message: string): HTTPException => new HTTPException(504, { message });

function ticketOfRequest(): string | undefined {
  const ticket = tryGetContext()?.req.header(TICKET_HEADER);
  if (ticket === undefined || /^[\w-]{16,128}$/.test(ticket)) return ticket;
  throw new HTTPException(400, { message: `${TICKET_HEADER} must be 16 to 128 random letters, digits, - or _` });
}

async function post(
  { table, now }: Services,
  cluster: AgentCluster,
  letter: Letter & { question: object },
): Promise<Letter> {
  const { id, name } = cluster;
  const [lock, letters] = await Promise.all([readLock(table, id), listLetters(table, id)]);
  if (isSilent(cluster, lock, now())) {
    const since = lock.calledAt ? `has not called since ${iso(lock.calledAt)}` : "has never called";
    throw timedOut(`the agent of ${name} ${since}; see ${SEE_AGENT_LOG}`);
  }
  // Those who asked these have left, and only DynamoDB itself has a time to live.
  const abandoned = letters.filter(({ askedAt }) => now() - askedAt > QUESTION_MS);
  await Promise.all(abandoned.map((each) => deleteLetter(table, id, each.id)));
  if (letters.filter((each) => !each.reply && !abandoned.includes(each)).length >= MOST_WAITING) {
    throw new HTTPException(429, { message: `${MOST_WAITING} questions already wait for the agent of ${name}` });
  }
  await putLetter(table, id, letter);
  await noteOfAgent(table, id, { askedAt: letter.askedAt });
  return letter;
}

/**
 * Leaves a question for the agent's next call. That can be further off than a request may last, so one with a ticket
 * gets `StillWaiting` until the reply is there. Any other request waits for `waitMs`.
 */
export async function askAgent(
  services: Services,
  cluster: AgentCluster,
  { topic, question }: { topic: string; question: object },
  waitMs: number,
): Promise<Reply> {
  const { table, now } = services;
  const ticket = ticketOfRequest();
  const id = digest(`${topic} ${ticket ?? crypto.randomUUID()}`, 32);
  const read = (): Promise<Letter | undefined> => getLetter(table, cluster.id, id);

  const letter = (ticket && (await read())) || (await post(services, cluster, { id, askedAt: now(), topic, question }));
  let { reply } = letter;
  if (ticket && !reply && now() - letter.askedAt <= QUESTION_MS) throw new StillWaiting(cluster);
  while (!ticket && !reply && now() - letter.askedAt < waitMs) {
    await sleep(PAUSE_MS);
    reply = (await read())?.reply;
  }
  await deleteLetter(table, cluster.id, id);
  if (reply) return reply;
  const late = `the agent of ${cluster.name} did not answer within ${(ticket ? QUESTION_MS : waitMs) / 1000} s`;
  if (ticket || cluster.agent.stay) throw timedOut(`${late}; see ${SEE_AGENT_LOG}`);
  throw timedOut(
    `${late}, as it calls once a minute; upgrade the wakegate command, which then waits, or send a ${TICKET_HEADER} header`,
  );
}
