import { digest } from "../../core/common/digest.ts";
import { secret } from "../core/translate/inputs/ingress/fixtures.ts";
import { route, to } from "../support/fixtures.ts";
import { HTPASSWD } from "../support/htpasswd.ts";
import { policy } from "../support/policies.ts";
import type { Markers } from "./search.ts";

/** A route for each Secret of `basicAuth` and `apiKeys`, good or bad. */
export function plantedPasswords(markers: Markers) {
  const guarded = (name: string, field: string, data: Record<string, string>) => [
    secret(name, data),
    route(name, { rules: [to("api", `/${name}`)] }),
    policy(name, name, { [field]: { secretRefs: [{ name }] } }),
  ];
  const users = `ann:${markers.plant("bcrypt hash", HTPASSWD.B)}`;
  // A guess could be checked against it.
  markers.plant("digest of the users", digest(users, 64));
  const twice = markers.plant("key of two clients");
  return [
    ...guarded("passwords", "basicAuth", { auth: users }),
    ...guarded("unhashed", "basicAuth", { auth: `ann:${markers.plant("password without a hash")}` }),
    ...guarded("keys", "apiKeys", { ann: markers.plant("API key") }),
    ...guarded("spaced-key", "apiKeys", { ann: `Bearer ${markers.plant("key with a space")}` }),
    ...guarded("same-key", "apiKeys", { ann: twice, bob: twice }),
  ];
}
