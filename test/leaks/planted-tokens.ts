import { secret } from "../core/translate/inputs/ingress/fixtures.ts";
import { profile, profileRef } from "../core/translate/proxy/world.ts";
import { ecKey } from "../support/certificates.ts";
import { gateway, gatewayClass, HTTP, route, to } from "../support/fixtures.ts";
import { policy } from "../support/policies.ts";
import type { Markers } from "./search.ts";

/** Keys that sign tokens, where a policy wants those that verify them. A proxy needs only the symmetric one. */
export function plantedTokenKeys(markers: Markers) {
  const symmetric = JSON.stringify({ keys: [{ kty: "oct", k: markers.plant("symmetric token key") }] });
  const { privateKey } = ecKey();
  const pem = markers.plant("private token key", privateKey.export({ type: "pkcs8", format: "pem" }).toString());
  const values = {
    symmetric,
    whole: JSON.stringify(privateKey.export({ format: "jwk" })),
    pem,
    broken: `{"keys": [{"kty": "oct", "k": "${markers.plant("token key in broken JSON")}" "a"}]}`,
  };
  const guarded = (name: string, keys: object) => [
    route(name, { rules: [to("api", `/${name}`)] }),
    policy(name, name, { jwt: { providers: [{ name: "corp", keys }] } }),
  ];
  return [
    secret("token-keys", values),
    ...Object.keys(values).flatMap((key) => guarded(`token-${key}`, { secretRef: { name: "token-keys", key } })),
    ...guarded("token-inline", { inline: symmetric }),
    profile({ policy: { enforced: { jwt: { providers: [{ name: "corp", keys: { inline: symmetric } }] } } } }),
    gatewayClass("enforcing", { parametersRef: { ...profileRef(), namespace: "shop" } }),
    gateway([HTTP], { gatewayClassName: "enforcing" }, { name: "enforcing" }),
    ...guarded("token-url", { url: `https://ann:${markers.plant("password of a key server")}@keys.test/` }),
  ];
}
