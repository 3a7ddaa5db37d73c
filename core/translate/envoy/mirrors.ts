import type { Mirror } from "../model/http.ts";
import { type ClusterNames, type Json, scriptStep } from "../xds/messages.ts";
import { headerOption } from "./rewrites.ts";

// A mirror's policy can change neither the path nor the body. So it leaves its wishes in a header of the copy, for a
// script on the mirror's cluster.
const WISHES = "x-wakegate-copy";

const EDIT_COPY = `
function envoy_on_request(request)
  local headers = request:headers()
  local body, rest, text = (headers:get("${WISHES}") or ""):match("^(%a+) (%a+) ?(.*)$")
  if not body then return end
  headers:remove("${WISHES}")
  local path = headers:get(":path")
  local after = {path = path, query = path:match("%?.*")}
  headers:replace(":path", text .. (after[rest] or ""))
  if body == "whole" then return end
  headers:replace("content-length", "0")
  for chunk in request:bodyChunks() do chunk:setBytes("") end
end`;

/** For the cluster of an upstream that `takesCopies`. */
export const COPY_STEP = scriptStep("edit-copy", EDIT_COPY);

export function renderMirror({ upstream, share, host, path, isBodiless }: Mirror, clusterOf: ClusterNames): Json {
  const fraction = { numerator: Math.round(share * 1_000_000), denominator: "MILLION" };
  const wishes = {
    name: WISHES,
    value: `${isBodiless ? "none" : "whole"} ${path?.rest ?? "path"} ${path?.text ?? ""}`,
  };
  return {
    cluster: clusterOf(upstream),
    disable_shadow_host_suffix_append: true,
    ...(share < 1 && { runtime_fraction: { default_value: fraction } }),
    ...(host && { host_rewrite_literal: host }),
    ...(upstream.takesCopies && {
      request_headers_mutations: [{ append: headerOption(wishes, "OVERWRITE_IF_EXISTS_OR_ADD") }],
    }),
  };
}
