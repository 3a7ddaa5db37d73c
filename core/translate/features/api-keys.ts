import * as z from "zod";
import { namespaceOf } from "../../common/kube-object.ts";
import { decodeEscapes } from "../../common/paths.ts";
import { hiding, joined, type Phrase } from "../../common/phrases.ts";
import { inField, isProblem, isValid, type Problem, summarize, unsupported } from "../../common/problem.ts";
import { decodeText } from "../../common/text.ts";
import type { Judgement, RequestFacts } from "../model/messages.ts";
import { dataOf, keyRef, type Scope } from "../snapshot/scope.ts";
import { anySpelling, withoutClientsOwn } from "../xds/headers.ts";
import { type Json, scriptStep, typed } from "../xds/messages.ts";
import { hidingHeaders, identityHeader } from "./credentials.ts";
import { feature, narrowestWins } from "./feature.ts";

const PLACES = ["header", "query", "cookie"] as const;
type Place = (typeof PLACES)[number];

interface Credential {
  client: string;
  key: string;
}

interface ApiKeys {
  credentials: Credential[];
  from: { place: Place; name: string }[];
  clientHeader?: string | undefined;
  isHidden: boolean;
}

const LIFTED: ApiKeys = { credentials: [], from: [], isHidden: false };
const isAsked = ({ from }: ApiKeys): boolean => from.length > 0;

const sourceName = z
  .string()
  .max(256)
  .regex(/^[\w.~-]+$/, "Must hold only letters, digits and . _ ~ -");

const source = z
  .strictObject({
    header: sourceName.describe("A header. `Bearer ` before the key is left out."),
    query: sourceName.describe("A parameter of the query."),
    cookie: sourceName.describe("A cookie."),
  })
  .partial();

const schema = z
  .strictObject({
    secretRefs: z
      .array(z.strictObject({ name: keyRef.shape.name.describe("A Secret in the policy's namespace.") }))
      .max(16)
      .describe("Each entry of a Secret is a client's name and its key. An empty list lifts a wider policy's."),
    from: z
      .array(source)
      .min(1)
      .max(8)
      .optional()
      .describe("Each names one place, and the first that has a key counts. The default is the header `x-api-key`."),
    clientHeader: z
      .string()
      .max(256)
      .optional()
      .describe("Tells the backend the client's name. A client's own is removed."),
    hideCredentials: z.boolean().optional().describe("Keeps the key from the backend. The default is true."),
  })
  .describe("Asks for an API key. A request without a known one gets 401.");

export const apiKeys = feature({
  field: "apiKeys",
  schema,
  whenInvalid: "close",
  identifies: true,
  merge: narrowestWins,
  resolve: (spec, scope): ApiKeys | Problem => (spec.secretRefs.length > 0 ? resolve(spec, scope) : LIFTED),
  identityHeaders: ({ clientHeader }) => (clientHeader ? [clientHeader] : []),
  amend: (handling, keys) => hidingHeaders(handling, hiddenIn("header", keys)),
  envoy: { filters: { password: (keys) => (isAsked(keys) ? filters(keys) : []) } },
  describe(keys): Record<string, Phrase> {
    if (!isAsked(keys)) return {};
    const { credentials, from, clientHeader, isHidden } = keys;
    const places = from.map(({ place, name }) => `${place} ${name}`).join(" or ");
    const known = hiding(`${credentials.length} known, from ${places}`, JSON.stringify(credentials));
    return { "API keys": joined([known, clientHeader && `named in ${clientHeader}`, !isHidden && "passed on"]) };
  },
  judge: (keys, request) => (isAsked(keys) ? judge(keys, request) : undefined),
});

function resolve(spec: z.output<typeof schema>, scope: Scope): ApiKeys | Problem {
  const { secretRefs, from: sources = [{ header: "x-api-key" }], hideCredentials: isHidden = true } = spec;
  const secrets = secretRefs.map(({ name }, index) =>
    inField(`spec.apiKeys.secretRefs[${index}]`, keysIn(name, scope)),
  );
  const from = sources.map((each, index) => inField(`spec.apiKeys.from[${index}]`, placeOf(each)));
  const problem = summarize([...secrets, ...from].filter(isProblem));
  if (problem) return problem;

  const all = secrets.filter(isValid<Credential[]>).flat();
  const byKey = new Map(all.map((credential) => [credential.key, credential]));
  if (all.some(({ client, key }) => byKey.get(key)?.client !== client)) {
    return unsupported("spec.apiKeys.secretRefs: Two clients have the same key.");
  }
  const clientHeader = inField("spec.apiKeys.clientHeader", identityHeader(spec.clientHeader));
  if (isProblem(clientHeader)) return clientHeader;
  if (sources.some(({ header }) => header && anySpelling(header.toLowerCase()) === anySpelling(clientHeader ?? ""))) {
    return unsupported(`spec.apiKeys.clientHeader: ${clientHeader} holds the key.`);
  }
  return { credentials: [...byKey.values()], from: from.filter(isValid), clientHeader, isHidden };
}

