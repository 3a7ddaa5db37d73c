import { spelled } from "../../common/phrases.ts";
import type { ExternalAuth } from "../model/guards.ts";
import { askingText } from "../routing/words.ts";
import { isHost } from "../values/headers.ts";
import { withoutClientsOwn } from "../xds/headers.ts";
import { type ClusterNames, type Json, typed } from "../xds/messages.ts";
import type { GuardKind } from "./guard.ts";

const TIMEOUT = "10s";

/** These describe the service's own answer, and would corrupt the request. Envoy protects Host by itself. */
const ABOUT_THE_ANSWER = "content-length|transfer-encoding|connection|keep-alive|upgrade";
const ABOUT_ITS_BODY = "content-type|content-encoding";

export const externalAuthGuard: GuardKind<ExternalAuth> = {
  filters,
  describe: ({ kind: _kind, upstream, ...rest }) => askingText(upstream, spelled(rest)),
};

function filters(auth: ExternalAuth, clusterOf: ClusterNames): Json[] {
  const { protocol, sentHeaders, returnedHeaders, maxBodyBytes } = auth;
  const copiesAll = protocol === "http" && returnedHeaders.length === 0;
  const check = typed("filters.http.ext_authz.v3.ExtAuthz", {
    ...renderService(auth, clusterOf(auth.upstream)),
    status_on_error: { code: "ServiceUnavailable" },
    validate_mutations: true,
    decoder_header_mutation_rules: {
      disallow_expression: { regex: `x-wakegate-.*|${ABOUT_THE_ANSWER}${copiesAll ? `|${ABOUT_ITS_BODY}` : ""}` },
    },
    ...(sentHeaders.length > 0 && { allowed_headers: anyOf(sentHeaders) }),
    ...(maxBodyBytes > 0 && { with_request_body: { max_request_bytes: maxBodyBytes } }),
  });
  const forgeable = returnedHeaders.filter((name) => !isShown(name, auth));
  // Otherwise the client's copy would reach the backend whenever the service leaves the header out.
  return [...withoutClientsOwn(...forgeable), check];
}

function isShown(name: string, { sentHeaders }: ExternalAuth): boolean {
  return isHost(name) || name === "authorization" || name === "content-length" || sentHeaders.includes(name);
}

function renderService({ protocol, upstream, pathPrefix, returnedHeaders }: ExternalAuth, cluster: string): Json {
  const authority = upstream.service.split("/").reverse().join(".");
  if (protocol === "grpc") {
    return { grpc_service: { envoy_grpc: { cluster_name: cluster, authority }, timeout: TIMEOUT } };
  }
  const copied =
    returnedHeaders.length > 0 ? anyOf(returnedHeaders) : { patterns: [{ safe_regex: { regex: "[^:].*" } }] };
  return {
    http_service: {
      server_uri: { uri: `http://${authority}`, cluster, timeout: TIMEOUT },
      path_prefix: pathPrefix,
      authorization_response: { allowed_upstream_headers: copied },
    },
  };
}

function anyOf(names: readonly string[]): Json {
  return { patterns: names.map((exact) => ({ exact })) };
}
