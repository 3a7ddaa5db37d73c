import { memoize } from "../../../../common/collections.ts";
import { type KubeObject, namespaceOf } from "../../../../common/kube-object.ts";
import { isProblem } from "../../../../common/problem.ts";
import { addresses } from "../../../features/addresses.ts";
import type { AddressGuard, AuthRequest, BasicAuth, Guard, SoughtJudge } from "../../../model/guards.ts";
import type { Policy } from "../../../model/policies.ts";
import type { Profile } from "../../../profile/schema.ts";
import type { GlobalAuth } from "../../../profile/sign-in.ts";
import { Findings } from "../../../values/diagnostics.ts";
import type { KnownVariables } from "../../../values/templates.ts";
import type { ClassLookups } from "../../input.ts";
import { Annotations, flag, oneOf, PREFIX } from "./annotations.ts";
import { readAuthSnippet } from "./auth-snippet.ts";
import { readAuthUrl } from "./auth-url.ts";
import { readBasicAuth } from "./basic-auth.ts";
import { parseSnippet } from "./grammar.ts";
import { type RuleFacts, ruleVariables } from "./rule-variables.ts";

type Rule = RuleFacts & { field: string };
type Judge = AuthRequest | SoughtJudge;

export interface SignInOptions {
  /** Those of a rule that is not exempt. */
  guards: Guard[];
  guardsFor(rule: Rule): Guard[];
  /** Without the address lists that `satisfy: any` has made one of several ways in. */
  policy: Policy;
  /** It asks clients to sign in, unless their address is allowed. */
  satisfiesAny: boolean;
  /** As the annotations have them. */
  addressLists: Omit<AddressGuard, "kind"> | undefined;
}

const ANNOTATION_OF: Record<keyof GlobalAuth, string> = {
  url: "auth-url",
  method: "auth-method",
  signInRedirectParam: "auth-signin-redirect-param",
  signIn: "auth-signin",
  responseHeaders: "auth-response-headers",
  requestRedirect: "auth-request-redirect",
  snippet: "auth-snippet",
  cacheKey: "auth-cache-key",
  cacheDuration: "auth-cache-duration",
  alwaysSetCookie: "auth-always-set-cookie",
};

const SHAPING = [...Object.values(ANNOTATION_OF).filter((name) => name !== "auth-url"), "auth-proxy-set-headers"];

/** `policy` is what the Ingress's other annotations ask for. */
export function readSignIn(
  annotations: Annotations,
  ingress: KubeObject,
  findings: Findings,
  lookups: ClassLookups,
  policy: Policy,
): SignInOptions {
  const password = readBasicAuth(annotations, namespaceOf(ingress), lookups.index);
  const judgeFor = readJudge(annotations, ingress, findings, lookups);
  const judge = judgeFor();
  const manner = annotations.optional("satisfy", oneOf("all", "any")) ?? mannerInSnippet(annotations);
  const isAny = manner === "any" && Boolean(password ?? judge);
  const lists = isAny ? addresses.in(policy) : undefined;
  const listed: AddressGuard | undefined = lists && { kind: "addresses", ...lists };
  if (listed?.deny && !listed.allow && !/\ballow\b/.test(annotations.values.get("configuration-snippet") ?? "")) {
    annotations.note("denylist-source-range", "has no effect with satisfy: any, which lets in whoever signs in.");
  }
  const guardsWith = (asked: Judge | undefined): Guard[] =>
    isAny ? anyOf(listed?.allow && listed, password, asked) : allOf(password, asked);
  const guards = guardsWith(judge);
  const { noAuthLocations = [] } = lookups.profile.ingress ?? {};
  return {
    guards,
    satisfiesAny: isAny,
    addressLists: addresses.in(policy),
    policy: listed
      ? Object.fromEntries(Object.entries(policy).filter(([, set]) => set.feature !== addresses.field))
      : policy,
    guardsFor: memoize((rule: Rule): Guard[] => {
      if (noAuthLocations.some((start) => rule.path.startsWith(start))) return listed ? [listed] : [];
      const own = judgeFor(rule);
      if (own === judge) return guards;
      return own ? guardsWith(own) : [{ kind: "closed", status: 503 }];
    }),
  };
}

/** ingress-nginx too passes such connections on unchecked, but the class's owner may not expect it. */
export function warnOfUnguardedStream(annotations: Annotations, findings: Findings, { ingress }: Profile): void {
  if (annotations.optional("enable-global-auth", flag) === false || !ingress?.globalAuth) return;
  const message = `With ssl-passthrough, the class's sign-in cannot guard it. Set ${PREFIX}enable-global-auth: "false" if that is meant.`;
  findings.warn("SignInSkipped", message);
}

