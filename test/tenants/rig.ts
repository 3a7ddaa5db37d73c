import { Markers } from "../leaks/search.ts";
import { keyPair, tlsSecret } from "../support/certificates.ts";
import { grant } from "../support/fixtures.ts";
import { GATEWAY_API, gateway, pathTo, usePasses } from "../support/passes.ts";

export const secure = (namespace, name = "cert") => ({
  name: "https",
  protocol: "HTTPS",
  port: 443,
  tls: { certificateRefs: [{ namespace, name }] },
});

/** Passes over a real API server, with what tests of several tenants need. */
export function useTenants() {
  const rig = usePasses();
  const markers = new Markers();
  const list = async (plural, namespace = "") => (await rig.get(plural, namespace)).items;

  /** Gives the namespace a Secret `cert`, whose key is planted under the namespace's name. */
  async function giveKey(namespace) {
    const pair = await keyPair("shop.test");
    markers.plant(namespace, pair.key);
    await rig.cluster.apply(tlsSecret("cert", pair, namespace));
  }

  /** Lets `shop`'s Gateway serve the key of `owner`. */
  async function lendKey(owner, shop, spec = {}) {
    await giveKey(owner);
    const listeners = [secure(owner), { name: "http", protocol: "HTTP", port: 80 }];
    await rig.cluster.apply([
      grant(owner, "Gateway", { kind: "Secret" }, shop),
      gateway(shop, "gw", { listeners, ...spec }),
    ]);
  }

  /** The namespaces that hold a copy of the key of `owner`. */
  async function holdersOfKey(owner) {
    const copies = (await list("secrets")).filter(
      (secret) => secret.metadata.name !== "cert" && markers.foundIn(secret.data).includes(owner),
    );
    return [...new Set(copies.map(({ metadata }) => metadata.namespace))];
  }

  /** A class and its profile, both called `name`. With another `profileName`, the class is not accepted. */
  function setClass(name, spec, profileName = name) {
    const parametersRef = { group: "wakegate.dev", kind: "ProxyProfile", namespace: "default", name: profileName };
    return rig.cluster.apply([
      { apiVersion: "wakegate.dev/v1alpha1", kind: "ProxyProfile", metadata: { namespace: "default", name }, spec },
      {
        apiVersion: GATEWAY_API,
        kind: "GatewayClass",
        metadata: { name },
        spec: { controllerName: "wakegate.dev/controller", parametersRef },
      },
    ]);
  }

  const remove = (plural, namespace, name) => rig.cluster.request("DELETE", pathTo(plural, namespace, name));
  return Object.assign(rig, { list, giveKey, lendKey, holdersOfKey, setClass, remove });
}
