import { Buffer } from "node:buffer";
import * as z from "zod";
import type { PolicyRevision } from "../../common/fleet-policies.ts";
import { type Fields, isFields } from "../../common/kube-object.ts";
import { SYSTEM_NAMESPACE } from "../../common/names.ts";
import { clip, isProblem, parseOr } from "../../common/problem.ts";
import { isWithin, MAX_DEPTH } from "../profile/patches.ts";
import { lookupsIn } from "../snapshot/backends.ts";
import { ObjectIndex } from "../snapshot/object-index.ts";
import { ALLOWS_ALL, profileOwner, scopeOf } from "../snapshot/scope.ts";
import { settingsOf } from "./read.ts";
import { fleetFieldsSchema } from "./schema.ts";

/** A cluster keeps two revisions of each of its policies in one Secret. */
const MAX_BYTES = 64_000;

const MOVES = "It would move proxies, so only a class's own ProxyProfile may set it.";
const READDRESSES = "It can replace a load balancer and its address, so only a ProxyProfile may set it.";
const REFUSED: Record<string, string> = {
  mode: MOVES,
  namespace: MOVES,
  policy: "Use spec.defaults and spec.enforced.",
  whenUnused: READDRESSES,
  "ingress.adopt": "It takes Ingresses from another controller, so only a class's own ProxyProfile may set it.",
  "service.annotations": READDRESSES,
  "service.type": READDRESSES,
  "service.loadBalancerClass": READDRESSES,
  "service.ipFamilyPolicy": READDRESSES,
};

const documentSchema = z.object({ spec: fleetFieldsSchema });

/** What is wrong with a revision in any cluster, one sentence or two for each mistake. */
export function checkRevision(revision: Pick<PolicyRevision, "profile" | "defaults" | "enforced">): string[] {
  const { profile, defaults, enforced } = revision;
  const spec = { profile, defaults, enforced };
  if (!isWithin(spec, 2 * MAX_DEPTH, () => true)) return ["spec: It is nested too deeply."];
  if (Buffer.byteLength(JSON.stringify(spec)) > MAX_BYTES) {
    return ["spec: profile, defaults and enforced must be under 64 KB as JSON."];
  }
  const refused = Object.entries(REFUSED).filter(([path]) => valueAt(profile, path) !== undefined);
  if (refused.length > 0) return refused.map(([path, why]) => `spec.profile.${path}: ${why}`);
  const parsed = parseOr(documentSchema, { spec }, "Invalid");
  if (isProblem(parsed)) return [clip(parsed.message)];
  return (["defaults", "enforced"] as const).flatMap((section) => mistakesIn(parsed.spec[section] ?? {}, section));
}

function valueAt(fields: unknown, path: string): unknown {
  return path.split(".").reduce((value, key) => (isFields(value) ? value[key] : undefined), fields);
}

/** Each field is resolved in an empty cluster. One that looks for an object there can be judged only in a real one. */
function mistakesIn(fields: Fields, section: string): string[] {
  const owner = profileOwner({ namespace: SYSTEM_NAMESPACE, name: "" });
  return Object.entries(fields).flatMap(([name, value]) => {
    const index = new ObjectIndex({ objects: [] });
    const scope = scopeOf(owner, ALLOWS_ALL, lookupsIn(index));
    const result = settingsOf({ [name]: value }, scope);
    if (!isProblem(result) || result.reason === "RefNotPermitted" || index.lookedUp(() => true).length > 0) return [];
    return clip(result.message.replace(/(?<=^|\. )spec\b/g, `spec.${section}`));
  });
}
