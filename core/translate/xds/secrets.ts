import { digest } from "../../common/digest.ts";
import { type EnvoyResource, FIXED_SECRET, fixedSecret } from "../../delivery/envoy-config.ts";
import type { Json } from "./messages.ts";

// Some filters take a secret only from a file. Its name follows from its content, so it changes together with the route.

const nameOf = (text: string): string => FIXED_SECRET + digest(`name of ${text}`, 32);

/** For a text that the feature lists in its `secrets`. */
export function secretSource(text: string): Json {
  const name = nameOf(text);
  return { name, sds_config: fixedSecret(name) };
}

export function secretResource(text: string): EnvoyResource {
  return { name: nameOf(text), generic_secret: { secret: { inline_string: text } } };
}
