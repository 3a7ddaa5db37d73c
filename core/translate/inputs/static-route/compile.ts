import * as z from "zod";
import { memoize } from "../../../common/collections.ts";
import { isIpAddress } from "../../../common/hostnames.ts";
import type { KubeObject } from "../../../common/kube-object.ts";
import { isProblem, type Problem, parseOr, unsupported } from "../../../common/problem.ts";
import { statedTimeouts } from "../../features/timeouts.ts";
import { webSockets } from "../../features/web-sockets.ts";
import type { Cors, Forward, Redirect } from "../../model/http.ts";
import type { Policy } from "../../model/policies.ts";
import { compileCors } from "../../values/cors.ts";
import { pathChange } from "../../values/paths.ts";
import { hostname, milliseconds, preciseHostname } from "../../values/schemas.ts";
import { type StaticRouteSpec, staticRouteSpecSchema } from "./schema.ts";
import type { UpstreamSpec } from "./upstream.ts";

/** A route as far as it can be judged without other objects. */
export interface CompiledRoute {
  hosts: string[];
  cors: Cors | undefined;
  policy: Policy | undefined;
  action: Redirect | { kind: "upstream"; spec: UpstreamSpec; options: Pick<Forward, "timeouts" | "retry"> };
}

const objectSchema = z.object({ spec: staticRouteSpecSchema.prefault({}) });

/** What the CRD leaves open. */
const valuesSchema = z.object({
  spec: z.object({
    hosts: z.array(hostname).min(1, "Must name at least one host"),
    upstream: z.object({ tls: z.object({ serverName: preciseHostname.optional() }).optional() }).optional(),
    redirect: z
      .object({ hostname: preciseHostname.optional(), statusCode: z.literal([301, 302, 303, 307, 308]) })
      .optional(),
  }),
});

export const compileRoute = memoize((object: KubeObject): CompiledRoute | Problem => {
  const parsed = parseOr(objectSchema, object, "UnsupportedValue");
  if (isProblem(parsed)) return parsed;
  const values = parseOr(valuesSchema, parsed, "UnsupportedValue");
  if (isProblem(values)) return values;
  const { spec } = parsed;
  const action = compileAction(spec, values.spec.redirect?.statusCode);
  if (isProblem(action)) return action;
  const cors = spec.cors && compileCors(spec.cors);
  const stated = statedTimeouts(spec.timeouts);
  const policy = spec.websocket === false ? { ...stated, ...webSockets.of(false) } : stated;
  return isProblem(cors) ? cors : { hosts: [...new Set(spec.hosts)], cors, policy, action };
});

function compileAction(
  { upstream, redirect, timeouts, retries }: StaticRouteSpec,
  status: Redirect["status"] = 302,
): CompiledRoute["action"] | Problem {
  if (redirect && !upstream) {
    const { scheme, hostname, port } = redirect;
    if (!scheme && !hostname && !port && redirect.path === undefined) {
      return unsupported("spec.redirect needs a scheme, hostname, port or path, or it would lead back to itself.");
    }
    const path = redirect.path === undefined ? undefined : pathChange("path", redirect.path, true);
    return isProblem(path) ? path : { kind: "redirect", status, scheme, hostname, port, path };
  }
  if (!upstream || redirect) return unsupported("Set one of spec.upstream and spec.redirect.");
  const options = {
    timeouts: { requestMs: milliseconds(timeouts?.request), backendMs: milliseconds(timeouts?.backendRequest) },
    retry: retries && {
      attempts: retries.attempts,
      codes: retries.codes,
      backoffMs: retries.backoff === undefined ? undefined : milliseconds(retries.backoff),
    },
  };
  return checkUpstream(upstream) ?? { kind: "upstream", spec: upstream, options };
}

function checkUpstream({ service, host, port, tls }: UpstreamSpec): Problem | undefined {
  if (!service === !host) return unsupported("Set one of spec.upstream.service and spec.upstream.host.");
  if (service && (port || tls)) {
    return unsupported(
      "spec.upstream.port and tls are for a host. A Service takes service.port and a BackendTLSPolicy.",
    );
  }
  if (host && tls && !tls.serverName && isIpAddress(host)) {
    return unsupported("TLS to an IP address needs spec.upstream.tls.serverName, to check the certificate against.");
  }
  return undefined;
}
