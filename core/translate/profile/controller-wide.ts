import * as z from "zod";
import { checkRegex, quoteRegex } from "../../common/regex.ts";

/** The annotations that take their default from ingress-nginx's ConfigMap. */
export const DEFAULTED_ANNOTATIONS: readonly string[] = `
  whitelist-source-range denylist-source-range ssl-redirect force-ssl-redirect preserve-trailing-slash
  proxy-body-size proxy-connect-timeout proxy-read-timeout proxy-send-timeout proxy-buffer-size proxy-buffering
  proxy-cookie-domain proxy-cookie-path proxy-redirect-from proxy-redirect-to
  proxy-next-upstream proxy-next-upstream-timeout proxy-next-upstream-tries load-balance service-upstream
  limit-rate limit-rate-after custom-http-errors disable-proxy-intercept-errors`
  .trim()
  .split(/\s+/);

function patternOf(entry: string): string {
  if (entry.startsWith("~*")) return `(?i:${entry.slice(2)})`;
  return entry.startsWith("~") ? `(?:${entry.slice(1)})` : `(?i:^${quoteRegex(entry)}$)`;
}

/** What the entries of an nginx `map` look for in a value, in RE2's syntax. */
export function searchedPattern(entries: readonly string[]): string {
  return `(?:${entries.map(patternOf).join("|")})`;
}

/** Each expression must be whole by itself too, or its parentheses could reach into another's. */
function areUsable(entries: readonly string[]): boolean {
  const expressions = entries.filter((entry) => entry.startsWith("~"));
  const isWhole = (entry: string): boolean => !checkRegex(entry.replace(/^~\*?/, "")) && !checkRegex(patternOf(entry));
  return !checkRegex(searchedPattern(entries)) && expressions.every(isWhole);
}

const mapEntries = z
  .array(z.string().max(1024))
  .max(256)
  .refine(areUsable, "Must hold only regular expressions that RE2 can use, and under 10,000 characters");
const FORMS = "Each is a whole value in any case, or a regular expression after `~`, or after `~*` to ignore case.";

const headerName = z.string().regex(/^[\w-]{1,128}$/, "Must be a header's name");
const headerValues = z
  .record(headerName, z.string().max(4096))
  .refine((headers) => Object.keys(headers).length <= 32, "Must have at most 32 headers");

/** The fields of a profile's `ingress` that stand for settings of ingress-nginx's controller. */
export const controllerWideFields = {
  annotationDefaults: z
    .record(z.string(), z.string())
    .refine(
      (defaults) => Object.keys(defaults).every((name) => DEFAULTED_ANNOTATIONS.includes(name)),
      `Must name only ${DEFAULTED_ANNOTATIONS.join(", ")}`,
    )
    .describe(
      `Values of annotations, by name without the prefix, for each Ingress that sets none: ${DEFAULTED_ANNOTATIONS.join(", ")}.`,
    ),
  hsts: z
    .strictObject({
      maxAgeSeconds: z.int().min(0).describe("For how long a browser uses only HTTPS for the host."),
      includeSubdomains: z.boolean().optional().describe("Whether that holds for the names below the host too."),
      preload: z.boolean().optional().describe("Whether browsers may ship with the host in their lists."),
    })
    .describe("Sets Strict-Transport-Security on responses over TLS, unless the Ingress sets it."),
  headers: z
    .strictObject({
      request: headerValues.describe("Set for the backend. An empty value removes the header."),
      response: headerValues.describe("Set for the client. An empty value removes the header."),
      hide: z.array(headerName).max(32).describe("Removed from a backend's response."),
    })
    .partial()
    .describe("Changed before an Ingress's own changes. Values can hold nginx's variables."),
  blockedUserAgents: mapEntries.describe(`A request with such a User-Agent gets 403. ${FORMS}`),
  blockedReferers: mapEntries.describe(`A request with such a Referer gets 403. ${FORMS}`),
  corsCredentialsForAnyOrigin: z
    .boolean()
    .describe(
      "Whether enable-cors lets every site send cookies while its origin is *. The default is true. Under ingress-nginx, browsers refuse that.",
    ),
  httpsRedirect: z
    .strictObject({
      status: z.literal([301, 302, 307, 308]).describe("The default is 308."),
      exceptPaths: z
        .array(z.string().max(1024).startsWith("/"))
        .max(64)
        .describe("A rule whose path starts with one of these is not redirected."),
      listedHostsOnly: z.boolean().describe("Whether a rule's host stays on HTTP unless spec.tls lists it."),
    })
    .partial()
    .describe("The redirect from HTTP to HTTPS."),
};
