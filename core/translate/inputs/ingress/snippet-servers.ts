// One namespace's rules for one host are a server of nginx's. Its snippets are run here for each rule, before any entry
// is made, since that can refuse an Ingress.
import { append } from "../../../common/collections.ts";
import { ANY_HOST } from "../../../common/hostnames.ts";
import { namespaceOf, objectKey } from "../../../common/kube-object.ts";
import { unsupported } from "../../../common/problem.ts";
import type { Variable } from "../../model/templates.ts";
import { directiveProblem } from "./nginx/grammar.ts";
import { ruleVariables } from "./nginx/rule-variables.ts";
import { type Branch, explore, Inquiry } from "./nginx/snippets/branches.ts";
import { Budgets } from "./nginx/snippets/budgets.ts";
import { type Ending, endingOf } from "./nginx/snippets/endings.ts";
import {
  type Block,
  blocksIn,
  emptyBlock,
  isSameLocation,
  type Location,
  problemAt,
  Refusal,
} from "./nginx/snippets/program.ts";
import type { Claim } from "./nginx/snippets/regex/automaton.ts";
import { Run, type Start } from "./nginx/snippets/run.ts";
import { sourcesOf } from "./nginx/snippets/sources.ts";
import { ANY_PATH, groupsOf, isPath } from "./nginx/snippets/texts.ts";
import { checkBlock, declaredIn } from "./nginx/snippets/variables.ts";
import type { Rule } from "./schema.ts";
import { type IngressRule, type ServedIngress, scopeOf } from "./served-ingress.ts";
import { hasUnusualTarget, homeOf, type RuleHome } from "./snippet-homes.ts";

export interface Server {
  readonly host: string;
  /** The oldest Ingress with a `server-snippet`. */
  readonly owner: ServedIngress | undefined;
  readonly homes: readonly RuleHome[];
  /** For the rules that snippets act on. */
  readonly branches: ReadonlyMap<RuleHome, readonly Branch<Ending>[]>;
}

/** Ingresses must come oldest first, and none is a canary. */
export function runSnippets(
  ingresses: readonly ServedIngress[],
  rules: readonly IngressRule[],
  regexScopes: ReadonlySet<string>,
): Server[] {
  // A default backend also gets other hosts' requests, which must not pass by its Ingress's `server-snippet`.
  const isApart = ({ nginx, spec }: ServedIngress, host: string): boolean =>
    nginx.serverSnippet !== undefined && !spec.hosts.includes(host);
  const keyOf = (ingress: ServedIngress, host: string): string =>
    isApart(ingress, host) ? objectKey(ingress.object) : scopeOf(ingress, host);
  const members = new Map<string, { ingress: ServedIngress; host: string }[]>();
  for (const ingress of ingresses.filter(({ nginx }) => nginx.annotations.values.size > 0 && !nginx.passthrough)) {
    const hosts = ingress.spec.defaultBackend ? [...ingress.spec.hosts, ANY_HOST] : ingress.spec.hosts;
    for (const host of new Set(hosts)) append(members, keyOf(ingress, host), { ingress, host });
  }
  const byKey = Map.groupBy(rules, ({ ingress, rule }) => keyOf(ingress, rule.host));
  const reached = new Set<Block>();
  const byNamespace = new Map<string, Budgets>();
  const servers = [...members].flatMap(([key, all]) => {
    const host = all[0]?.host ?? ANY_HOST;
    const annotated = all.map(({ ingress }) => ingress);
    const named = annotated.filter(({ spec }) => spec.hosts.includes(host));
    const own = byKey.get(key) ?? [];
    const owner = ownerAmong(annotated, host);
    const ruled = new Set(own.map(({ ingress }) => ingress));
    const pathless = named.find((ingress) => !ruled.has(ingress) && !ingress.spec.defaultBackend && host !== ANY_HOST);
    if (!owner && !pathless && !annotated.some(needsRun)) return [];
    const isRegex = regexScopes.has(key);
    const homes = own.map((main, id) => homeOf(main, id, isRegex));
    const hasRest = named.length > 0 && !own.some(takesEveryPath);
    const rest = hasRest && (pathless ?? (owner && withoutAnnotations(owner)));
    if (rest) homes.push(homeOf({ ingress: rest, rule: restRule(host) }, homes.length, isRegex, false));
    const namespace = all[0] ? namespaceOf(all[0].ingress.object) : "";
    const budgets = byNamespace.get(namespace) ?? new Budgets();
    byNamespace.set(namespace, budgets);
    return runServer({ host, owner, homes }, named, reached, budgets);
  });
  const owners = new Set(servers.map(({ owner }) => owner));
  for (const ingress of ingresses) warnOfUnreached(ingress, owners.has(ingress), reached);
  return servers;
}

