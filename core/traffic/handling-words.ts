import { sortedBy } from "../common/collections.ts";
import {
  combined,
  type Description,
  descriptionOf,
  hiddenValue,
  joined,
  type Phrase,
  percent,
  spelled,
} from "../common/phrases.ts";
import { describeGuard, featuresIn } from "../translate/index.ts";
import type { Guard } from "../translate/model/guards.ts";
import type { Forward, Handling, HttpEntry, Mirror } from "../translate/model/http.ts";
import type { HeaderChanges, MessageChanges } from "../translate/model/messages.ts";
import type { Upstream } from "../translate/model/upstreams.ts";
import { withoutPassword } from "../translate/routing/guards.ts";
import { hasBackend, hasContent, isSplit, redirects } from "../translate/routing/handling.ts";
import { pageText } from "../translate/routing/pages.ts";
import { templateText } from "../translate/routing/templates.ts";
import { backendName, connectionText, failoverText } from "../translate/routing/words.ts";
import { httpDestination } from "./destinations.ts";
import { editText, substitutionText } from "./edit-words.ts";
import { testText } from "./match-words.ts";

export const guardsText = (guards: readonly Guard[]): Phrase => joined(guards.map(describeGuard), "; ");

/** Any value may be a credential, whatever its name. */
function headersText(changes: HeaderChanges | undefined): Phrase | undefined {
  return (
    changes &&
    joined([
      ...(changes.edits ?? []).map(editText),
      ...changes.set.map(({ name, value }) => hiddenValue(`set ${name}=`, value)),
      ...changes.add.map(({ name, value }) => hiddenValue(`add ${name}=`, value)),
      ...changes.remove.map((name) => `remove ${name}`),
    ])
  );
}

function describeChanges({ request, response, host }: MessageChanges): Description {
  return descriptionOf({
    "request headers": headersText(request),
    "response headers": headersText(response),
    "host rewrite": host,
  });
}

/** Several parts of one rule. A setting on which they differ says which part has what. */
export function acrossParts(parts: readonly { name: string; settings: Description }[]): Description {
  if (parts.length === 1) return parts[0]?.settings ?? {};
  const ordered = sortedBy(parts, ({ name }) => name);
  const merged = (aspect: string): Phrase | undefined => {
    const values = ordered.map(({ settings }) => settings[aspect]);
    if (values.every((value) => String(value) === String(values[0]))) return values[0];
    return joined(
      ordered.map(({ name }, at) => values[at] && joined([values[at], `for ${name}`], " ")),
      "; ",
    );
  };
  const aspects = new Set(parts.flatMap(({ settings }) => Object.keys(settings)));
  return descriptionOf(Object.fromEntries([...aspects].map((aspect) => [aspect, merged(aspect)])));
}

export function backendPart(upstream: Upstream, changes: MessageChanges = {}): { name: string; settings: Description } {
  const own = Object.entries(describeChanges(changes)).map(([aspect, value]) => [`backend's ${aspect}`, value]);
  const settings = descriptionOf({
    "backend connection": connectionText(upstream),
    "while the backend is down": failoverText(upstream),
    ...Object.fromEntries(own),
  });
  return { name: backendName(upstream), settings };
}

function rewriteText(path: NonNullable<Forward["path"]>): string {
  if (path.replace === "target")
    return `to ${templateText(path.query?.length ? [...path.path, "?", ...path.query] : path.path)}`;
  if (path.replace !== "captures") return `${path.replace} to ${path.value || "/"}`;
  return `${path.pattern} to ${substitutionText(path.parts)}`;
}

function describeForward({ backends, path, timeouts, retry, mirrors, session }: Forward): Description {
  const { requestMs, backendMs, idleMs } = timeouts;
  const parts = backends.flatMap((backend) =>
    backend.kind === "upstream" && backend.weight > 0 ? backendPart(backend.upstream, backend.changes) : [],
  );
  return descriptionOf({
    ...acrossParts(parts),
    "path rewrite": path && rewriteText(path),
    timeouts: joined([
      requestMs > 0 && `request ${requestMs} ms`,
      backendMs > 0 && `backend ${backendMs} ms`,
      idleMs !== undefined && `idle ${idleMs} ms`,
    ]),
    retries: spelled(retry),
    mirrors: joined(mirrors.map(mirrorText)),
    sessions: spelled(session),
  });
}

function mirrorText({ upstream, share, host, path, isBodiless }: Mirror): Phrase {
  const rest = { path: "$request_uri", query: "$is_args$args" }[path?.rest ?? "path"];
  // Only an annotation gives a host, and the words for other mirrors are in the history as they were.
  const sent = host && joined([`as ${host}${path?.text ?? ""}${rest}`, connectionText(upstream)], " ");
  return joined([`${backendName(upstream)} (${percent(share)})`, sent, isBodiless && "without the body"], " ");
}

/** Only what takes effect: where the proxy answers by itself, no request goes on to be changed. */
export function describeHandling(handling: Handling): Description {
  const { action, changes, guards } = withoutPassword(handling);
  const isForwarded = hasBackend(action);
  return descriptionOf({
    ...(action.kind === "forward"
      ? isForwarded && { ...describeForward(action), ...describeChanges(changes) }
      : describeChanges({ response: changes.response })),
    "direct response":
      action.kind === "respond" && action.direct && (action.direct.page ? pageText(action.direct.page) : "no body"),
    ...describeCors(handling),
    captures: joined(
      handling.captures?.map((each, at) => joined([`$capture_${at + 1} from`, testText(each)], " ")) ?? [],
    ),
    access: guardsText(guards),
  });
}

/** All that happens to an entry's requests, other than where they go. */
export function describeEntry({ handling, policy }: HttpEntry): Description {
  const own = isSplit(handling)
    ? acrossParts(
        handling
          .filter(({ weight }) => weight > 0)
          .map((share) => ({ name: httpDestination(share), settings: describeHandling(share) })),
      )
    : describeHandling(handling);
  if (!policy) return own;
  return combined([own, describeFeatures(featuresIn(policy), [handling].flat())]);
}

export function describeFeatures(features: ReturnType<typeof featuresIn>, handlings: readonly Handling[]): Description {
  const forwards = handlings.flatMap(({ action }) => (action.kind === "forward" && hasBackend(action) ? action : []));
  return combined(features.map(({ feature, value }) => descriptionOf(feature.describe(value, forwards))));
}

/** Envoy passes over a route that only refuses. */
export function describeCors(handling: Handling): Description {
  return descriptionOf({ CORS: (hasContent(handling.action) || redirects(handling)) && spelled(handling.cors) });
}
