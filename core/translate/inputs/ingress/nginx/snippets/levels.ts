import type { Directive } from "../grammar.ts";
import type { NginxOptions } from "../options.ts";

/** The settings that stand directly in one block. The top of a `configuration-snippet` is a location. */
export interface Level {
  readonly block: "server" | "location" | "if";
  readonly settings: readonly Directive[];
  /** Present on an Ingress's own location, where ingress-nginx's template has directives for these annotations. */
  readonly nginx?: NginxOptions | undefined;
}

export const ownLocation = ({ nginx }: Level): boolean => nginx !== undefined;

/** From the server inwards. */
export function named(levels: readonly Level[], ...names: string[]): Directive[] {
  return levels.flatMap(({ settings }) => settings.filter(({ name }) => names.includes(name)));
}

/**
 * A block inherits a directive only if it has none of that name. `hasOne` tells of blocks in which ingress-nginx's
 * template has one.
 */
export function innermost(levels: readonly Level[], name: string, hasOne?: (level: Level) => boolean): Directive[] {
  const level = levels.findLast((each) => hasOne?.(each) || each.settings.some((setting) => setting.name === name));
  return level ? named([level], name) : [];
}

/** For a gRPC backend ingress-nginx uses another module, on which the `proxy_` directives have no effect. */
export function moduleOf(levels: readonly Level[]): "proxy" | "grpc" {
  const { nginx } = levels.findLast(({ block }) => block === "location") ?? {};
  return nginx?.upstream?.protocol === "http2" ? "grpc" : "proxy";
}
