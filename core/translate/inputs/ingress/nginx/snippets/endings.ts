// What becomes of a request once nginx's rewrite phase is over.
import { isProblem, type Problem } from "../../../../../common/problem.ts";
import { fromBytes } from "../../../../../common/regex.ts";
import { WITHOUT_BODY } from "../../../../features/direct-response.ts";
import { pageOf } from "../../../../features/page-content.ts";
import type { AddressGuard } from "../../../../model/guards.ts";
import type { Capture, Forward, Handling, Respond } from "../../../../model/http.ts";
import type { Template } from "../../../../model/templates.ts";
import type { KnownVariables } from "../../../../values/templates.ts";
import { type AccessRule, guardOf, namedIn } from "./access.ts";
import { BYTES_PER_STEP } from "./budgets.ts";
import { withHeaders } from "./header-levels.ts";
import type { Level } from "./levels.ts";
import { inUrl, Outputs } from "./outputs.ts";
import { type Block, REDIRECT_STATUSES, Refusal } from "./program.ts";
import { type Destination, pathOf, proxyPassOf } from "./proxy-pass.ts";
import type { Home, Reply, Run } from "./run.ts";
import { constantOf, isPath, joined, type Text, whole } from "./texts.ts";

interface Fate {
  /**
   * How far the request gets in nginx. A `rewrite` answer comes before the redirect to HTTPS and before all guards. A
   * `denied` one comes between them. A request that is `unclaimed` is left to other rules.
   */
  readonly phase: "rewrite" | "denied" | "content" | "unclaimed";
  /** In place of the rule's action. */
  readonly answer?: Respond;
  /** In place of the rule's backend. */
  readonly destination?: Destination;
  /** In place of the rule's own change of the path. */
  readonly path?: { readonly change: Forward["path"] };
  readonly addresses?: AddressGuard | undefined;
  /** The clients in `addresses` need not sign in, and the others may. */
  readonly suffices?: boolean;
}

export interface Ending extends Fate {
  readonly key: string;
  readonly isGap: boolean;
  /** The rule whose location it ends in. Absent for a location of the server's own. */
  readonly home: Home | undefined;
  readonly levels: readonly Level[];
  /** Adds what the settings in force ask for. */
  finish(handling: Handling): Handling;
}

const NO_CONTENT: Respond = { kind: "respond", status: 404, why: "no backend serves its location" };
/** For each piece that earlier `allow`s cut a denied range into. */
const STEPS_TO_CUT = 20;

export function endingOf(run: Run, namespace: string, declared: ReadonlySet<string>): Ending {
  const { home, blocks } = run;
  const outputs = new Outputs(run.inquiry);
  const fate = run.reply ? replying(run.reply, run, outputs) : serving(run, namespace, outputs);
  const known = knownAfter(run, outputs, declared);
  const levels = blocks.filter((block) => block.settings.length > 0 || block.block === "location");
  const guards = (fate.phase === "content" && home?.block.nginx?.guards) || [];
  const tried = withHeaders({ action: fate.answer ?? FORWARDING, changes: {}, guards }, levels, known);
  const { at } = blocks.findLast(({ settings }) => settings[0]) ?? run.inquiry;
  if (isProblem(tried)) throw new Refusal(at, tried);
  const captures: readonly Capture[] = outputs.captures;
  const key = JSON.stringify([home?.id, fate, { ...tried, guards: [] }, captures, levels.map(linesOf)]);
  const directive = at.directive ?? levels.findLast(({ settings }) => settings[0])?.settings[0];
  run.inquiry.at = directive ? { ...at, directive } : at;
  run.inquiry.meter.spend(key.length / BYTES_PER_STEP);
  return {
    ...fate,
    home,
    levels,
    isGap: fate.phase === "unclaimed",
    key,
    finish(handling): Handling {
      const finished = withHeaders(captures.length > 0 ? { ...handling, captures } : handling, levels, known);
      if (isProblem(finished)) at.origin.refuse(finished);
      return isProblem(finished) ? { action: { kind: "respond", status: 503 }, changes: {}, guards: [] } : finished;
    },
  };
}

const linesOf = ({ settings }: Level): number[] => settings.map(({ line }) => line);

/** How nginx forwards where no annotation has a say. */
export const FORWARDING: Forward = {
  kind: "forward",
  backends: [],
  timeouts: { requestMs: 0, backendMs: 0, idleMs: 60_000 },
  mirrors: [],
  unresolvedStatus: 503,
};

