import type { Cidr } from "../model/addresses.ts";
import type { Forward, Guard, Handling, HeaderChanges, HttpEntry, MessageChanges } from "../model/http.ts";
import type { TrafficPolicy } from "../model/policy.ts";
import type { Upstream } from "../model/upstreams.ts";
import { sortedBy } from "../ordering.ts";
import { connectionText, httpDestination, percent, upstreamName, urlText } from "./destinations.ts";
import type { Setting, Settings } from "./schema.ts";
import { fingerprint, hiding, joined, namedValue, settingsOf, spelled } from "./settings.ts";

const rangesText = (ranges: readonly Cidr[]): string =>
  ranges
    .map(({ address, length }) => `${address}/${length}`)
    .sort()
    .join(",") || "nobody";

const serviceText = (upstream: Upstream, rest: Setting): Setting =>
  joined([`ask ${upstreamName(upstream)}`, connectionText(upstream), rest], " ");

function guardText(guard: Guard): Setting {
  switch (guard.kind) {
    case "addresses":
      return joined([
        guard.allow && `allow ${rangesText(guard.allow)}`,
        guard.deny && `deny ${rangesText(guard.deny)}`,
      ]);
    case "basic-auth": {
      const count = guard.users.split("\n").length;
      return hiding(`basic authentication of ${count} ${count === 1 ? "user" : "users"}`, guard.users);
    }
    case "client-certificate":
      return joined(["a client certificate from", fingerprint(guard.authorities), guard.subject], " ");
    case "external-auth": {
      const { kind: _kind, upstream, ...rest } = guard;
      return serviceText(upstream, spelled(rest));
    }
    case "auth-request": {
      const { kind: _kind, upstream, signIn, path, ...rest } = guard;
      // The query may hold a credential.
      const text = spelled({ ...rest, path: path.split("?")[0], signIn: signIn && urlText(signIn) });
      return serviceText(upstream, hiding(text, path));
    }
    case "closed":
      return `refuse all with ${guard.status ?? 500}`;
  }
}

export const guardsText = (guards: readonly Guard[]): Setting => joined(guards.map(guardText), "; ");

function headersText(changes: HeaderChanges | undefined): Setting | undefined {
  return (
    changes &&
    joined([
      ...changes.set.map((header) => namedValue("set", header)),
      ...changes.add.map((header) => namedValue("add", header)),
      ...changes.remove.map((name) => `remove ${name}`),
    ])
  );
}

function messageSettings({ request, response, host }: MessageChanges): Settings {
  return settingsOf({
    "request headers": headersText(request),
    "response headers": headersText(response),
    "host rewrite": host,
  });
}

/** Several parts of one rule. A setting on which they differ says which part has what. */
export function acrossParts(parts: readonly { name: string; settings: Settings }[]): Settings {
  if (parts.length === 1) return parts[0]?.settings ?? {};
  const ordered = sortedBy(parts, ({ name }) => name);
  const merged = (aspect: string): Setting | undefined => {
    const values = ordered.map(({ settings }) => settings[aspect]);
    if (values.every((value) => String(value) === String(values[0]))) return values[0];
    return joined(
      ordered.map(({ name }, at) => values[at] && joined([values[at], `for ${name}`], " ")),
      "; ",
    );
  };
  const aspects = new Set(parts.flatMap(({ settings }) => Object.keys(settings)));
  return settingsOf(Object.fromEntries([...aspects].map((aspect) => [aspect, merged(aspect)])));
}

export function backendPart(upstream: Upstream, changes: MessageChanges = {}): { name: string; settings: Settings } {
  const own = Object.entries(messageSettings(changes)).map(([aspect, value]) => [`backend's ${aspect}`, value]);
  const settings = settingsOf({ "backend connection": connectionText(upstream), ...Object.fromEntries(own) });
  return { name: upstreamName(upstream), settings };
}

function rewriteText(path: NonNullable<Forward["path"]>): string {
  if (path.replace !== "captures") return `${path.replace} to ${path.value || "/"}`;
  return `${path.pattern} to ${path.parts.map((part) => (typeof part === "number" ? `$${part}` : part)).join("")}`;
}

function forwardSettings({ backends, path, timeouts, retry, mirrors, session }: Forward): Settings {
  const { requestMs, backendMs, idleMs } = timeouts;
  const parts = backends.flatMap((backend) =>
    backend.kind === "upstream" && backend.weight > 0 ? backendPart(backend.upstream, backend.changes) : [],
  );
  return settingsOf({
    ...acrossParts(parts),
    "path rewrite": path && rewriteText(path),
    timeouts: joined([
      requestMs > 0 && `request ${requestMs} ms`,
      backendMs > 0 && `backend ${backendMs} ms`,
      idleMs !== undefined && `idle ${idleMs} ms`,
    ]),
    retries: spelled(retry),
    mirrors: joined(mirrors.map(({ upstream, share }) => `${upstreamName(upstream)} (${percent(share)})`)),
    sessions: spelled(session),
  });
}

function handlingSettings({ action, changes, cors, guards }: Handling): Settings {
  return settingsOf({
    ...(action.kind === "forward" && forwardSettings(action)),
    ...messageSettings(changes),
    CORS: spelled(cors),
    access: guardsText(guards),
  });
}

/** The policy stage has put the header changes into the handling. A new field fails to compile until it is below. */
type PolicyField = Exclude<keyof TrafficPolicy, "requestHeaders" | "responseHeaders">;

function policySettings(policy: TrafficPolicy): Settings {
  const { rateLimit, allow, deny, affinity, maxBodyBytes, webSockets } = policy;
  const limits = rateLimit?.limits.map(
    ({ requests, periodSeconds, per, burst }) => `${requests} in ${periodSeconds} s per ${per} (burst ${burst})`,
  );
  const aspects: Record<PolicyField, [string, Setting | false | undefined]> = {
    rateLimit: ["rate limit", limits?.length ? `${limits.join(" and ")}, then ${rateLimit?.status}` : undefined],
    allow: ["allowed clients", allow && rangesText(allow)],
    deny: ["denied clients", deny?.length ? rangesText(deny) : undefined],
    affinity: ["affinity", affinity?.kind !== "none" && spelled(affinity)],
    maxBodyBytes: ["body limit", maxBodyBytes ? `${maxBodyBytes} bytes` : undefined],
    webSockets: ["WebSockets", webSockets === false && "off"],
  };
  return settingsOf(Object.fromEntries(Object.values(aspects)));
}

/** All that happens to an entry's requests, other than where they go. */
export function entrySettings({ handling, policy }: HttpEntry): Settings {
  const own = Array.isArray(handling)
    ? acrossParts(
        handling
          .filter(({ weight }) => weight > 0)
          .map((share) => ({ name: httpDestination(share), settings: handlingSettings(share) })),
      )
    : handlingSettings(handling);
  return policy ? settingsOf({ ...own, ...policySettings(policy) }) : own;
}
