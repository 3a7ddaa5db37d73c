import * as z from "zod";
import { typed } from "../xds/messages.ts";
import { feature, narrowestWins } from "./feature.ts";

/** In a request's dynamic metadata, where the access log looks. */
export const UNLOGGED = { filter: "wakegate.log", key: "unlogged" };

const MARK_UNLOGGED = typed("filters.http.set_metadata.v3.Config", {
  metadata: [{ metadata_namespace: UNLOGGED.filter, value: { [UNLOGGED.key]: true } }],
});

/** What a rule changes of its proxy's logs and traces. No policy has this field: annotations set it. */
export const telemetry = feature({
  field: "telemetry",
  schema: z.strictObject({ isUnlogged: z.boolean(), isUntraced: z.boolean(), spanName: z.string() }).partial(),
  whenInvalid: "ignore",
  merge: narrowestWins,
  resolve: (value) => value,
  mayBeAvoided: true,
  // The route table renders what concerns traces.
  envoy: { filters: { answer: ({ isUnlogged }) => (isUnlogged ? [MARK_UNLOGGED] : []) } },
  describe: ({ isUnlogged, isUntraced, spanName }) => ({
    "access log": isUnlogged && "none",
    spans: isUntraced ? "none" : spanName && `named ${spanName}`,
  }),
});
