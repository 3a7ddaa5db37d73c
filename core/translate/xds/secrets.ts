import { digest } from "../../common/digest.ts";
import { type EnvoyResource, FIXED_SECRET, fixedSecret } from "../../delivery/envoy-config.ts";
import type { FilterSecret } from "../model/policies.ts";
import type { Json } from "./messages.ts";

/**
 * Its name follows from its content, so it changes together with the route. Envoy shows the name in statistics and logs,
 * so `salt` keeps it from confirming a guess: the uid of the Secret that the text came from.
 */
export function filterSecret(text: string, salt: string): FilterSecret {
  return { name: FIXED_SECRET + digest(`${salt} ${text}`, 32), text };
}

/** For one that the feature lists in its `secrets`. */
export function secretSource({ name }: FilterSecret): Json {
  return { name, sds_config: fixedSecret(name) };
}

export function secretResource({ name, text }: FilterSecret): EnvoyResource {
  return { name, generic_secret: { secret: { inline_string: text } } };
}
