// The locations that ingress-nginx writes for a rule.
import { decodeEscapes } from "../../../common/paths.ts";
import { isProblem, type Problem } from "../../../common/problem.ts";
import { toBytes } from "../../../common/regex.ts";
import { hasGuard } from "../../features/index.ts";
import type { NginxOptions } from "./nginx/options.ts";
import { ruleVariables } from "./nginx/rule-variables.ts";
import { rulesOf } from "./nginx/snippets/access.ts";
import { type Block, type Location, plainLocation, type Step } from "./nginx/snippets/program.ts";
import { parseRegex, wholly } from "./nginx/snippets/regex/pcre.ts";
import { ANYTHING, type Expression, literal, sequence } from "./nginx/snippets/regex/tree.ts";
import type { Home } from "./nginx/snippets/run.ts";
import { sourcesOf } from "./nginx/snippets/sources.ts";
import type { IngressRule } from "./served-ingress.ts";

export interface RuleHome extends Home, IngressRule {
  readonly locations: readonly Location[];
  /** The one that takes all of the rule's requests that the others leave. */
  readonly widest: Location;
  /** Matches at least the paths that the rule's entries take. */
  readonly paths: Expression;
  /** Present if the rule takes one path only. */
  readonly onlyPath?: string | undefined;
  /** Why the rule's regular expression cannot be followed. */
  readonly unreadable?: Problem;
}

export function homeOf(main: IngressRule, id: number, isRegex: boolean, hasBackend = true): RuleHome {
  const { ingress, rule } = main;
  const { nginx } = ingress;
  const { location, redirect } = sourcesOf(nginx);
  const block = { ...location, nginx, ...(nginx.keepsRedirectsRelative && { keepsRedirectsRelative: true }) };
  const steps = [redirect, rewriteStep(main, hasBackend)].filter((each) => each !== undefined);
  return {
    ...main,
    id,
    block,
    hasBackend,
    isGuarded: hasGuard(nginx.policy) || (nginx.guardsFor?.(rule) ?? []).length > 0,
    listed: rulesOf(nginx.addressLists ?? {}),
    variables: ruleVariables(ingress.object, rule),
    steps,
    hasOwnSteps: hasBackend ? hasUnusualTarget(nginx) : true,
    ...(isRegex ? regexLocations(rule.path, block) : plainLocations(main, block)),
  };
}

/** Whether its annotations rewrite or redirect in a way that takes a run. */
export function hasUnusualTarget({ movedTo, isTargetPlain }: NginxOptions): boolean {
  return movedTo?.isPlain === false || isTargetPlain === false;
}

function rewriteStep({ ingress: { nginx }, rule }: IngressRule, hasBackend: boolean): Step | undefined {
  const { rewriteTarget: text = rule.path } = nginx;
  if (text === rule.path || (rule.isDefault && hasBackend)) return undefined;
  const at = { origin: sourcesOf(nginx).ofRewriteTarget };
  return { kind: "rewrite", at, regex: parseRegex(rule.path, true), text, flag: "break" };
}

type Located = Pick<RuleHome, "locations" | "widest" | "paths" | "onlyPath" | "unreadable">;

function regexLocations(text: string, block: Block): Located {
  const parsed = parseRegex(`^(?:${text})`, true);
  const regex = isProblem(parsed) ? wholly(ANYTHING) : parsed;
  const widest: Location = { modifier: "~", text, regex, block };
  // The proxy matches an escape as it is written, and a snippet's patterns are for decoded paths.
  const paths = text.includes("%") ? ANYTHING : (regex.ways[0] ?? ANYTHING);
  return { locations: [widest], widest, paths, ...(isProblem(parsed) && { unreadable: parsed }) };
}

function plainLocations({ rule: { path: written, pathType } }: IngressRule, block: Block): Located {
  const path = decodeEscapes(written, /[ -~]/);
  const hasOtherEscapes = /%[\da-f]{2}/i.test(path);
  if (pathType === "Exact") {
    const widest = plainLocation("=", path, block);
    return { locations: [widest], widest, paths: ANYTHING, onlyPath: hasOtherEscapes ? undefined : toBytes(path) };
  }
  const bare = path.replace(/\/+$/, "");
  const widest = plainLocation("", pathType === "Prefix" ? `${bare}/` : path, block);
  const locations = bare === "" || widest.text === bare ? [widest] : [plainLocation("=", bare, block), widest];
  // A guarded ImplementationSpecific path takes other cases too.
  const start = literal(toBytes(bare), pathType !== "Prefix");
  return { locations, widest, paths: hasOtherEscapes ? ANYTHING : sequence(start, ANYTHING) };
}