function needsRun({ nginx }: ServedIngress): boolean {
  return nginx.locationSnippet !== undefined || hasUnusualTarget(nginx);
}

const takesEveryPath = ({ rule }: IngressRule): boolean => rule.path === "/" && rule.pathType !== "Exact";

/** Stands for the location `/` that every server has. */
export function restRule(host: string, field = "spec.rules"): Rule {
  return { field, host, path: "/", pathType: "Prefix", backend: {}, isDefault: true };
}

/** With only what holds for a whole server. */
export function withoutAnnotations(ingress: ServedIngress): ServedIngress {
  const { annotations, clients } = ingress.nginx;
  return { ...ingress, nginx: { annotations, ...(clients && { clients }), guards: [] } };
}

/** ingress-nginx passes over the others. One that would have kept requests out must not seem to do so. */
function ownerAmong(ingresses: readonly ServedIngress[], host: string): ServedIngress | undefined {
  const [owner, ...others] = ingresses.filter(({ nginx }) => nginx.serverSnippet);
  for (const { nginx } of others) {
    const block = sourcesOf(nginx).server;
    if (!owner || !block || nginx.serverSnippet?.trim() === owner.nginx.serverSnippet?.trim()) continue;
    const why = `${host} can have only one, and has that of ${objectKey(owner.object)}, which is older.`;
    if (blocksIn(block).some(mayGuard)) block.at.origin.refuse(unsupported(`It may guard access. ${why}`));
    else nginx.annotations.warn("server-snippet", `is ignored. ${why}`);
  }
  return owner;
}

function mayGuard({ access, limit, isInternal, steps, settings }: Block): boolean {
  const stops = steps.some(({ kind }) => kind === "return" || kind === "rewrite");
  const isUnknown = settings.some(({ name }) => !/header/.test(name));
  return stops || isUnknown || Boolean(limit || isInternal) || access.some(({ allows }) => !allows);
}

function runServer(
  server: Omit<Server, "branches">,
  named: readonly ServedIngress[],
  reached: Set<Block>,
  budgets: Budgets,
): Server {
  const { owner, homes, host } = server;
  const branches = new Map<RuleHome, Branch<Ending>[]>();
  const [first] = homes;
  if (!first) return { ...server, branches };
  const top = (owner && sourcesOf(owner.nginx).server) ?? emptyBlock("server", first.block.at);
  const appRoot = owner && named.map(({ nginx }) => sourcesOf(nginx).appRoot).find(Boolean);
  const block = appRoot ? { ...top, steps: [...top.steps, appRoot] } : top;
  const declared = declaredIn([top, ...new Set(homes.map(({ ingress }) => sourcesOf(ingress.nginx).location))]);
  for (const { widest } of homes) for (const name of widest.regex.names.keys()) declared.add(name);
  const variables = ruleVariables((owner ?? first.ingress).object, restRule(host));
  report(checkBlock(top, declared, variables) ?? duplicateIn(top, homes));
  for (const [, [home]] of Map.groupBy(homes, ({ ingress }) => ingress)) {
    if (!home) continue;
    report(checkBlock({ ...home.block, steps: [...home.block.steps, ...home.steps] }, declared, variables));
    warnOfHiddenDeny(home, top);
  }

  const layout = { server: block, host, variables, ...locationsOf(top, homes) };
  for (const home of homes) {
    const { ingress, hasBackend } = home;
    if (owner && top.at.origin.isRefused) break;
    if (ingress.findings.isRefused || !(owner || needsRun(ingress) || !hasBackend)) continue;
    const start = startOf(home, layout);
    const given = (variable: Variable): Claim[] =>
      (variable === "uri" ? [ANY_PATH, home.paths] : isPath(variable) ? [ANY_PATH] : []).map((expression) => ({
        expression,
        holds: true,
      }));
    const found = explore((answers) => {
      const run = new Run(start, new Inquiry(answers, owner ? block.at : home.block.at, given, budgets));
      for (const each of run.visited) reached.add(each);
      return endingOf(run, namespaceOf(ingress.object), declared);
    });
    if (found instanceof Refusal) report(found);
    else branches.set(home, found);
  }
  return { ...server, branches };
}