function keysIn(name: string, scope: Scope): Credential[] | Problem {
  const data = dataOf("Secret", name, scope);
  if (isProblem(data)) return data;
  const credentials = [...data].map(([client, bytes]) => ({ client, key: decodeText(bytes).trim() }));
  const index = credentials.findIndex(({ client, key }) => !/^[\w.-]+$/.test(client) || !/^[!-~]{1,4096}$/.test(key));
  if (index === -1) return credentials;
  // Its name is not told, since someone may have put the key there.
  return unsupported(
    `Secret ${namespaceOf(scope.owner)}/${name}: Entry ${index + 1}, in order of name, is not a key of 1 to 4096 ASCII characters without spaces.`,
  );
}

function placeOf(given: z.output<typeof source>): ApiKeys["from"][number] | Problem {
  const [place, ...others] = PLACES.filter((each) => given[each]);
  const name = place && given[place];
  if (!name || others.length > 0) return unsupported("It needs exactly one of header, query and cookie.");
  if (place !== "header") return { place, name };
  const header = name.toLowerCase() === "authorization" ? name : identityHeader(name);
  return isProblem(header) ? header : { place, name: name.toLowerCase() };
}

function namesIn(place: Place, { from }: ApiKeys): string[] {
  return from.flatMap((each) => (each.place === place ? each.name : []));
}

const hiddenIn = (place: Place, keys: ApiKeys): string[] => (keys.isHidden ? namesIn(place, keys) : []);

/** Envoy's filter can do this too, but it sorts and decodes the other parameters, which changes what they mean. */
const HIDE = `
local function without(text, separator, names, decode)
  local kept = {}
  for part in (text .. separator):gmatch("(.-)" .. separator) do
    if not names[decode(part:match("^[^=]*"))] then kept[#kept + 1] = part end
  end
  return table.concat(kept, separator)
end
local function unescaped(name) return (name:gsub("%%(%x%x)", function(hex) return string.char(tonumber(hex, 16)) end)) end
local function trimmed(text) return text:match("%S.*") or "" end

function envoy_on_request(request)
  local headers, context = request:headers(), request:filterContext()
  local path, query = headers:get(":path"):match("^([^?]*)%?(.+)")
  if query then
    query = without(query, "&", context:get("query"), unescaped)
    headers:replace(":path", query == "" and path or path .. "?" .. query)
  end
  if not next(context:get("cookie")) then return end
  local lines = {}
  for index = 1, headers:getNumValues("cookie") do lines[index] = headers:getAtIndex("cookie", index - 1) end
  local cookies = trimmed(without(table.concat(lines, "; "), ";", context:get("cookie"), trimmed))
  if cookies == "" then headers:remove("cookie") else headers:replace("cookie", cookies) end
end`;

function filters(keys: ApiKeys): Json[] {
  const { credentials, from, clientHeader } = keys;
  const check = typed("filters.http.api_key_auth.v3.ApiKeyAuth", {
    credentials,
    key_sources: from.map(({ place, name }) => ({ [place]: name })),
    ...(clientHeader && { forwarding: { header: clientHeader } }),
  });
  const setOf = (place: Place): Json => Object.fromEntries(hiddenIn(place, keys).map((name) => [name, true]));
  const hides = keys.isHidden && from.some(({ place }) => place !== "header");
  const hide = hides ? [scriptStep("hide-api-key", HIDE, { query: setOf("query"), cookie: setOf("cookie") })] : [];
  return [...withoutClientsOwn(clientHeader), check, ...hide];
}

/** The key is not tried, or a read token could guess keys past every address list and rate limit. */
function judge(keys: ApiKeys, { headers, query }: RequestFacts): Judgement {
  const isKeyIn = (place: Place, pair: string): boolean => {
    const name = pair.replace(/=.*/s, "").trim();
    return namesIn(place, keys).includes(place === "query" ? decodeEscapes(name, /./, String) : name);
  };
  const parameters = query.slice(1).split("&");
  const others = parameters.filter((pair) => !isKeyIn("query", pair));
  const isInQuery = others.length < parameters.length;
  const cookies = headers.get("cookie")?.join(";").split(";") ?? [];
  const isInHeader = namesIn("header", keys).some((name) => headers.has(name));
  if (!isInQuery && !isInHeader && !cookies.some((pair) => isKeyIn("cookie", pair))) {
    return { verdict: "refuses", status: 401, note: "the request has no key" };
  }
  const rest = others.join("&");
  return {
    verdict: "unknown",
    note: "the key is not tried here",
    ...(isInQuery && keys.isHidden && { query: rest && `?${rest}` }),
  };
}