function mannerInSnippet({ values }: Annotations): string | undefined {
  const directives = parseSnippet(values.get("configuration-snippet") ?? "");
  return isProblem(directives) ? undefined : directives.find(({ name }) => name === "satisfy")?.args[0];
}

/** One of a rule's guards under `satisfy: any`, with these clients in place of those that it lets in unasked. */
export function orFrom(listed: AddressGuard | undefined, guard: Guard): Guard[] {
  if (guard.kind === "any-of") return anyOf(listed, guard.password, guard.judge);
  if (guard.kind === "basic-auth") return anyOf(listed, guard, undefined);
  if (guard.kind === "auth-request") return anyOf(listed, undefined, guard);
  if (guard.kind !== "closed" || !guard.seeks) return [guard];
  const { alternatives, ...judge } = guard.seeks;
  return anyOf(listed, alternatives?.password, judge);
}

function allOf(password: BasicAuth | undefined, judge: Judge | undefined): Guard[] {
  const asking: Guard | undefined = judge && ("kind" in judge ? judge : { kind: "closed", status: 503, seeks: judge });
  return [password, asking].filter((guard) => guard !== undefined);
}

function anyOf(listed: AddressGuard | undefined, password: BasicAuth | undefined, judge: Judge | undefined): Guard[] {
  if (!listed && !(password && judge)) return allOf(password, judge);
  const alternatives = { addresses: listed, password };
  if (judge && !("kind" in judge)) return allOf(undefined, { ...judge, alternatives });
  return [{ kind: "any-of", ...alternatives, judge }];
}

/** Gives a rule's judge. Its annotations are read again for each rule only if they hold a variable of the rule's. */
function readJudge(
  annotations: Annotations,
  ingress: KubeObject,
  findings: Findings,
  lookups: ClassLookups,
): (rule?: Rule) => Judge | undefined {
  const takesGlobal = annotations.optional("enable-global-auth", flag) !== false;
  const hasOwn = annotations.values.has("auth-url");
  if (!hasOwn) noteStrays(annotations, ingress);
  const global = !hasOwn && takesGlobal ? lookups.profile.ingress?.globalAuth : undefined;
  if (!hasOwn && !global) return () => undefined;
  const source = global ? standingFor(global, ingress) : ingress;
  const read = (from: Annotations, known: KnownVariables): Judge | undefined =>
    readAuthUrl(from, { ingress, lookups, known, isOfClass: global !== undefined });

  let goesByRule = false;
  const ofClass = new Findings(ingress);
  const judge = read(global ? new Annotations(source, ofClass) : annotations, (name) => {
    const value = ruleVariables(ingress)(name);
    goesByRule ||= value !== undefined;
    return value;
  });
  retell(ofClass, findings);
  return (rule) => {
    if (!rule || !goesByRule) return judge;
    const again = new Findings(ingress);
    const own = read(new Annotations(source, again), ruleVariables(ingress, rule));
    const [error] = again.diagnostics.filter(({ severity }) => severity === "error");
    if (error) findings.fail(error, rule.field);
    return error ? undefined : own;
  };
}

/** These only shape a question. Without `auth-url` they do nothing, not even to the class's sign-in. */
function noteStrays(annotations: Annotations, ingress: KubeObject): void {
  const snippet = readAuthSnippet(annotations, ruleVariables(ingress));
  if (snippet?.shortcuts?.some(({ status }) => status >= 300)) {
    annotations.refuse("auth-snippet", "It is meant to refuse requests, and needs auth-url for that.");
  }
  for (const name of SHAPING)
    if (annotations.text(name) !== undefined) annotations.note(name, "has no effect without auth-url.");
}

/** An Ingress with the annotations that the class's fields stand for. */
function standingFor(global: GlobalAuth, ingress: KubeObject): KubeObject {
  const given = Object.entries(ANNOTATION_OF).flatMap(([field, name]) => {
    const value = global[field as keyof GlobalAuth];
    return value === undefined ? [] : [[PREFIX + name, String(value)]];
  });
  return { ...ingress, metadata: { ...ingress.metadata, annotations: Object.fromEntries(given) } };
}

/** The Ingress has no such annotations, so the messages must name the class's fields. */
function retell({ diagnostics }: Findings, findings: Findings): void {
  for (const { severity, reason, message } of diagnostics) {
    const [, name, rest] = /\/(auth-[\w-]+)(.*)/.exec(message) ?? [];
    const field = Object.entries(ANNOTATION_OF).find(([, each]) => each === name)?.[0];
    const told = `spec.ingress.globalAuth.${field} in the class's ProxyProfile${rest}`;
    if (severity === "error") findings.refuse(told);
    else findings.warn(reason, told);
  }
}
