import { objectKey } from "../../common/kube-object.ts";
import { shortText, spelled } from "../../common/phrases.ts";
import { isIngressClass } from "../../common/placement.ts";
import { adoptedOn } from "../../traffic/adoption-words.ts";
import { patchesText } from "../../traffic/patch-words.ts";
import type { HttpRequest } from "../../traffic/request.ts";
import { assignAddresses } from "../../translate/index.ts";
import type { ServedListener } from "../../translate/model/listeners.ts";
import type { Deployed } from "../../translate/model/proxies.ts";
import type { Model } from "../../translate/model/translation.ts";
import { addressHeader, isTrustedPeer } from "../../translate/routing/client-address.ts";
import { http3Obstacles } from "../../translate/routing/http3.ts";

/** What the profile does to a request's connection, beside what the outcomes tell. */
export function notesOn(deployed: Deployed, listener: ServedListener | undefined, request: HttpRequest): string[] {
  const patches = shortText(patchesText(deployed));
  const notes = [
    patches && `The class patches Envoy's configuration, which may change this answer: ${patches}.`,
    listener && tlsNote(deployed, listener),
    listener && http3Note(deployed, listener),
    listener && "entries" in listener && addressNote(deployed, request),
  ];
  return notes.flatMap((note) => note || []);
}

/** A client of a class in the shadow may well be answered by another controller. `source` is the rule's object. */
export function shadowNotes({ site }: Deployed, source: string | undefined, model: Model): string[] {
  const owner = model.ingresses.find(({ object }) => objectKey(object) === source)?.ingressClass?.name;
  const address = assignAddresses(site)
    .addresses.map(({ value }) => value)
    .join(", ");
  return adoptedOn(model, site.gateway, "Shadow")
    .filter((name) => isIngressClass(site.gateway) || name === owner)
    .map(
      (name) =>
        `The class ${name} is served in the shadow: only clients that are sent to ${address || "Wakegate's address"} get this answer.`,
    );
}

function tlsNote({ site }: Deployed, listener: ServedListener): string | undefined {
  if (!("certificates" in listener) || listener.certificates.length === 0) return undefined;
  const { minVersion, maxVersion, ciphers, curves, alpn } = site.options.tls ?? {};
  const handshake = { minVersion, maxVersion, ciphers, curves, ...(listener.protocol === "HTTPS" && { alpn }) };
  const revocation = "clients" in listener ? listener.clients?.revocation : undefined;
  const lists = revocation?.lists
    ? "A client's certificate is checked against the revocation lists."
    : "A revocation list is unreadable, so no client certificate is valid.";
  const settings = shortText(spelled({ ...handshake, ...listener.declaration.handshake }, "none"));
  return [settings && `TLS: ${settings}.`, revocation && lists].filter(Boolean).join(" ");
}

function http3Note({ site, listeners, http3 }: Deployed, listener: ServedListener): string | undefined {
  if (!site.options.http3?.enabled || listener.protocol !== "HTTPS") return undefined;
  if (http3.has(listener)) return `HTTP/3 is served too, on UDP port ${listener.port}.`;
  return `HTTP/3 is not served: ${http3Obstacles(listeners, site.options)(listener) ?? "the listener has no certificate"}.`;
}

function addressNote({ site: { options } }: Deployed, { peer, client }: HttpRequest): string | undefined {
  if (peer && !isTrustedPeer(peer, options)) return `${peer} is no trusted source, so it counts as the client.`;
  const header = addressHeader(options);
  if (!header) return undefined;
  return client === peer
    ? `${header} names no other address, so the peer counts as the client.`
    : `The client's address is ${client}, from ${header}.`;
}
