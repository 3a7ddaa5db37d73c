import { ISSUER_CERTIFICATE, keyPair, tlsSecret } from "../../../../support/certificates.ts";
import { gateway, HTTP, https } from "../../../../support/fixtures.ts";
import { configMap } from "../ingress/fixtures.ts";
import { ownKind } from "../static-route/fixtures.ts";
import { exposure } from "./fixtures.ts";

export const KEY = "a-key-of-more-than-thirty-two-bytes";

export function keySecret(data: Record<string, string> = { key: KEY }, name = "hop") {
  const encoded = Object.entries(data).map(([field, text]) => [field, btoa(text)]);
  return { apiVersion: "v1", kind: "Secret", metadata: { name, namespace: "shop" }, data: Object.fromEntries(encoded) };
}

/** Unprivileged, so that the Service's port is the one that Envoy listens on. */
export const LISTENERS = [HTTP, https("tls", "*.hop.test", "tls", 8443)];

/** What both clusters have: a Gateway, its certificate and issuer, and the key. */
export const BASICS = [
  gateway(LISTENERS),
  tlsSecret("tls", await keyPair("*.hop.test")),
  configMap("ca", { "ca.crt": ISSUER_CERTIFICATE }),
  keySecret(),
];

/** Opens the Service `name` to the routes of the cluster `to`. */
export function offering(name: string, to: string, spec = {}, link = {}) {
  const consumers = [{ cluster: to, namespace: "shop" }];
  return [
    exposure(name, { serviceRef: { name, port: 8080 }, mode: "linked", host: `${name}.hop.test`, ...spec }),
    ownKind("ExposureLink", name, { exposure: name, consumers, secretRef: { name: "hop" }, ...link }),
  ];
}

/** The Exposure `<name>-<cluster>`, for routes to use. */
export function remote(name: string, cluster: string, ref = {}, spec = {}) {
  const exposureRef = { cluster, name, secretRef: { name: "hop" }, caCertificateRef: { name: "ca" }, ...ref };
  return ownKind("Exposure", `${name}-${cluster}`, { exposureRef, ...spec });
}

export const exposureRef = (name: string, more = {}) => ({ group: "wakegate.dev", kind: "Exposure", name, ...more });
