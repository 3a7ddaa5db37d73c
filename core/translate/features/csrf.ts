import * as z from "zod";
import { inField, isProblem, type Problem, unsupported } from "../../common/problem.ts";
import type { Judgement, RequestFacts } from "../model/messages.ts";
import { originPattern } from "../routing/patterns.ts";
import { parseOrigins, plainOrigin } from "../values/cors.ts";
import { scriptStep } from "../xds/messages.ts";
import { feature, narrowestWins } from "./feature.ts";

interface Csrf {
  isEnabled: boolean;
  /** As browsers send them. A `*` stands for the labels in front of a domain. */
  origins: string[];
}

/**
 * The twin of `whyForged`. Envoy's own filter ignores schemes, WebSockets and most methods, and fails behind a load
 * balancer that changes the Host or adds a default port to it.
 */
const CHECK = `
local SAFE = {GET = true, HEAD = true, OPTIONS = true}
local function plain(origin) return (origin:gsub("^(http:.*):80$", "%1"):gsub("^(https:.*):443$", "%1")) end
local function is_listed(origin, listed)
  local before, after = listed:match("^(.*)%*(.*)$")
  if not before then return origin == listed end
  return origin:sub(1, #before) == before and origin:sub(-#after) == after
    and origin:sub(#before + 1, -#after - 1):find("^[%w_.-]+$")
end
local function is_trusted(headers, listed)
  local sent = headers:get("origin")
  if SAFE[headers:get(":method")] and not (sent and headers:get("upgrade")) then return true end
  if headers:get("sec-fetch-site") == "same-origin" then return true end
  local origin = plain((sent or (headers:get("referer") or ""):match("^[^/]*//[^/?#]*") or ""):lower())
  local host = headers:get(":authority"):lower()
  if origin == plain("https://" .. host) then return true end
  local is_secure = (headers:get("x-forwarded-proto") or ""):lower():find("^https")
  if origin == plain("http://" .. host) and not is_secure then return true end
  for _, each in ipairs(listed) do
    if is_listed(origin, each) then return true end
  end
end
function envoy_on_request(request)
  if not is_trusted(request:headers(), request:filterContext():get("origins")) then
    request:respond({[":status"] = "403", ["content-type"] = "text/plain"}, "Invalid origin")
  end
end`;

export const csrf = feature({
  field: "csrf",
  schema: z
    .strictObject({
      additionalOrigins: z
        .array(z.string().max(253))
        .max(64)
        .describe("Other origins whose pages may send them, such as `https://shop.example` or `https://*.example`."),
      enabled: z.boolean().describe("True by default. False lifts a wider policy's."),
    })
    .partial()
    .describe("Requests that change something get 403 unless they come from a page of the same origin."),
  whenInvalid: "close",
  merge: narrowestWins,
  resolve({ additionalOrigins = [], enabled = true }): Csrf | Problem {
    const isTooWide = additionalOrigins.some((origin) => /\*(?!\.)/.test(origin));
    const origins = inField(
      "spec.csrf.additionalOrigins",
      isTooWide
        ? unsupported("A * needs a domain after it, or it would admit every site.")
        : parseOrigins(additionalOrigins),
    );
    return isProblem(origins) ? origins : { isEnabled: enabled, origins };
  },
  envoy: {
    filters: { access: ({ isEnabled, origins }) => (isEnabled ? [scriptStep("csrf", CHECK, { origins })] : []) },
  },
  describe: ({ isEnabled, origins }) => ({
    "CSRF protection": isEnabled && `changes only from ${["the same origin", ...origins].join(" or ")}`,
  }),
  judge({ isEnabled, origins }, request): Judgement | undefined {
    if (!isEnabled) return undefined;
    const note = whyForged(origins, request);
    return note ? { verdict: "refuses", status: 403, note } : { verdict: "passes" };
  },
});

function whyForged(listed: readonly string[], { method, upgrade, headers }: RequestFacts): string | undefined {
  const header = (name: string): string | undefined => headers.get(name)?.join(",");
  const sent = header("origin");
  if (["GET", "HEAD", "OPTIONS"].includes(method) && !(upgrade && sent !== undefined)) return undefined;
  if (header("sec-fetch-site") === "same-origin") return undefined;
  const origin = plainOrigin(sent ?? /^[^/]*\/\/[^/?#]*/.exec(header("referer") ?? "")?.[0] ?? "");
  // Behind a load balancer that ends TLS, a request from an HTTPS page may arrive as plain HTTP.
  const schemes = /^https/i.test(header("x-forwarded-proto") ?? "") ? ["https"] : ["https", "http"];
  if (schemes.some((scheme) => origin === plainOrigin(`${scheme}://${header("host")}`))) return undefined;
  if (listed.some((each) => new RegExp(`^${originPattern(each)}$`).test(origin))) return undefined;
  return origin ? "the request comes from another origin" : "the request has neither Origin nor Referer";
}