/** It remembers its answers, since the run cannot be asked anything new once it is over. */
function knownAfter(run: Run, outputs: Outputs, declared: ReadonlySet<string>): KnownVariables {
  const answers = new Map<string, Template | Problem | undefined>();
  return (name) => {
    if (!answers.has(name)) {
      const text = run.lookUp(name) ?? (declared.has(name) && name !== "args" ? [] : undefined);
      answers.set(name, text && outputs.template(text));
    }
    return answers.get(name);
  };
}

function innermost<T>({ blocks }: Run, setting: (block: Block) => T | undefined): T | undefined {
  return blocks.map(setting).findLast((value) => value !== undefined);
}

function replying({ at, status, text = [], isRedirect }: Reply, run: Run, outputs: Outputs): Fate {
  run.inquiry.at = at;
  // nginx would let everybody see where an annotation redirects to, but its Ingress's guards may be meant for that too.
  const phase = !at.directive && run.home?.isGuarded ? "content" : "rewrite";
  const answer: Respond = {
    kind: "respond",
    status,
    why: `${at.directive?.name ?? "an annotation"} in a snippet answers`,
  };
  if (text.length === 0 || WITHOUT_BODY.has(status)) return { phase, answer };
  if (isRedirect || REDIRECT_STATUSES.includes(status)) {
    const isRelative = innermost(run, (block) => block.keepsRedirectsRelative) || !startsWithSlash(text);
    const url = isRelative ? text : joined(whole("scheme"), ["://"], run.fill("$host"), text);
    return { phase, answer: { kind: "respond", status, location: outputs.required(url, inUrl) } };
  }
  const body = constantOf(text);
  if (body === undefined) throw run.inquiry.refusal("A body cannot hold a part of the request.");
  const page = pageOf(fromBytes(body), innermost(run, (block) => block.defaultType) ?? "text/html");
  return { phase, answer: { ...answer, direct: { page } } };
}

function startsWithSlash([first]: Text): boolean {
  return typeof first === "object" ? isPath(first.variable) && first.isAtStart === true : first?.[0] === "/";
}

function serving(run: Run, namespace: string, outputs: Outputs): Fate {
  const { home, condition } = run;
  const location = run.chain.at(-1)?.block;
  const access = accessOf(run);
  const { addresses } = access;
  if (addresses?.allow?.length === 0) {
    return { phase: "denied", answer: { kind: "respond", status: 403, why: "a snippet denies all clients" } };
  }
  const proxyPass = condition?.proxyPass ?? location?.proxyPass;
  if (proxyPass) {
    const { destination, path } = proxyPassOf(proxyPass, run, namespace, outputs);
    const keepsUsual = !path && location === home?.block && !run.hasBroken;
    return { phase: "content", ...access, destination, ...(!keepsUsual && { path: { change: path } }) };
  }
  if (!home || location !== home.block) return { phase: "content", ...access, answer: NO_CONTENT };
  if (!home.hasBackend)
    return { phase: addresses || run.rewrite || home.isGuarded ? "content" : "unclaimed", ...access };
  const change = pathOf(run, outputs);
  return { phase: "content", ...access, ...((change || run.hasBroken) && { path: { change } }) };
}

/** A block with rules of its own inherits none. */
function accessRules(run: Run): readonly AccessRule[] {
  const { home, limit } = run;
  if (limit?.length) return limit;
  const own = (block: Block): readonly AccessRule[] | undefined => {
    const rules = block === home?.block ? [...home.listed, ...block.access] : block.access;
    return rules.length > 0 ? rules : undefined;
  };
  return innermost(run, own) ?? [];
}

/** What a snippet's rules add to the guards of annotations. */
function accessOf(run: Run): Pick<Fate, "addresses" | "suffices"> {
  const rules = accessRules(run);
  const end = rules.findIndex(({ range }) => !range);
  if (!rules.some(({ directive }, at) => directive && (end < 0 || at <= end))) return {};
  const suffices = run.home?.block.nginx?.satisfiesAny;
  const addresses = suffices ? namedIn(rules) : guardOf(rules.filter(({ directive }) => directive));
  const directive = rules.findLast(({ allows, range }) => !allows && range)?.directive;
  const block = directive && run.blocks.find(({ access }) => access.some((rule) => rule.directive === directive));
  if (directive && block) run.inquiry.at = { origin: block.at.origin, directive };
  run.inquiry.meter.spend(Math.max((addresses?.deny?.length ?? 0) - rules.length, 0) * STEPS_TO_CUT);
  return { addresses, ...(suffices && { suffices }) };
}
