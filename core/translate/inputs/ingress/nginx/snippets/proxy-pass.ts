import { toBytes } from "../../../../../common/regex.ts";
import type { Forward } from "../../../../model/http.ts";
import type { Outputs } from "./outputs.ts";
import type { Block } from "./program.ts";
import { wholly } from "./regex/pcre.ts";
import { ANYTHING, literal, sequence } from "./regex/tree.ts";
import type { Run } from "./run.ts";
import { isPath, joined, search, splitLead, type Text } from "./texts.ts";

/** A port of a Service in the snippet's own namespace. */
export interface Destination {
  readonly service: string;
  readonly port: number;
  readonly isTls: boolean;
  /** As it was written, which is the Host that nginx sends by default. */
  readonly authority: string;
}

const SERVICE_URL =
  /^(https?):\/\/(([a-z\d-]+)\.([a-z\d-]+)(?:\.svc(?:\.cluster\.local\.?)?)?(?::([1-9]\d{0,4}))?)(\/.*)?$/is;

/** Where a `proxy_pass` sends the request, and with which path. */
export function proxyPassOf(
  { at, text }: NonNullable<Block["proxyPass"]>,
  run: Run,
  namespace: string,
  outputs: Outputs,
): { destination: Destination; path: Forward["path"] } {
  const { inquiry } = run;
  inquiry.at = at;
  const [lead, rest] = splitLead(run.fill(text));
  const [, scheme = "", authority = "", service = "", inNamespace, port, path = ""] = SERVICE_URL.exec(lead) ?? [];
  const [next] = rest;
  const endsHost = path !== "" || typeof next !== "object" || (isPath(next.variable) && next.isAtStart);
  if (inNamespace?.toLowerCase() !== namespace || !endsHost) {
    throw inquiry.refusal(
      `It must name a Service of its own namespace, as http://NAME.${namespace}.svc.cluster.local.`,
    );
  }
  const isTls = scheme.length === "https".length;
  const destination = { service: service.toLowerCase(), port: Number(port ?? (isTls ? 443 : 80)), isTls, authority };
  const target = joined([path], rest);
  if (target.length === 0) return { destination, path: pathOf(run, outputs) };
  if (text.includes("$")) return { destination, path: outputs.targetChange(target) };
  return { destination, path: pathOf(run, outputs, withNewStart(path, run)) };
}

/** Nothing if the request goes on as it came. */
export function pathOf(run: Run, outputs: Outputs, uri?: Text): Forward["path"] {
  if (!uri && !run.rewrite && run.keepsQuery) return undefined;
  run.inquiry.at = run.rewrite ?? run.inquiry.at;
  return outputs.pathChange(uri ?? run.uri, run.keepsQuery ? undefined : run.args);
}

/** The URL's path takes the place of the location's. */
function withNewStart(start: string, run: Run): Text {
  const { inquiry } = run;
  const location = run.chain.at(-1);
  if (!location || location.modifier === "~" || run.condition?.proxyPass) {
    throw inquiry.refusal("nginx allows it no path in an if, or in a location with a regular expression.");
  }
  if (/[?#]/.test(start)) throw inquiry.refusal("A query in its URL is not supported.");
  if (run.hasLeftLocation) return run.uri;
  const rest = sequence(literal(toBytes(location.text)), { kind: "group", index: 1, item: ANYTHING });
  const decoded = start.replace(/%([\da-f]{2})/gi, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)));
  return joined([decoded], search(run.uri, wholly(rest), inquiry)?.(1) ?? []);
}
