import type { KubeObject } from "../../../../common/kube-object.ts";
import { isProblem, type Problem, unsupported } from "../../../../common/problem.ts";
import type { Mirror } from "../../../model/http.ts";
import { serverAt } from "../../../snapshot/scope.ts";
import { unmetTlsPolicy } from "../../../snapshot/services.ts";
import type { ClassLookups } from "../../input.ts";
import { type Annotations, isNot, oneOf } from "./annotations.ts";
import type { AnnotationRow } from "./row.ts";

const TARGET = /^(https?):\/\/([^/?#$]+)(\/[\w\-.~!&'()*+,;=:@%/?]*)?(\$request_uri|\$\{request_uri\})?$/i;
const HOST = /^(?:[\w.-]{1,253}|\[[\da-f:.]+\])(?::\d{1,5})?$/i;

/** A mirror that cannot be had costs no request, so it only warns. */
export function readMirrors(annotations: Annotations, ingress: KubeObject, lookups: ClassLookups): Mirror[] {
  if (!annotations.text("mirror-target")) return [];
  const host = annotations.optional("mirror-host", (text) => (HOST.test(text) ? text : isNot(text, "a host")));
  const isBodiless = annotations.optional("mirror-request-body", oneOf("on", "off")) === "off" || undefined;
  const mirror = annotations.optional("mirror-target", (text): Mirror | Problem => {
    const [, scheme, authority = "", written = "", uri] = TARGET.exec(text) ?? [];
    // The text stays out of the message, because it may hold a password.
    if (!scheme) return unsupported("It must be an HTTP URL whose only variable is $request_uri, at its end.");
    const isTls = scheme.toLowerCase() === "https";
    // The port is spelt out, so that TLS can be added without the verification that nginx does not make.
    const port = /:\d+$/.test(authority) || !isTls ? "" : ":443";
    const server = serverAt(`http://${authority}${port}`, undefined, { ...lookups, owner: ingress });
    if (isProblem(server)) return server;
    const path = pathOf(written, Boolean(uri));
    const { hostname } = server.url;
    const upstream = lookups.upstreams.variant(server.upstream, {
      ...(isTls && { tls: /^\[|^[\d.]+$/.test(hostname) ? {} : { serverName: hostname.replace(/\.$/, "") } }),
      ...((path || isBodiless) && { takesCopies: true }),
    });
    return unmetTlsPolicy(upstream) ?? { upstream, share: 1, host: host ?? hostname, path, isBodiless };
  });
  return mirror ? [mirror] : [];
}

function pathOf(text: string, hasUri: boolean): Mirror["path"] {
  if (text === "") return undefined;
  return { text, rest: hasUri ? "path" : "query" };
}

export const MIRROR_ROWS: AnnotationRow[] = [
  {
    names: ["mirror-target"],
    support: "honoured",
    effect:
      "Sends a copy of each request to this URL, such as `http://test.shop.svc:8080$request_uri`, and drops the answer.",
    differs:
      "The host must be `NAME.NAMESPACE.svc[.cluster.local]`, with a ReferenceGrant for another namespace, unless the " +
      "class's profile sets `allowHostUpstreams`. `$request_uri` is the only variable, and stands for the path that " +
      "the backend gets, after any rewrite. A URL without a path gets that too. The copy has the backend's headers, " +
      "with `X-Envoy-Internal: true`, and the proxy's address last in `X-Forwarded-For`.",
  },
  {
    names: ["mirror-host"],
    support: "honoured",
    effect: "The copy's Host header. The default is the URL's host.",
    goesWith: ["mirror-target"],
  },
  {
    names: ["mirror-request-body"],
    support: "honoured",
    effect: "With `off`, the copy has no body.",
    goesWith: ["mirror-target"],
  },
];
