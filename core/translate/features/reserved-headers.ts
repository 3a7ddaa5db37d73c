import * as z from "zod";
import { withoutClientsOwn } from "../xds/headers.ts";
import { feature, narrowestWins } from "./feature.ts";

/**
 * The identity headers of policies that a narrower one has overridden. The backend of a public rule is often that of a
 * guarded one, and believes them on both. No policy has this field: it follows from the others.
 */
export const reservedHeaders = feature({
  field: "reservedHeaders",
  schema: z.array(z.string()),
  whenInvalid: "ignore",
  merge: narrowestWins,
  resolve: (names) => names,
  identityHeaders: (names) => names,
  mayBeAvoided: true,
  envoy: { filters: { access: (names) => withoutClientsOwn(...names) } },
  describe: (names) => ({ "not taken from the client": names.join(",") }),
  judge: () => ({ verdict: "passes" }),
});
