import { backendName } from "../../translate/model/backend-names.ts";
import type { Cors, Forward, HeaderChanges, MessageChanges } from "../../translate/model/http.ts";
import type { TrafficPolicy } from "../../translate/model/policy.ts";
import type { Upstream } from "../../translate/model/upstreams.ts";

/** Names only, since a value may be a credential. */
export function describeChanges({ request, response }: MessageChanges): string[] {
  const side = (name: string, changes: HeaderChanges | undefined): string[] => {
    const { set = [], add = [], remove = [] } = changes ?? {};
    const verbs = { set: set.map(({ name }) => name), add: add.map(({ name }) => name), remove };
    const parts = Object.entries(verbs).flatMap(([verb, names]) =>
      names.length > 0 ? `${verb} ${names.join(", ")}` : [],
    );
    return parts.length > 0 ? [`${name} headers: ${parts.join("; ")}`] : [];
  };
  return [...side("request", request), ...side("response", response)];
}

export function describeCors(cors: Cors | undefined): string[] {
  return cors ? [`CORS for ${cors.origins.join(", ") || "no origin"}`] : [];
}

export function describeForwarding(action: Forward, { tls }: Upstream, { affinity }: TrafficPolicy): string[] {
  const { path, timeouts, retry, mirrors, session } = action;
  const hashing = session || affinity?.kind === "none" ? undefined : affinity;
  return [
    path &&
      (path.replace === "captures"
        ? `rewrite ${path.pattern}`
        : `replace the ${path.replace} with ${path.value || "/"}`),
    timeouts.requestMs > 0 && `timeout ${timeouts.requestMs / 1000} s`,
    timeouts.backendMs > 0 && `timeout ${timeouts.backendMs / 1000} s for each try`,
    timeouts.idleMs && `timeout after ${timeouts.idleMs / 1000} s of silence`,
    retry?.attempts && `retries: ${retry.attempts}, on ${["a failed connection", ...retry.codes].join(", ")}`,
    ...mirrors.map(({ upstream, share }) => `mirror ${Number((share * 100).toFixed(4))}% to ${backendName(upstream)}`),
    session && `session by ${session.kind} ${session.name}`,
    hashing && `affinity by ${hashing.kind === "cookie" ? `cookie ${hashing.name}` : "client address"}`,
    typeof tls === "object" && `TLS to the backend, ${tls.verify ? "verified" : "not verified"}`,
  ].filter((line) => typeof line === "string");
}
