import { digest, WHOLE_DIGEST } from "../../common/digest.ts";
import { hiding, type Phrase, spelled } from "../../common/phrases.ts";
import { isProblem, type Problem, unsupported } from "../../common/problem.ts";
import { withoutQuery } from "../../common/redaction.ts";
import type { AuthRequest, Question, Shortcut } from "../model/guards.ts";
import type { Template, Variable } from "../model/templates.ts";
import { templateText } from "../routing/templates.ts";
import { askingText } from "../routing/words.ts";
import { checkHeaderName } from "../values/headers.ts";
import { type KnownVariables, parseTemplate } from "../values/templates.ts";
import { urlTemplate } from "../values/urls.ts";
import { type ClusterNames, type Json, scriptStep } from "../xds/messages.ts";
import type { GuardKind } from "./guard.ts";
import { JUDGE_SCRIPT } from "./judge-script.ts";

const NOT_COPIED = /^(?:host|content-length|transfer-encoding|connection|keep-alive|upgrade|te|x-wakegate-.*)$/;
/** Envoy takes these in place of the route's timeouts, which a class may enforce. */
const SETS_TIMEOUT = /^x-envoy-upstream-(?:rq|stream)-/i;
/** nginx's, which `proxy-read-timeout` does not change for the judge. */
const TIMEOUT_MS = 60_000;

const of = (variable: Variable): Template => [{ variable }];

/** What ingress-nginx tells every judge. */
const USUAL_HEADERS: Record<string, Template> = {
  "x-request-id": of("req_id"),
  "x-original-url": [...of("scheme"), "://", ...of("http_host"), ...of("request_uri")],
  "x-original-method": of("request_method"),
  "x-sent-from": ["nginx-ingress-controller"],
  "x-real-ip": of("remote_addr"),
  "x-forwarded-for": of("remote_addr"),
  "x-auth-request-redirect": of("request_uri"),
};

interface QuestionTexts {
  path: string;
  returnedHeaders: readonly string[];
  known?: KnownVariables | undefined;
}

export function questionOf({ path, known, ...texts }: QuestionTexts): Question | Problem {
  if (!/^\/[!"$-~]{0,4096}$/.test(path)) {
    return unsupported(`${JSON.stringify(withoutQuery(path).slice(0, 200))} is not a path.`);
  }
  const whole = parseTemplate(path, { known });
  if (isProblem(whole)) return whole;
  const [start, ...rest] = whole;
  if (typeof start !== "string" || /[^!"$-~]/.test(start)) return unsupported("Its variables make no path.");
  const copied = texts.returnedHeaders.filter((name) => !SETS_TIMEOUT.test(name));
  const returnedHeaders = [...new Set(copied.map((name) => name.toLowerCase()))];
  const reserved = returnedHeaders.find((name) => NOT_COPIED.test(name));
  if (reserved) return unsupported(`The header ${reserved} cannot be copied to the request.`);
  const problem = returnedHeaders.map(checkHeaderName).find(isProblem);
  return problem ?? { path: start, ...(rest.length > 0 && { pathRest: rest }), returnedHeaders };
}

/** As in ingress-nginx, the URL that was asked for is added, unless the first such parameter has a value. */
export function signInUrl(url: string, parameter: string | undefined, known?: KnownVariables): Template | Problem {
  const name = parameter || "rd";
  if (!/^[\w.~-]+$/.test(name)) return unsupported(`${JSON.stringify(name.slice(0, 100))} is not a parameter name.`);
  const query = /\?([^#]*)/.exec(url)?.[1];
  const separator = query === undefined ? "?" : query && "&";
  const wayBack = new URLSearchParams(query).get(name)
    ? ""
    : `${separator}${name}=$scheme://$http_host$escaped_request_uri`;
  return urlTemplate(url + wayBack, "sign-in", known);
}

/** `more` are further settings for the script. */
export function judgeFilter(guard: AuthRequest, clusterOf: ClusterNames, more: Json = {}): Json {
  const { upstream, host, path, method = "GET", headers = [], shortcuts, cache } = guard;
  const sent = new Map([...Object.entries(USUAL_HEADERS), ...headers.map(({ name, value }) => [name, value] as const)]);
  const optional = {
    path_rest: guard.pathRest,
    sign_in: guard.signIn,
    omits_client_headers: guard.omitsClientHeaders,
    always_sets_cookies: guard.alwaysSetsCookies,
    is_outside: upstream.host !== undefined,
  };
  const secret = {
    headers: [...sent].map(([name, value]) => ({ name, value })),
    ...(shortcuts && { shortcuts: shortcuts.map(renderShortcut) }),
    // A verdict holds only for the same question to the same judge.
    ...(cache && {
      cache: { ...cache, id: digest(JSON.stringify({ ...guard, upstream: upstream.name }), WHOLE_DIGEST) },
    }),
  };
  const settings = {
    ...{ cluster: clusterOf(upstream), host, path, method, timeout_ms: guard.timeoutMs ?? TIMEOUT_MS },
    ...Object.fromEntries(Object.entries(optional).filter(([, value]) => value)),
    ...{ returned: guard.returnedHeaders, secret, ...more },
  };
  return scriptStep("auth-request", JUDGE_SCRIPT, { settings });
}

function renderShortcut({ status, when }: Shortcut): Json {
  const comparison = when?.equals && { compares: true, equals: when.equals };
  return {
    status: `${status}`,
    ...(when && { when: { text: when.text, ...comparison, is_negated: !!when.isNegated } }),
  };
}

export const authRequestGuard: GuardKind<AuthRequest> = {
  filters: (guard, clusterOf) => [judgeFilter(guard, clusterOf)],
  describe(guard): Phrase {
    const { upstream, host, returnedHeaders, method, timeoutMs, headers, shortcuts, cache } = guard;
    const [path, url] = [templateText([guard.path, ...(guard.pathRest ?? [])]), templateText(guard.signIn ?? [])];
    const text = spelled({
      ...{ host, returnedHeaders, method, timeoutMs },
      path: withoutQuery(path),
      signIn: withoutQuery(url).replace(/(?<=:\/\/)[^/]*@/, ""),
      setHeaders: headers?.map(({ name }) => name),
      clientHeaders: guard.omitsClientHeaders ? "none" : undefined,
      cookies: guard.alwaysSetsCookies ? "always" : undefined,
      answersUnasked: shortcuts?.map(({ status }) => status),
      cacheSeconds: cache?.seconds,
    });
    const unseen = [headers, shortcuts, cache?.key].flatMap((part) => (part ? JSON.stringify(part) : []));
    return askingText(upstream, hiding(text, [path, url, ...unseen].join(" ")));
  },
};
