import { type Fact, factsOf } from "./facts.ts";
import { lostGuard } from "./guards.ts";
import type { Probe } from "./probes.ts";
import type { Reply, Response } from "./send.ts";

export interface Finding {
  /** A `guard` is a difference that lets a request through. A `note` is none, and an `error` leaves it open. */
  kind: "guard" | "difference" | "error" | "note";
  /** `status`, `certificate`, a header's name, `cookie NAME` or `connection`. */
  aspect: string;
  old: string;
  new: string;
  remark?: string;
}

/** What each address replied to one request, which was sent once or twice. */
export interface Replies {
  old: Reply[];
  new: Reply[];
}

export const ABSENT = "none";
const FAILURES = { handshake: "no TLS handshake", closed: "closed without an answer" };

const isResponse = (reply: Reply): reply is Response => "status" in reply;
const isError = (reply: Reply): boolean => !isResponse(reply) && !(reply.failure in FAILURES);
const isPlaceholder = (reply: Reply): boolean =>
  isResponse(reply) && /Kubernetes Ingress Controller Fake Certificate/.test(reply.certificate?.subject ?? "");

function outcomeOf(reply: Reply): string {
  if (isResponse(reply)) return String(reply.status);
  return reply.failure === "handshake" || reply.failure === "closed" ? FAILURES[reply.failure] : reply.message;
}

/** A failure that the second try did not repeat is no verdict. */
function telling(replies: readonly Reply[]): Reply[] {
  const answered = replies.filter((reply) => !isError(reply));
  return answered.length > 0 ? answered : [...replies];
}

export function compare(probe: Probe, replies: Replies): Finding[] {
  const [old, now] = [telling(replies.old), telling(replies.new)];
  const outcomes = (some: Reply[]): string => [...new Set(some.map(outcomeOf))].join(" or ");
  const both = { old: outcomes(old), new: outcomes(now) };

  const isRejected = (reply: Reply): boolean => !isResponse(reply) && reply.failure === "handshake";
  const hadNoCertificate = old.every((reply) => isPlaceholder(reply) || (isRejected(reply) && !probe.hasCertificate));
  const isNotListening = (reply: Reply): boolean => !isResponse(reply) && reply.message === "ECONNREFUSED";
  if (hadNoCertificate && now.every((reply) => isRejected(reply) || (isNotListening(reply) && !probe.hasCertificate))) {
    const remark = "only clients that ignore certificates could use HTTPS here";
    return [{ kind: "note", aspect: "certificate", old: "no valid one", new: ABSENT, remark }];
  }
  if ([...old, ...now].some(isError) || ![...old, ...now].some(isResponse)) {
    return [{ kind: "error", aspect: "connection", ...both }];
  }

  const [before, after] = [old.filter(isResponse), now.filter(isResponse)];
  const facts = before.length > 0 && after.length > 0 ? factFindings(probe, before, after) : [];
  // A browser takes any success for a preflight.
  const meaning = (reply: Reply): string =>
    outcomeOf(reply).replace(probe.method === "OPTIONS" ? /^2\d\d$/ : /^$/, "2xx");
  const isNew = now.some((reply) => !old.map(meaning).includes(meaning(reply)));
  const guards = old.map((each) => now.map((reply) => lostGuard(each, reply, probe)).find(Boolean));
  const guard = guards.every(Boolean) ? guards[0] : undefined;
  if (!isNew && !guard) {
    const isBroken = before.length > 0 && before.every(({ status }) => status >= 500);
    const remark = "both fail, so nothing behind them was compared";
    return isBroken ? [...facts, { kind: "note", aspect: "status", ...both, remark }] : facts;
  }
  const status: Finding = guard
    ? { kind: "guard", aspect: "status", ...both, remark: `the old address answers with ${guard}` }
    : { kind: "difference", aspect: "status", ...both };
  // The other headers of another answer differ as a matter of course.
  return [status, ...facts.filter(({ aspect }) => aspect === "certificate" || aspect === "location")];
}

function factFindings(probe: Probe, old: Response[], now: Response[]): Finding[] {
  const [before, after] = [old.map((each) => factsOf(each, probe)), now.map((each) => factsOf(each, probe))];
  const aspects = new Set([...before, ...after].flatMap((facts) => [...facts.keys()]));
  return [...aspects].flatMap((aspect): Finding[] => {
    const [was, is] = [before.map((facts) => facts.get(aspect)), after.map((facts) => facts.get(aspect))];
    if (!differs(was, is, aspect === "certificate")) return [];
    const shown = { old: was.find(Boolean)?.shown ?? ABSENT, new: is.find(Boolean)?.shown ?? ABSENT };
    const kind = aspect === "certificate" && old.every(isPlaceholder) ? "note" : "difference";
    return [{ kind, aspect, ...shown, ...(shown.old === shown.new && { remark: "in a part that is not shown" }) }];
  });
}

/** A part that the old address changes from one request to the next is noise, as long as the new one has it too. */
function differs(old: (Fact | undefined)[], now: (Fact | undefined)[], isFixed: boolean): boolean {
  const names = new Set([...old, ...now].flatMap((fact) => [...(fact?.parts.keys() ?? [])]));
  return [...names].some((name) => {
    const valuesOf = (facts: (Fact | undefined)[]): Set<string | undefined> =>
      new Set(facts.map((fact) => fact?.parts.get(name)));
    const [was, is] = [valuesOf(old), valuesOf(now)];
    if ([...is].some((value) => was.has(value))) return false;
    return isFixed || was.has(undefined) || is.has(undefined) || was.size === 1;
  });
}
