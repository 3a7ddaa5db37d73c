import type { Barred } from "../routing/barred-paths.ts";
import { capturePattern } from "../routing/patterns.ts";
import { mutateRequest, setHeader } from "../xds/headers.ts";
import { always, perRoute } from "../xds/matchers.ts";
import { type Json, typed } from "../xds/messages.ts";
import { renderPathChange } from "./rewrites.ts";

/** The router rewrites a path after all filters. So this one rewrites a copy, and answers 403 if that is barred. */
export const BARRED_PATHS_FILTER = { name: "barred-paths", typed_config: typed("filters.http.composite.v3.Composite") };

const HEADER = "x-wakegate-path";
const STATE = { metadata_namespace: "wakegate.rewrite", key: "path" };

const COPY_PATH = mutateRequest({ append: setHeader(HEADER, "%PATH(NQ:PATH)%") });

/** An entry of a route's `typed_per_filter_config`. */
export function renderBarredPaths({ rewrite, pattern }: Barred): Json {
  const { regex_rewrite } = renderPathChange(rewrite, { kind: "prefix", value: "/" });
  const rewriteCopy = typed("filters.http.header_to_metadata.v3.Config", {
    request_rules: [
      { header: HEADER, remove: true, on_header_present: { ...STATE, regex_value_rewrite: regex_rewrite } },
    ],
  });
  const isRewritten = { url_path: { path: { safe_regex: { regex: capturePattern(rewrite) } } } };
  const value = { string_match: { safe_regex: { regex: pattern } } };
  const isBarred = {
    sourced_metadata: { metadata_matcher: { filter: STATE.metadata_namespace, path: [{ key: STATE.key }], value } },
  };
  const barred = { permissions: [{ and_rules: { rules: [isRewritten, isBarred] } }], principals: [{ any: true }] };
  const refuse = typed("filters.http.rbac.v3.RBAC", { rules: { action: "DENY", policies: { barred } } });
  return { [BARRED_PATHS_FILTER.name]: perRoute(always([COPY_PATH, rewriteCopy, refuse])) };
}
