import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import type { KubeObject } from "../../core/common/kube-object.ts";
import { type Address, endpointOf, type Scheme } from "./address.ts";
import { ABSENT, compare, type Finding, type Replies } from "./compare.ts";
import { urlOf } from "./facts.ts";
import { type Probe, planProbes } from "./probes.ts";
import { send } from "./send.ts";

export interface VerifyOptions {
  old: Address;
  new: Address;
  schemes: readonly Scheme[];
  concurrency: number;
  timeoutMs: number;
}

export interface RequestFinding extends Finding, Pick<Probe, "method" | "origin" | "ingresses"> {
  url: string;
}

export interface Verification {
  /** `incomplete` if anything could not be compared, whatever the rest showed. */
  verdict: "same" | "different" | "incomplete";
  ingresses: number;
  /** How many were compared. */
  requests: number;
  /** How many of those both addresses answered alike. */
  agreed: number;
  findings: RequestFinding[];
  /** What stood in the way, beside single requests that failed. */
  errors: string[];
}

/** Long enough for a time in whole seconds to move on, so that it shows as noise. */
const REPEAT_AFTER_MS = 1_100;

/** Sends each request to both addresses. One that differs is sent again, to tell what differs every time anyway. */
export async function verify(ingresses: readonly KubeObject[], options: VerifyOptions): Promise<Verification> {
  const { probes, gaps } = planProbes(ingresses, options.schemes);
  const unreachable = await unreachableEnds(probes, options);
  const limit = pLimit(options.concurrency);
  const askBoth = (probe: Probe, replies: Replies): Promise<void> =>
    limit(async () => {
      const [old, now] = await Promise.all([
        send(options.old, probe, options.timeoutMs),
        send(options.new, probe, options.timeoutMs),
      ]);
      replies.old.push(old);
      replies.new.push(now);
    });
  const results = await Promise.all(
    (unreachable.length > 0 ? [] : probes).map(async (probe) => {
      const replies: Replies = { old: [], new: [] };
      await askBoth(probe, replies);
      if (compare(probe, replies).some(({ kind }) => kind !== "note")) {
        await sleep(REPEAT_AFTER_MS);
        await askBoth(probe, replies);
      }
      const { method, origin, ingresses } = probe;
      return compare(probe, replies).map((found) => ({ ...found, method, url: urlOf(probe), origin, ingresses }));
    }),
  );
  const findings = results.flat();
  const errors = [...unreachable, ...gaps];
  const isUnanswered = ({ kind, aspect, new: now }: Finding): boolean =>
    kind === "note" && aspect === "certificate" && now === ABSENT;
  if (results.length > 0 && results.every((found) => found.some(isUnanswered)))
    errors.push("the new address answered no request");
  const isIncomplete = errors.length > 0 || findings.some(({ kind }) => kind === "error");
  return {
    verdict: isIncomplete ? "incomplete" : findings.some(({ kind }) => kind !== "note") ? "different" : "same",
    ingresses: ingresses.length,
    requests: results.length,
    agreed: results.filter(({ length }) => length === 0).length,
    findings,
    errors,
  };
}

/** Asked first, or each of thousands of requests would wait for its timeout. */
async function unreachableEnds(probes: readonly Probe[], options: VerifyOptions): Promise<string[]> {
  const firsts = options.schemes.flatMap(
    // A proxy that has no certificate at all need not listen for HTTPS.
    (scheme) => probes.find((probe) => probe.scheme === scheme && (scheme === "http" || probe.hasCertificate)) ?? [],
  );
  const tries = firsts.flatMap((probe) =>
    (["old", "new"] as const).map(async (side) => {
      const reply = await send(options[side], probe, options.timeoutMs);
      const isDown = "failure" in reply && reply.failure === "unreachable";
      return isDown
        ? [`cannot reach the ${side} address ${endpointOf(options[side], probe.scheme)}: ${reply.message}`]
        : [];
    }),
  );
  return (await Promise.all(tries)).flat();
}
