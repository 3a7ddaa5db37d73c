import * as z from "zod";
import { joined, type Phrase } from "../../common/phrases.ts";
import { inField, isProblem, type Problem, unsupported } from "../../common/problem.ts";
import type { Forward } from "../model/http.ts";
import type { Spread, Upstream } from "../model/upstreams.ts";
import { upstreamsOf } from "../routing/handling.ts";
import { templateText } from "../routing/templates.ts";
import { backendName } from "../routing/words.ts";
import { checkHeaderName, isHost } from "../values/headers.ts";
import { durationSchema, millisecondsWithin } from "../values/schemas.ts";
import { hashedBy, type Json } from "../xds/messages.ts";
import { feature, narrowestWins } from "./feature.ts";
import { HASH_OF_KEY, type Key, keySteps } from "./keyed-balancing.ts";

interface Hash {
  source: "header" | "cookie" | "query";
  name: string;
}

/** With none, it only lifts a wider policy's. */
interface Choice {
  hash?: Hash | undefined;
  /** An Ingress's. Unlike `hash`, it has no say between backends. */
  key?: Key | undefined;
  spread?: Spread | undefined;
}

export interface Balancing extends Choice {
  /** One backend, by its `backendName`, that has a choice of its own. */
  canary?: Choice & { backend: string };
}

const keyName = z.string().min(1).max(256);

const schema = z
  .strictObject({
    type: z
      .enum(["RoundRobin", "LeastRequest", "Random", "Hash"])
      .describe("The default is Hash if hash is set, and otherwise RoundRobin."),
    hash: z
      .strictObject({
        header: keyName.describe("The name of a request header."),
        cookie: keyName.describe("The name of a cookie, which the proxy does not set."),
        query: keyName.describe("The name of a query parameter."),
      })
      .partial()
      .describe("Requests with the same value go to the same pod. Set exactly one."),
    slowStart: durationSchema.describe(
      "From 1s to 1h. A new pod's share grows from a tenth to the whole in this time. Not for Random or Hash.",
    ),
    sameZoneFirst: z.boolean().describe("Use other zones only while the proxy's own has no healthy pod. Not for Hash."),
  })
  .partial()
  .describe("How a request's pod is chosen. An empty object lifts a wider policy's choice.");

type Spec = z.output<typeof schema>;

function resolveHash({ hash = {}, slowStart, sameZoneFirst }: Spec): Balancing | Problem {
  if (slowStart || sameZoneFirst) {
    return unsupported("spec.balancing: A hash alone decides the pod, so it takes no slowStart or sameZoneFirst.");
  }
  const [key, another] = (["header", "cookie", "query"] as const).flatMap((source) =>
    hash[source] ? { source, name: hash[source] } : [],
  );
  if (!key || another) return unsupported("spec.balancing.hash: Set one of header, cookie and query.");
  const isValid = key.source === "query" ? /^[!-~]+$/.test(key.name) : !checkHeaderName(key.name);
  if (isValid) return { hash: key };
  return unsupported(`spec.balancing.hash.${key.source}: ${JSON.stringify(key.name)} is not a valid name.`);
}

function resolveSpread(algorithm: Spread["algorithm"], { hash, slowStart, sameZoneFirst }: Spec): Balancing | Problem {
  if (hash) return unsupported("spec.balancing.hash: Only the type Hash takes it.");
  if (slowStart && algorithm === "Random") return unsupported("spec.balancing.slowStart: The type Random has none.");
  const slowStartMs = slowStart ? millisecondsWithin(slowStart, "1s", "1h") : undefined;
  if (isProblem(slowStartMs)) return inField<Balancing>("spec.balancing.slowStart", slowStartMs);
  return { spread: { algorithm, slowStartMs, sameZoneFirst: sameZoneFirst || undefined } };
}

/** Affinity comes first in the list of features, and wins. */
const isSticky = ({ clusterSettings }: Upstream): boolean => Boolean(clusterSettings?.hashed && !clusterSettings.byKey);

const isHashed = (forward: Forward): boolean =>
  upstreamsOf(forward).some(({ clusterSettings }) => clusterSettings?.byKey);

function choiceFor({ canary, ...usual }: Balancing, upstream: Upstream): Choice {
  return canary?.backend === backendName(upstream) ? canary : usual;
}

function choiceText({ hash, key, spread }: Choice, { clusterSettings }: Upstream): Phrase | false | undefined {
  if (!clusterSettings?.byKey) return spread && clusterSettings?.spread && spreadText(spread);
  if (hash) return `by a hash of the ${hash.source === "query" ? "query parameter" : hash.source} ${hash.name}`;
  const groups = key?.subsetSize ? `, among groups of ${key.subsetSize} pods` : "";
  return key && `by a hash of ${templateText(key.template)}${groups}`;
}

function hashPolicy({ source, name }: Hash): Json {
  if (source === "header") return { header: { header_name: isHost(name) ? ":authority" : name } };
  return source === "cookie" ? { cookie: { name } } : { query_parameter: { name } };
}

function spreadText({ algorithm, slowStartMs, sameZoneFirst }: Spread): Phrase {
  return joined([
    { RoundRobin: "round robin", LeastRequest: "least request", Random: "random" }[algorithm],
    slowStartMs !== undefined && `slow start over ${slowStartMs} ms`,
    sameZoneFirst && "same zone first",
  ]);
}

export const balancing = feature({
  field: "balancing",
  schema,
  whenInvalid: "ignore",
  merge: narrowestWins,
  resolve(spec): Balancing | Problem {
    const { type = spec.hash ? "Hash" : "RoundRobin" } = spec;
    if (!spec.type && !spec.hash && !spec.slowStart && !spec.sameZoneFirst) return {};
    return type === "Hash" ? resolveHash(spec) : resolveSpread(type, spec);
  },
  envoy: {
    filters: {
      answer(value, clusterOf, forward): Json[] {
        const backends = (forward ? upstreamsOf(forward) : []).map((upstream) => ({
          upstream,
          key: upstream.clusterSettings?.byKey && choiceFor(value, upstream).key,
        }));
        return keySteps(backends, clusterOf);
      },
    },
    route({ hash }, forward, action): Json | undefined {
      if (!isHashed(forward)) return undefined;
      // A Service's own affinity is left for the requests that lack the value.
      const otherwise = (action.hash_policy ?? []) as Json[];
      if (!hash) return { hash_policy: [{ ...HASH_OF_KEY, terminal: true }, ...otherwise] };
      return hashedBy([{ ...hashPolicy(hash), terminal: true }, ...otherwise], action);
    },
    cluster: {
      settings(value, { session }, upstream) {
        if (isSticky(upstream)) return undefined;
        const { hash, key, spread } = choiceFor(value, upstream);
        if (key && upstream.byService) return undefined;
        if (hash ?? key) return { hashed: true, byKey: true, ...(key?.subsetSize && { hasSessions: true }) };
        return spread && !upstream.byClient && !upstream.host && !upstream.byService
          ? { spread, hasSessions: session && true }
          : undefined;
      },
      needsPods: true,
    },
  },
  describe(value, forwards) {
    const texts = forwards.flatMap(upstreamsOf).flatMap((upstream) => {
      const text = choiceText(choiceFor(value, upstream), upstream);
      return text ? [value.canary ? joined([text, `for ${backendName(upstream)}`], " ") : text] : [];
    });
    return { balancing: value.canary ? joined(texts, "; ") : texts[0] };
  },
});
