import type { Draft } from "./draft.ts";

const EVERY_IPV4 = "0.0.0.0/0";
const USUAL_HEADERS_KIB = 60;
const LIMIT_STATUSES = { "limit-req-status-code": "rate", "limit-conn-status-code": "connections" };
const TIMEOUTS = {
  "keep-alive": "idleSeconds",
  "client-header-timeout": "headersSeconds",
  "client-body-timeout": "uploadSeconds",
};

/** Who a client is, and what it may send. */
export function carryClients(draft: Draft): void {
  carryAddress(draft);
  for (const [name, field] of Object.entries(TIMEOUTS)) {
    const seconds = draft.number(name);
    if (seconds === 0) draft.tell(name, "lost", "The proxy keeps its default, since zero would mean for ever.");
    else draft.carry(name, { timeouts: { [field]: seconds } });
  }
  const [, count, size, unit = ""] =
    /^(\d+)\s+(\d+)([km]?)$/i.exec(draft.text("large-client-header-buffers") ?? "") ?? [];
  const kib = Math.ceil(Number(count) * Number(size) * 1024 ** (["", "k", "m"].indexOf(unit.toLowerCase()) - 1));
  if (kib > USUAL_HEADERS_KIB) {
    draft.carry("large-client-header-buffers", { limits: { requestHeadersKiB: Math.min(kib, 1024) } });
  }
  for (const [name, field] of Object.entries(LIMIT_STATUSES)) {
    draft.carry(name, { ingress: { limitStatus: { [field]: draft.number(name) } } });
  }
  const passes = draft.isOn("enable-underscores-in-headers") || !draft.isOn("ignore-invalid-headers", true);
  draft.carry("enable-underscores-in-headers", { http: { underscoreHeaders: passes ? "Allow" : "Drop" } });
}

/** Where the proxy cannot do what nginx did, it believes less. */
function carryAddress(draft: Draft): void {
  const hasProtocol = draft.isOn("use-proxy-protocol");
  const isForwarded = draft.isOn("use-forwarded-headers");
  const hasRealIp = draft.isOn("enable-real-ip");
  const listed = draft.list("proxy-real-ip-cidr");
  const sources = listed.length > 0 ? listed : [EVERY_IPV4];
  const isOpen = sources.includes(EVERY_IPV4);
  if (hasProtocol) {
    const clientAddress = { proxyProtocol: true, proxyProtocolSources: isOpen ? undefined : sources };
    if (draft.carry("proxy-real-ip-cidr", { clientAddress }, "guard lost") && !isOpen) {
      draft.tell("proxy-real-ip-cidr", "carried", "In `clientAddress`. No other peer can connect now.");
    }
  }
  if (!(hasProtocol || isForwarded || hasRealIp)) {
    draft.tellIdle(["proxy-real-ip-cidr", "forwarded-for-header"], "`use-forwarded-headers` or `enable-real-ip`");
  }
  if (!isForwarded) draft.tellIdle(["compute-full-forwarded-for"], "`use-forwarded-headers`");
  if (hasProtocol ? !isForwarded : !(isForwarded || hasRealIp)) return;
  const name = isForwarded ? "use-forwarded-headers" : "enable-real-ip";
  if (hasProtocol && (draft.controller.minorVersion ?? 0) < 15) {
    const advice = "If a proxy in front of the load balancer names the client, set `clientAddress.trustedHops`.";
    draft.tell(name, "lost", `The PROXY protocol tells the client's address and scheme, and no header does. ${advice}`);
    return;
  }
  const named = draft.text("forwarded-for-header");
  const header = named?.toLowerCase() === "x-forwarded-for" ? undefined : named;
  const trustedHops = isForwarded || !header ? 1 : undefined;
  const clientAddress = { header, trustedHops, trustedSources: sources, addressOnly: !isForwarded || undefined };
  if (!draft.carry(name, { clientAddress }, "guard lost")) return;
  const told = [
    "In `clientAddress`.",
    !header &&
      "The last address in X-Forwarded-For counts. If several proxies add to it, raise `trustedHops`, or address lists judge a proxy and not the client.",
    isOpen && "Any peer can name a client, as before. Narrow `trustedSources` to your load balancer.",
  ];
  draft.tell(name, "carried", told.filter(Boolean).join(" "));
  if (isForwarded && draft.isOn("compute-full-forwarded-for")) {
    const request = { "X-Forwarded-For": "$full_x_forwarded_for" };
    draft.carry("compute-full-forwarded-for", { ingress: { headers: { request } } });
  }
}
