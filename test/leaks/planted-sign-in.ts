import { createHmac } from "node:crypto";
import { secret } from "../core/translate/inputs/ingress/fixtures.ts";
import { route, to } from "../support/fixtures.ts";
import { policy } from "../support/policies.ts";
import type { Markers } from "./search.ts";

/** A proxy needs the client's secret and the cookies' key, but not the Secret that this is derived from. */
export function plantedSignIns(markers: Markers) {
  const oidc = {
    issuer: "https://login.test",
    authorizationEndpoint: "https://login.test/authorize",
    tokenEndpoint: "http://api.shop.svc:8080/token",
    keys: { url: "http://api.shop.svc:8080/keys" },
    clientId: "shop",
    clientSecret: { name: "sign-in" },
    sessionKey: { name: "sign-in" },
  };
  const values = {
    "client-secret": markers.plant("client secret"),
    "session-key": markers.plant("session key").repeat(2),
    lines: `${markers.plant("client secret of two lines")}\nmore`,
  };
  const identity = JSON.stringify(["RoutePolicy/shop/sign-in", oidc.issuer, oidc.clientId]);
  markers.plant("cookie key", createHmac("sha256", values["session-key"]).update(identity).digest("hex"));
  const guarded = (name: string, changes = {}) => [
    route(name, { rules: [to("api", `/${name}`)] }),
    policy(name, name, { oidc: { ...oidc, ...changes } }),
  ];
  return [
    secret("sign-in", values),
    ...guarded("sign-in"),
    ...guarded("sign-in-lines", { clientSecret: { name: "sign-in", key: "lines" } }),
    ...guarded("sign-in-url", { issuer: `https://ann:${markers.plant("password of a provider")}@login.test/` }),
  ];
}
