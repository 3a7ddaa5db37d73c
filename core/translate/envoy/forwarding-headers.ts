import type { HttpEntry } from "../model/http.ts";
import type { HttpListener } from "../model/listeners.ts";
import { isBehindProxy, type ListenerOptions, trustsAHop } from "../profile/listener-options.ts";
import { FROM_A_PROXY } from "../routing/client-address.ts";
import { anySpelling, removeMatching, setHeader } from "../xds/headers.ts";
import { type Json, typed } from "../xds/messages.ts";

export const FORWARDING_FILTER = {
  name: "forwarding-headers",
  typed_config: typed("filters.http.header_mutation.v3.HeaderMutation"),
};

/** Envoy gives every request a new id before it is known whose it is. */
export const REQUEST_ID_HEADER = "x-wakegate-request-id";
export const NOTE_REQUEST_ID = { append: setHeader(REQUEST_ID_HEADER, "%REQ(x-request-id)%") };

/** Envoy has already replaced or removed these. */
const FROM_ENVOY = ["x-forwarded-proto", "x-forwarded-client-cert", "x-request-id"];

function otherSpellings(name: string): string[] {
  return [...name.matchAll(/-/g)].map(
    ({ index }) => `${name.slice(0, index)}[^a-z0-9-]${anySpelling(name.slice(index + 1))}`,
  );
}

/** Backends read `Proxy` as their own `HTTP_PROXY`. */
const ALWAYS_FORGED = ["proxy", ...FROM_ENVOY.flatMap(otherSpellings)];
const REMOVE_CLIENTS = removeMatching([...ALWAYS_FORGED, ...FROM_A_PROXY.map(anySpelling)]);
const REMOVE_MISSPELLED = removeMatching([...ALWAYS_FORGED, ...FROM_A_PROXY.flatMap(otherSpellings)]);

export function replacesForwardingHeaders(entry: HttpEntry, { clientAddress }: ListenerOptions): boolean {
  const chosen = clientAddress?.forwardingHeaders;
  return chosen ? chosen === "Replace" : entry.trustsForwardingHeaders === true;
}

/** An entry of the `typed_per_filter_config` of a route, a virtual host or a route table. */
export function renderForwardingHeaders(listener: HttpListener, options: ListenerOptions): Json {
  const config = typed("filters.http.header_mutation.v3.HeaderMutationPerRoute", replacing(listener, options));
  return { [FORWARDING_FILTER.name]: config };
}

/** The same as a filter of its own. */
export function forwardingStep(listener: HttpListener, options: ListenerOptions): Json {
  return { ...FORWARDING_FILTER.typed_config, ...replacing(listener, options) };
}

/** A format for the scheme that the client used. Hops can make a list of the header, in which it is the first. */
export function schemeFormat(options: ListenerOptions): string {
  return trustsAHop(options) ? byScheme("'https'", "'http'") : "%REQ(x-forwarded-proto)%";
}

function byScheme(secure: string | number, plain: string | number): string {
  return `%CEL(request.headers['x-forwarded-proto'].matches('(?i)^https') ? ${secure} : ${plain})%`;
}

function replacing(listener: HttpListener, options: ListenerOptions): Json {
  const own = {
    "x-forwarded-for": "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%",
    "x-real-ip": "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%",
    "x-forwarded-scheme": "%REQ(x-forwarded-proto)%",
    "x-scheme": "%REQ(x-forwarded-proto)%",
    "x-request-id": `%REQ(${REQUEST_ID_HEADER})%`,
  };
  const unlessFromHop = { "x-forwarded-host": "%REQ(:authority)%", "x-forwarded-port": portFormat(listener, options) };
  const request_mutations = [
    options.clientAddress?.trustedHops ? REMOVE_MISSPELLED : REMOVE_CLIENTS,
    ...Object.entries(own).map(([name, format]) => ({ append: setHeader(name, format) })),
    ...Object.entries(unlessFromHop).map(([name, format]) => ({ append: setHeader(name, format, "ADD_IF_ABSENT") })),
  ];
  return { mutations: { request_mutations } };
}

/** A client that used another scheme than the listener's did not use its port either. */
function portFormat({ protocol, port }: HttpListener, options: ListenerOptions): string {
  if (!isBehindProxy(options)) return String(port);
  return protocol === "HTTPS" ? byScheme(port, 80) : byScheme(443, port);
}
