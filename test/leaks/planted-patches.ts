import { profile, profileRef } from "../core/translate/proxy/world.ts";
import { gateway, gatewayClass, https, route, to } from "../support/fixtures.ts";
import type { Markers } from "./search.ts";

/** A class whose patches bring a credential and reach for a Gateway's key, and whose revocation list is a key. */
export function plantedPatches(markers: Markers) {
  const key = "/transport_socket/typed_config/common_tls_context/tls_certificates/0/private_key";
  const metadata = { filter_metadata: { own: { secret: markers.plant("credential in a patch") } } };
  const patches = [
    { type: "Listener", operations: [{ op: "add", path: "/metadata", value: metadata }] },
    { type: "Cluster", optional: true, operations: [{ op: "copy", from: key, path: "/metadata" }] },
  ];
  const tls = { revocationLists: [{ kind: "Secret", name: "authority", key: "ca.key" }] };
  const validation = { caCertificateRefs: [{ group: "", kind: "Secret", name: "authority" }] };
  const spec = {
    gatewayClassName: "patched",
    tls: { frontend: { default: { validation } }, backend: { clientCertificateRef: { name: "client" } } },
  };
  return [
    profile({ patches, tls }, "shop", "patched"),
    gatewayClass("patched", { parametersRef: { ...profileRef("patched"), namespace: "shop" } }),
    gateway([https("served", "patched.test")], spec, { name: "patched" }),
    route("patched", { parentRefs: [{ name: "patched" }], rules: [to("api")] }),
  ];
}
