import * as z from "zod";
import { ANY_HOST, covers } from "../../common/hostnames.ts";
import { type KubeObject, objectKey } from "../../common/kube-object.ts";
import { placementsIn } from "../../traffic/placements.ts";
import type { HttpRequest } from "../../traffic/request.ts";
import { isAnnotationOn } from "../../translate/index.ts";
import type { Deployed } from "../../translate/model/proxies.ts";
import type { Diagnostic } from "../../translate/model/translation.ts";
import { mayMatch, ruleOf, type WrittenRule, writtenRulesOf } from "../subject/written-rules.ts";
import type { NearMiss } from "./schema.ts";
import type { ExplainContext, Trace } from "./trace.ts";

const HTTP_KINDS = ["HTTPRoute", "GRPCRoute", "Ingress", "StaticRoute", "Exposure"] as const;
const NOT_ATTACHED = /^(?:NoMatching|NotAllowedByListeners|NotInInput|ParentNotFound)/;
const NOT_OURS = "No Gateway of Wakegate's serves it: check its parent or its class.";

const listenersSchema = z.object({
  listeners: z.array(z.object({ name: z.string(), port: z.int(), hostname: z.string().default(ANY_HOST) })),
});

/** Listeners that would have taken the request, were they or their Gateway valid. */
export function brokenListeners(traces: readonly Trace[], request: HttpRequest, around: ExplainContext): NearMiss[] {
  const used = new Set(traces.map(({ answer: { listener } }) => `${listener?.owner} ${listener?.name}`));
  return [...around.index.list("Gateway"), ...around.index.list("ListenerSet")].flatMap((parent) => {
    const object = objectKey(parent);
    const messages = (around.diagnostics.get(object) ?? []).filter(isFault).map(({ message }) => message);
    return (listenersSchema.safeParse(parent.spec).data?.listeners ?? []).flatMap(({ name, port, hostname }, index) => {
      if (port !== request.port || !covers(hostname, request.host) || used.has(`${object} ${name}`)) return [];
      const own = messages.filter((text) => text.startsWith(`Listener ${name}: `) || !text.startsWith("Listener "));
      const miss: NearMiss = { object, rule: `spec.listeners[${index}]`, reason: "not-served", text: own.join(" ") };
      return own.length > 0 ? [miss] : [];
    });
  });
}

/** Rules that ask for the request's host and path, and are not in the model where it arrived. */
export function unservedRules(
  deployed: Iterable<Deployed>,
  traces: readonly Trace[],
  request: HttpRequest,
  { index, diagnostics }: ExplainContext,
): NearMiss[] {
  const here = traces.flatMap(({ candidates }) => candidates.map(({ entry }) => entry));
  const rulesHere = new Set(here.map((entry) => `${entry.source} ${ruleOf(entry)}`));
  const objectsHere = new Set([
    ...here.map(({ source }) => source),
    ...traces.map(({ answer }) => answer.route?.object),
  ]);
  const served = new Set(placementsIn(deployed).map(({ carried }) => carried.source));
  const kinds = [...HTTP_KINDS, ...(request.scheme === "https" ? (["TLSRoute"] as const) : [])];

  function missOf(object: KubeObject, { rule, hosts }: WrittenRule): NearMiss[] {
    const key = objectKey(object);
    if (rulesHere.has(`${key} ${rule}`)) return [];
    const all = diagnostics.get(key) ?? [];
    const dropped = rule && whyDropped(rule, all);
    const detached = objectsHere.has(key) ? [] : all.filter(({ reason }) => NOT_ATTACHED.test(reason));
    if (detached.length > 0) return [{ object: key, reason: "not-served", text: joined(detached) }];
    if (dropped) return [{ object: key, rule, reason: "dropped", text: dropped }];
    // A canary's requests are among its main rule's.
    if (served.has(key) || objectsHere.has(key) || isCanary(object, all)) return [];
    const text = joined(all) || (hosts.includes(ANY_HOST) ? "" : NOT_OURS);
    return text ? [{ object: key, reason: "not-served", text }] : [];
  }

  return kinds
    .flatMap((kind) => index.list(kind))
    .flatMap((object) =>
      writtenRulesOf(object)
        .filter(
          (written) => written.hosts.some((host) => covers(host, request.host)) && mayMatch(written, request.path),
        )
        .flatMap((written) => missOf(object, written)),
    );
}

/** A route has one message for all its dropped rules, and an Ingress one for each. */
function whyDropped(rule: string, diagnostics: readonly Diagnostic[]): string | undefined {
  const parts = diagnostics.filter(isFault).flatMap(({ message }) => message.split(/ ?Dropped Rule \d+ /));
  const prefixes = [`(${rule}): `, `${rule}: `];
  const found = parts.find((part) => prefixes.some((prefix) => part.startsWith(prefix)));
  return found?.slice(found.indexOf(": ") + 2);
}

function isCanary(object: KubeObject, diagnostics: readonly Diagnostic[]): boolean {
  return isAnnotationOn(object, "canary") && diagnostics.length === 0;
}

function isFault({ severity, reason }: Diagnostic): boolean {
  return severity === "error" || ["NotInInput", "ParentNotFound", "ClassNotFound"].includes(reason);
}

function joined(diagnostics: readonly Diagnostic[]): string {
  return diagnostics.map(({ message }) => message).join(" ");
}
