import type { RequestTest } from "../model/http.ts";
import { headerOfVariable } from "../routing/templates.ts";
import type { Json } from "../xds/messages.ts";
import { UPGRADE_HEADER } from "./upgrades.ts";

/** Where a variable is: in a header, between what these two patterns match. */
interface Site {
  header: string;
  before?: string;
  after?: string;
}

const SITES: Record<string, Site> = {
  uri: { header: ":path", after: String.raw`(?:\?.*)?` },
  request_uri: { header: ":path" },
  args: { header: ":path", before: String.raw`[^?]*\?` },
  host: { header: ":authority", after: "(?::.*)?" },
  http_host: { header: ":authority" },
  http_upgrade: { header: UPGRADE_HEADER },
  request_method: { header: ":method" },
  // Hops can make a list of it, in which the client's is the first.
  scheme: { header: "x-forwarded-proto", before: "(?i)", after: "(?:,.*)?" },
  // Envoy writes the address that it trusts here, over any that a client sent.
  remote_addr: { header: "x-envoy-external-address" },
};

/** A route's condition on a header. */
export function renderTest({ variable, pattern, isNegated }: RequestTest): Json {
  const { header, before = "", after = "" } = SITES[variable] ?? siteOf(variable);
  const regex = `${before}(?:${pattern.replaceAll("\\z", `${after}\\z`)})${after}`;
  return {
    name: header,
    string_match: { safe_regex: { regex } },
    ...(isNegated && { invert_match: true, treat_missing_header_as_empty: true }),
  };
}

/** Of several arguments or cookies with one name, nginx takes the first. */
function siteOf(variable: RequestTest["variable"]): Site {
  const [, kind, name = ""] = /^(arg|cookie)_(.*)/.exec(variable) ?? [];
  if (kind === "arg") {
    const before = String.raw`[^?]*\?(?:${otherThan(`${name}=`, "&")}&)*(?i:${name})=`;
    return { header: ":path", before, after: "(?:&.*)?" };
  }
  if (kind === "cookie") {
    const before = ` *(?:${otherThan(`${name}=`, ";", " ")}; *)*(?i:${name})= *`;
    return { header: "cookie", before, after: "(?:;.*)?" };
  }
  return { header: headerOfVariable(variable) ?? variable };
}

/** Matches a text without `end` that does not begin with `start`, nor with `notFirst`. */
function otherThan(start: string, end: string, notFirst = ""): string {
  const nested = [...start].reduceRight(
    (rest, character, at) =>
      `(?:[^${character}${end}${at === 0 ? notFirst : ""}][^${end}]*${rest && `|${character}${rest}`})?`,
    "",
  );
  return `(?i:${nested})`;
}
