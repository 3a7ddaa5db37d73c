// Directives that say what an annotation would, and so fill the same features.
import { isProblem, type Problem, unsupported } from "../../../../../common/problem.ts";
import { bodyLimit } from "../../../../features/body-limit.ts";
import { timeouts } from "../../../../features/timeouts.ts";
import type { Policy } from "../../../../model/policies.ts";
import { isNot, type Parser, size } from "../annotations.ts";
import { type Directive, directiveProblem } from "../grammar.ts";
import { milliseconds } from "../times.ts";
import { innermost, type Level, moduleOf, ownLocation } from "./levels.ts";

const DEFAULT_READ_MS = 60_000;

const timeout: Parser<number> = (text) => milliseconds(text) || isNot(text, "a time above zero");

const PARSERS = new Map<string, Parser<number>>([
  ["client_max_body_size", size],
  ...["proxy", "grpc"].flatMap((module) =>
    ["connect", "read", "send"].map((kind): [string, Parser<number>] => [`${module}_${kind}_timeout`, timeout]),
  ),
]);

export const isLimit = ({ name }: Directive): boolean => PARSERS.has(name);

export function limitOf(directive: Directive): number | Problem {
  const { name, args } = directive;
  const value =
    (args.length === 1 ? PARSERS.get(name)?.(args[0] ?? "") : undefined) ?? unsupported("It takes one value.");
  return isProblem(value) ? directiveProblem(directive, value.message) : value;
}

/** `policy` with what the levels say. ingress-nginx's location has all of these, so it inherits none from the server. */
export function withLimits(policy: Policy | undefined, levels: readonly Level[]): Policy | undefined {
  const module = moduleOf(levels);
  const names = ["client_max_body_size", ...["connect", "read", "send"].map((kind) => `${module}_${kind}_timeout`)];
  const values = names.map((name) => {
    const directive = innermost(levels, name, ownLocation).at(-1);
    const value = directive && limitOf(directive);
    return isProblem(value) ? undefined : value;
  });
  if (values.every((value) => value === undefined)) return policy;
  const [bytes, connect, read, send] = values;
  const before = timeouts.in(policy);
  // As with the annotations, one timer covers both directions.
  const idle = (read ?? send) && Math.max(read ?? before?.idle ?? DEFAULT_READ_MS, send ?? 0);
  return {
    ...policy,
    ...bodyLimit.of(bytes),
    ...timeouts.of({ ...before, ...(idle && { idle }), ...(connect && { connect }) }),
  };
}
