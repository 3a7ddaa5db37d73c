// What a class's `spec.ingress` does to the entries of all its Ingresses.
import { memoize } from "../../../common/collections.ts";
import { isProblem, type Problem } from "../../../common/problem.ts";
import { blockedClients } from "../../features/blocked-clients.ts";
import type { HeaderEdit } from "../../model/header-edits.ts";
import type { Handling, HttpEntry } from "../../model/http.ts";
import type { HeaderChanges, MessageChanges } from "../../model/messages.ts";
import type { Policy } from "../../model/policies.ts";
import type { IngressSettings } from "../../profile/ingress.ts";
import { combineChanges, mapHandling } from "../../routing/handling.ts";
import { plainText } from "../../routing/templates.ts";
import { classHeader, type Side } from "../../values/class-headers.ts";
import { setting } from "../../values/header-edits.ts";
import type { HttpAttachment } from "../input.ts";
import type { HostEntries } from "./entries.ts";
import type { Annotations } from "./nginx/annotations.ts";
import { ruleVariables } from "./nginx/rule-variables.ts";

/** By a setting's path in a policy: the annotations that fill it, of those that a class can give defaults. */
const FILLED_BY: Readonly<Record<string, readonly string[]>> = {
  "addresses.allow": ["whitelist-source-range"],
  "addresses.deny": ["denylist-source-range"],
  maxRequestBodyBytes: ["proxy-body-size"],
  "timeouts.idle": ["proxy-read-timeout", "proxy-send-timeout"],
  "timeouts.connect": ["proxy-connect-timeout"],
  balancing: ["load-balance", "upstream-hash-by"],
  errorPages: ["custom-http-errors"],
};

type RedirectStatus = NonNullable<IngressSettings["httpsRedirect"]>["status"];

const ANY_INGRESS = { apiVersion: "", kind: "Ingress", metadata: { name: "" } };

/** Why a class cannot set this header, if it cannot. */
export function checkClassHeader(side: Side, name: string, text: string): Problem | undefined {
  return [classHeader(side, name, text, ruleVariables(ANY_INGRESS))].find(isProblem);
}

export function underClassSettings(
  all: readonly HostEntries[],
  settings: IngressSettings | undefined,
): readonly HostEntries[] {
  if (!settings) return all;
  const blocked = blockedBy(settings);
  const { status, exceptPaths = [] } = settings.httpsRedirect ?? {};
  return all.map((group) => {
    const changes = headerChanges(group, settings);
    const isExempt = exceptPaths.some((start) => group.rule?.path.startsWith(start));
    const entries = group.entries
      .filter((entry) => !(isExempt && entry.match.insecure))
      .map((entry) => {
        const policy = {
          ...yielding(entry.policy, group.ingress.nginx.annotations),
          ...blocked,
        };
        const changed = mapHandling(entry, (handling) => withStatus(preceded(handling, changes), entry, status));
        return Object.keys(policy).length > 0 ? { ...changed, policy } : changed;
      });
    return { ...group, entries };
  });
}

/** A client that came without TLS must not be told, so the entries of other listeners stay as they are. */
export function withHsts(attachments: HttpAttachment[], { hsts }: IngressSettings = {}): HttpAttachment[] {
  if (!hsts) return attachments;
  const parts = [
    `max-age=${hsts.maxAgeSeconds}`,
    hsts.includeSubdomains && "includeSubDomains",
    hsts.preload && "preload",
  ];
  const set = [{ name: "Strict-Transport-Security", value: parts.filter(Boolean).join("; ") }];
  const changes = { response: { set, add: [], remove: [] } };
  const secured = memoize((entry: HttpEntry) => mapHandling(entry, (handling) => preceded(handling, changes)));
  return attachments.flatMap((attachment) => {
    const { secure = [], plain = [] } = Object.groupBy(attachment.listeners, ({ protocol }) =>
      protocol === "HTTPS" ? "secure" : "plain",
    );
    return [
      { ...attachment, listeners: plain },
      { ...attachment, listeners: secure, entries: secure.length > 0 ? attachment.entries.map(secured) : [] },
    ];
  });
}

function blockedBy({ blockedUserAgents = [], blockedReferers = [] }: IngressSettings): Policy {
  const lists = Object.entries({ "user-agent": [...blockedUserAgents], referer: [...blockedReferers] });
  const given = lists.filter(([, entries]) => entries.length > 0);
  return blockedClients.of(given.length > 0 ? Object.fromEntries(given) : undefined);
}

/** An annotation wins over a RoutePolicy, but its default must not: the policy's address list may be the stricter. */
function yielding(policy: Policy = {}, annotations: Annotations): Policy {
  const isDefault = (path: string): boolean => {
    const given = FILLED_BY[path]?.filter((name) => annotations.values.has(name)) ?? [];
    return given.length > 0 && given.every((name) => annotations.isDefault(name));
  };
  return Object.fromEntries(
    Object.entries(policy).map(([path, each]) => [path, isDefault(path) ? { ...each, yields: true } : each]),
  );
}

/** Only a value with a variable takes a script. */
function headerChanges({ ingress, rule }: HostEntries, { headers = {} }: IngressSettings): MessageChanges {
  const known = ruleVariables(ingress.object, rule);
  const changesOf = (side: Side, given: [name: string, text: string][]): HeaderChanges | undefined => {
    const [edits, set, remove]: [HeaderEdit[], HeaderChanges["set"][number][], string[]] = [[], [], []];
    for (const [name, text] of new Map(given.map(([written, value]) => [written.toLowerCase(), value]))) {
      const value = classHeader(side, name, text, known);
      if (isProblem(value)) {
        ingress.findings.warn(
          "HeaderIgnored",
          `The class's ProxyProfile cannot set the ${side} header ${name}. ${value.message}`,
        );
        // A backend would believe the client's own.
        if (side === "request" && !checkClassHeader(side, name, "")) remove.push(name);
        continue;
      }
      const plain = plainText(value);
      if (plain === undefined) edits.push(setting(name, value));
      else if (plain === "") remove.push(name);
      else set.push({ name, value: plain });
    }
    return given.length > 0 ? { ...(edits.length > 0 && { edits }), set, add: [], remove } : undefined;
  };
  const sorted = (values: Readonly<Record<string, string>> = {}): [string, string][] => Object.entries(values).sort();
  const hidden = headers.hide?.map((name): [string, string] => [name, ""]) ?? [];
  return {
    request: changesOf("request", sorted(headers.request)),
    response: changesOf("response", [...hidden, ...sorted(headers.response)]),
  };
}

function preceded<T extends Handling>(handling: T, { request, response }: MessageChanges): T {
  const first = { request: handling.action.kind === "forward" ? request : undefined, response };
  return first.request || response ? { ...handling, changes: combineChanges(first, handling.changes) } : handling;
}

/** For the redirects to HTTPS, and from and to `www`. One that an Ingress spells out keeps its own status. */
function withStatus<T extends Handling>(handling: T, { match }: HttpEntry, status: RedirectStatus): T {
  const { action } = handling;
  const isUsual = action.kind === "redirect" || (action.kind === "respond" && match.insecure);
  return status && isUsual && action.status === 308 ? { ...handling, action: { ...action, status } } : handling;
}