type Layout = Pick<Start, "server" | "variables" | "allLocations" | "homeOf"> & { host: string };

/** In ingress-nginx's order. A `Prefix` rule has an exact location too, which yields to that of an `Exact` rule. */
function locationsOf(server: Block, homes: readonly RuleHome[]): Pick<Layout, "allLocations" | "homeOf"> {
  const byBlock = new Map(homes.map((home) => [home.block, home]));
  const rank = ({ rule, widest }: RuleHome): number => (widest.modifier === "=" ? Number.MAX_VALUE : rule.path.length);
  const ordered = homes.toSorted((a, b) => rank(b) - rank(a));
  const all = [...server.locations, ...ordered.flatMap(({ locations }) => locations)];
  const unreadable = homes.find((home) => home.unreadable);
  return {
    allLocations(inquiry): Location[] {
      if (unreadable) throw unfollowable(unreadable, inquiry);
      return all;
    },
    homeOf: (block) => byBlock.get(block),
  };
}

function startOf(home: RuleHome, layout: Layout): Start {
  const { widest, onlyPath, locations, unreadable } = home;
  return {
    ...layout,
    host: layout.host.startsWith("*") ? undefined : layout.host,
    path: onlyPath,
    locations: [...layout.server.locations, ...locations],
    widest,
    groups: (inquiry) => (index) => {
      if (unreadable) throw unfollowable(home, inquiry);
      return groupsOf("uri", widest.regex.ways[0] ?? ANY_PATH, inquiry)(index);
    },
  };
}

function report(refusal: Refusal | undefined): void {
  refusal?.origin.refuse(refusal.problem);
}

function unfollowable({ ingress, rule, unreadable }: RuleHome, inquiry: Inquiry): Refusal {
  return inquiry.refusal(`It depends on ${rule.field} of ${objectKey(ingress.object)}. ${unreadable?.message}`);
}

/** nginx would not start. Letting the snippet's win would take the rule's guards away. */
function duplicateIn({ locations }: Block, homes: readonly RuleHome[]): Refusal | undefined {
  const written = homes.filter(({ hasBackend }) => hasBackend);
  for (const location of locations) {
    const home = written.find((each) => each.locations.some((other) => isSameLocation(location, other)));
    if (home) return new Refusal(location.block.at, `A rule of ${objectKey(home.ingress.object)} has the same path.`);
  }
  return undefined;
}

function warnOfHiddenDeny({ listed, block, ingress }: RuleHome, server: Block): void {
  const endsTheList = listed.some(({ range }) => !range);
  const hidden = endsTheList ? [block, server] : listed.length > 0 ? [server] : [];
  for (const { access, at } of hidden) {
    const why = `As in nginx, the address lists in the annotations of ${objectKey(ingress.object)} take its place.`;
    const directive = access.find(({ allows }) => !allows)?.directive;
    if (directive) at.origin.warn(directiveProblem(directive, why));
  }
}

function warnOfUnreached({ nginx, findings }: ServedIngress, isOwner: boolean, reached: ReadonlySet<Block>): void {
  if (!nginx.serverSnippet && !nginx.locationSnippet) return;
  const { server, location } = sourcesOf(nginx);
  const blocks = findings.isRefused ? [] : [...(server && isOwner ? [server] : []), location].flatMap(blocksIn);
  for (const { block } of blocks.flatMap(({ locations }) => locations)) {
    if (reached.has(block) || !mayGuard(block)) continue;
    block.at.origin.warn(problemAt(block.at, "As in nginx, it gets no request, since other locations take them all."));
  }
}
